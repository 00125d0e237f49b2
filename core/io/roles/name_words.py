"""Splitting the name of a file or a series into words, each with its meaning."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gliomap.core.io.roles.vocabulary import TERMS, Meaning, SiteTerms
from gliomap.core.schemes.tissue_words import names_tumor

WEIGHTINGS = frozenset({Meaning.T1, Meaning.T1C, Meaning.T2, Meaning.FLAIR})
SEQUENCES = WEIGHTINGS | {Meaning.T1_TECHNIQUE}
MASKS = frozenset({Meaning.REFERENCE, Meaning.MASK})
UNTELLING = frozenset({Meaning.UNKNOWN, Meaning.FILLER})

_MAX_TERM_WORDS = max(map(len, TERMS))
_MAX_GLUED_LENGTH = 32  # characters
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Chinese and Japanese
_UNSPACED_TERMS = sorted((term[0] for term in TERMS if term[0] >= "\u3040"), key=len, reverse=True)
_WORD = re.compile(r"(?i:t1(?=w[/_]o(?![^\W_])))|(?:[^\W_]|[\u0300-\u036f])+")
_BIDS_NAME = re.compile(r"(?:^|_)sub-[^\W_]+_")
_BIDS_ENTITY = re.compile(
    r"(?<![^_])(?:(sub|ses|space|ce|part|mod|inv|label)-([^\W_]+)|dseg)(?![^_])"
)
# Terms too short to be told from chance within a longer word.
_NEVER_GLUED = frozenset({"ot", "gt", "fla", "ph", "ct1", "wt1", "wt2"})
_SHORT_BUT_CLEAR = frozenset({"gd", "km", "no", "wo", "fs", "ax", "2d", "3d", "wm", "gm"})
_AGENT_IF_DENIED = frozenset({"con", "cont", "cm"})  # elsewhere also controls and centimeters
# Post-gadolinium, intravenous and contrast medium; elsewhere initials, a grade and centimeters.
_AGENT_AFTER_SEQUENCE = frozenset({"pg", "iv", "cm"})
_BEFORE_A_GRADE = frozenset({"grade", "grad", "grado", "who"})
_SHORT_DENIALS = frozenset({"s", "o"})  # sans, sin, sem and ohne, when an agent follows


class Word(NamedTuple):
    """A word or term of a name, in lower case, with its place in the name.

    A word that `is_certain` speaks of the image even if all the files of a folder share it.
    """

    text: str
    meaning: Meaning
    start: int
    end: int
    is_certain: bool = False
    is_site_term: bool = False


@lru_cache(maxsize=4096)
def split_name(name: str, site: SiteTerms) -> tuple[Word, ...]:
    """Split a name into words: first the site's terms, then BIDS entities, then the table's."""
    words: list[Word] = []
    rest = name
    for pattern, meaning in site:
        words += [
            Word(at[0].lower(), meaning, *at.span(), False, True) for at in pattern.finditer(rest)
        ]
        rest = pattern.sub(_blank, rest)
    if _BIDS_NAME.search(rest):
        words += [word for found in _BIDS_ENTITY.finditer(rest) for word in _bids_words(found)]
        rest = _BIDS_ENTITY.sub(_blank, rest)
    words += (_with_signs(word, name) for word in _table_words(rest))
    return tuple(_in_context(sorted(words, key=lambda word: word.start), name))


def _blank(found: re.Match[str]) -> str:
    return "_" * len(found[0])


def _bids_words(entity: re.Match[str]) -> list[Word]:
    key, value = entity[1], (entity[2] or "").lower()
    if key is None:  # a dseg is of healthy tissues, unless it says otherwise
        meanings = [Meaning.ANATOMY, Meaning.MASK]
    elif key == "label":
        is_lesion = value == "l" or value.isdecimal() or names_tumor(value)
        meanings = [Meaning.LESION, Meaning.REFERENCE] if is_lesion else [Meaning.RESULT]
    elif key == "ce":
        denials = {Meaning.NONE, Meaning.WITHOUT, Meaning.NATIVE, Meaning.BEFORE}
        is_denied = value == "0" or denials.intersection(each for _, each in _read_word(value))
        meanings = [Meaning.NATIVE if is_denied else Meaning.AGENT]
    elif key in ("mod", "inv") or (key == "part" and value != "mag"):
        meanings = [Meaning.RESULT]
    else:
        meanings = [Meaning.UNKNOWN]
    return [Word(entity[0].lower(), meaning, *entity.span(), True) for meaning in meanings]


def _table_words(name: str) -> Iterator[Word]:
    pattern = _WORD
    if not name.isascii():
        pattern = re.compile(f"{'|'.join(_UNSPACED_TERMS)}|(?:[^\\W_{_UNSPACED}]|[\u0300-\u036f])+")
    found = list(pattern.finditer(name))
    texts = [_fold(each[0]) for each in found]
    at = 0
    while at < len(found):
        runs = (tuple(texts[at : at + size]) for size in range(_MAX_TERM_WORDS, 1, -1))
        term = next((run for run in runs if run in TERMS), (texts[at],))
        pieces = [("_".join(term), TERMS[term])] if term in TERMS else _read_word(term[0])
        start, end = found[at].start(), found[at + len(term) - 1].end()
        yield from (Word(text, meaning, start, end) for text, meaning in pieces)
        at += len(term)


def _fold(word: str) -> str:
    """Drop case, accents and full width, but leave Chinese and Japanese terms as they are."""
    if word.isascii() or (word,) in TERMS:
        return word.lower()
    plain = unicodedata.normalize("NFKD", word).casefold()
    return unicodedata.normalize("NFC", re.sub("(?<=[a-z])[\u0300-\u036f]+", "", plain))


@lru_cache(maxsize=4096)
def _read_word(word: str) -> list[tuple[str, Meaning]]:
    """Look up a word, which may be several terms glued together, as in T1W3D."""
    if (word,) in TERMS:
        return [(word, TERMS[word,])]
    if numbered := re.fullmatch(r"(.{2,}[a-z])\d{1,2}", word):
        pieces = _read_word(numbered[1])
        if pieces[-1][1] in MASKS and len(numbered[1]) > 2:  # one of several, as overlays are
            return [(word, Meaning.BY_PRODUCT)]
        if any(meaning in {*WEIGHTINGS, Meaning.AFTER} for _, meaning in pieces):
            return pieces
    terms = _glued_terms(word) if len(word) <= _MAX_GLUED_LENGTH else None
    pieces = [(term, TERMS.get((term,), Meaning.UNKNOWN)) for term in terms or ()]
    is_clear = any(meaning in SEQUENCES for _, meaning in pieces) or all(
        len(term) > 2 or term in _SHORT_BUT_CLEAR for term, _ in pieces
    )
    return pieces if pieces and is_clear else [(word, Meaning.UNKNOWN)]


@lru_cache(maxsize=4096)
def _glued_terms(word: str) -> tuple[str, ...] | None:
    """Split a word into the fewest terms; None if any of it is left over."""
    if word in ("", "c"):
        return (word,) if word else ()
    heads = (word[:size] for size in range(len(word), 1, -1))
    splits = (
        (head, *tail)
        for head in heads
        if (head,) in TERMS
        and head not in _NEVER_GLUED
        and (tail := _glued_terms(word[len(head) :])) is not None
    )
    return min(splits, key=len, default=None)


def _with_signs(word: Word, name: str) -> Word:
    """Read the signs around a word: +C, +K, C-, W/ and T2*."""
    before, after = name[max(word.start - 3, 0) : word.start], name[word.end : word.end + 3]
    if word.meaning is Meaning.AGENT or word.text in ("c", "\u0441", "cm", "k"):
        if re.search(r"(\+[/_]?-|-[/_]?\+|±) ?$", name[max(word.start - 4, 0) : word.start]):
            return word._replace(meaning=Meaning.BOTH)
        if re.search(r"\+[ _]?$", before) or re.match(r"\(?\+", after):
            return word._replace(meaning=Meaning.AGENT, is_certain=True)
        if re.search(r"(^|[ _(])[-\u2212]$", before) or re.match(r"\(?[-\u2212]($|[ _)])", after):
            return word._replace(meaning=Meaning.NATIVE)
    if word.text == "w" and re.match(r"/|_$|__", after):
        return word._replace(meaning=Meaning.WITH)
    if word.meaning is Meaning.T2 and re.match(r" ?\*", after):
        return word._replace(meaning=Meaning.BY_PRODUCT)
    if word.meaning is Meaning.T1 and re.match(r" ?\+($|_+\d)", after):
        return word._replace(meaning=Meaning.T1C)
    return word


def _abbreviates_agent(
    previous: Word, word: Word, following: Word | None, has_sequence: bool
) -> bool:
    """Check whether a short word stands for an agent where it is, as in NO CM and T1 PG."""
    if word.text in _AGENT_IF_DENIED and previous.meaning is Meaning.WITHOUT:
        return True
    if not has_sequence or word.text not in _AGENT_AFTER_SEQUENCE or word.is_site_term:
        return False
    if word.text == "iv":
        leads_on = following is not None and following.meaning is Meaning.AGENT
        return not leads_on and previous.text not in _BEFORE_A_GRADE
    is_number = previous.meaning is Meaning.UNKNOWN and previous.text[-1].isdecimal()
    return word.meaning is Meaning.UNKNOWN and not (word.text == "cm" and is_number)


def _in_context(words: list[Word], name: str) -> Iterator[Word]:
    """Settle the words whose meaning depends on their neighbors."""
    has_sequence = False
    for at, word in enumerate(words):
        previous = words[at - 1] if at else None
        following = words[at + 1] if at + 1 < len(words) else None
        meaning = word.meaning
        if previous and previous.text == "ses":
            meaning = Meaning.UNKNOWN if name[previous.end : word.start] == "-" else meaning
        elif previous and _abbreviates_agent(previous, word, following, has_sequence):
            meaning = Meaning.AGENT
        elif word.text in _SHORT_DENIALS and has_sequence and following:
            # In Czech, "s kontrastem" is with.
            is_agent = following.meaning is Meaning.AGENT or following.text == "c"
            is_denied = is_agent and not following.is_certain and following.text != "kontrastem"
            meaning = Meaning.WITHOUT if is_denied else meaning
        elif meaning is Meaning.EVENT and previous and ":" in name[previous.end : word.start]:
            meaning = Meaning.UNKNOWN
        elif meaning is Meaning.SUB and following and following.meaning in UNTELLING:
            is_subject = not has_sequence or name[word.end : following.start] == "-"
            meaning = Meaning.UNKNOWN if is_subject else meaning
        elif meaning in WEIGHTINGS and has_sequence and previous:
            is_target = previous.meaning is Meaning.ONTO or previous.text == "to"
            meaning = Meaning.UNKNOWN if is_target else meaning
        if (
            word.text == "images"
            and previous
            and previous.text == "t1"
            and "mp2rage" in name.lower()
        ):
            meaning = Meaning.BY_PRODUCT  # its map of T1
        has_sequence |= meaning in SEQUENCES
        yield word._replace(meaning=meaning)
