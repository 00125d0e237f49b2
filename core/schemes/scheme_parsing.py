"""Reading a scheme that a text states, such as `1=enhancing,2=necrosis,3=edema`."""

import re
from collections.abc import Collection

from gliomap.core.errors import InputError
from gliomap.core.schemes.scheme import LETTERS, TISSUE_OF_MEANING, Scheme, stated_scheme
from gliomap.core.schemes.tissue_words import TissueMeaning, meanings_of
from gliomap.core.tissues import Tissue

EXAMPLE = "1=enhancing,2=necrosis,3=edema"
_CODE = re.compile(rf"(?:\d{{1,3}}[{''.join(LETTERS.values())}]+)+", re.ASCII)


def parse_scheme(text: str) -> Scheme | None:
    """Parse a stated numbering, or its `Scheme.code`; None for a text that is neither."""
    if _CODE.fullmatch(text):
        words = {letter: meaning for meaning, letter in LETTERS.items()}
        labels = re.findall(r"(\d+)(\D+)", text)
        text = ",".join(f"{value}={'+'.join(words[one] for one in of)}" for value, of in labels)
    return _parse(text) if re.match(r"\s*\d{1,3}\b", text) or "=" in text else None


def _parse(text: str) -> Scheme:
    """Parse a numbering such as `1=enhancing,2=necrosis+non-enhancing,3=edema`."""
    before, *fields = re.split(r"(?:^|[,;\s])\s*(\d{1,9})(?:\s*[=:]|\s)", text.strip())
    if before.strip() or not fields:
        raise InputError(f"The label scheme {text!r} is not of the form {EXAMPLE}.")
    meanings: dict[int, tuple[TissueMeaning, ...]] = {}
    for number, words in zip(fields[::2], fields[1::2], strict=True):
        value, label = int(number), _parse_label(words, text)
        if (
            value in meanings
            or value > 255
            or (value == 0 and label != (TissueMeaning.BACKGROUND,))
        ):
            raise InputError(
                f"The label scheme {text!r} cannot give {value} this meaning. State each value "
                "from 1 to 255 at most once; 0 is the background."
            )
        meanings[value] = label
    meanings.pop(0, None)
    resolved = resolve_plain_tumor(meanings.values())
    if (TissueMeaning.UNCLEAR,) in resolved:
        raise InputError(f"In the label scheme {text!r}, say whether the tumor is core or whole.")
    scheme = stated_scheme(dict(zip(meanings, resolved, strict=True)))
    if not scheme.labels:
        raise InputError(f"The label scheme {text!r} has no tissue. State one as in {EXAMPLE}.")
    return scheme


def _parse_label(words: str, text: str) -> tuple[TissueMeaning, ...]:
    from difflib import get_close_matches

    label: list[TissueMeaning] = []
    spelled = [meaning.value for meaning in TISSUE_OF_MEANING]
    for word in words.strip(" ,;").split("+"):
        found = meanings_of(word) or tuple(
            map(TissueMeaning, get_close_matches(word.strip().lower(), spelled, 1, 0.85))
        )
        is_known = found and {*found} <= {
            *TISSUE_OF_MEANING,
            TissueMeaning.TUMOR,
            TissueMeaning.OTHER,
        }
        if not is_known or "=" in word:
            raise InputError(
                f"The label scheme {text!r} has {word.strip()!r}, which names no tissue. "
                f"Choose from: {', '.join(spelled)}. Join merged tissues with +."
            )
        label += [TissueMeaning.BACKGROUND if one is TissueMeaning.OTHER else one for one in found]
    apart = {
        TissueMeaning.CAVITY,
        TissueMeaning.BACKGROUND,
        TissueMeaning.IGNORE,
        TissueMeaning.TUMOR,
    } & set(label)
    if apart and len(set(label)) > 1:
        raise InputError(f"The label scheme {text!r} cannot merge {min(apart)} with a tissue.")
    return tuple(dict.fromkeys(label))


def resolve_plain_tumor(
    labels: Collection[tuple[TissueMeaning, ...]],
) -> list[tuple[TissueMeaning, ...]]:
    """Decide what a tumor of no stated tissue is, by the labels beside it.

    Alone, it is the whole tumor; beside edema, the core. Beside parts of the core it is unclear.
    """
    beside = {TISSUE_OF_MEANING.get(one) for label in labels for one in label}
    beside -= {None, Tissue.BACKGROUND, Tissue.CAVITY}
    implied = TissueMeaning.CORE if beside == {Tissue.EDEMA} else TissueMeaning.UNCLEAR
    plain = (implied if beside else TissueMeaning.WHOLE,)
    return [plain if label == (TissueMeaning.TUMOR,) else label for label in labels]
