"""Telling from a file's name what it holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from gliomap.core.case import Modality


class Mask(StrEnum):
    """A name that says reference labels, or one that only may."""

    REFERENCE = "reference"
    POSSIBLE = "possible reference"


Role = Modality | Mask


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SEQUENCES = {
    word: modality
    for modality, words in {
        Modality.T1: "t1 t1n t1w t1wi t1pre mprage",
        Modality.T1C: "t1c t1ce t1gd t1gad t1post t1wce t1wgd t1km ct1 cet1",
        Modality.T2: "t2 t2w t2wi",
        Modality.FLAIR: "flair fla t2f t2flair",
    }.items()
    for word in words.split()
}
_CONTRAST = _words("c ce gd gad gado gadolinium km post postcontrast postgad contrast enhanced")
_NO_CONTRAST = _words("pre precontrast no non without wo native")
_REFERENCE = _words("seg segm segmentation truth groundtruth gt ot label labels annotation")
_POSSIBLE_REFERENCE = _words("mask tumormask roi")
_LESION = _words("tumor tumour lesion")
_ANATOMY = _words("brain head skull bet wm gm csf tissue ventricles")
_DERIVED = _words(
    "pred prediction predicted result output confidence prob probability brainmask star"
)

_WORD = re.compile(r"[^\W_]+")
_COPY_MARKS = re.compile(r"^copy of |\s*\(\d+\)|[-_ ]+copy( \d+)?$", re.IGNORECASE)
# "Post" that speaks of the treatment, not of the contrast agent.
_NOT_CONTRAST = re.compile(r"(post|pre)[-_ ](op|surg|treat|rt|process)[a-z]*", re.IGNORECASE)


@dataclass(frozen=True)
class NamedFile:
    """`name` is the file's, or that of a folder made for it; `before` and `after` the role word."""

    path: Path
    name: str
    role: Role
    before: str
    after: str


def assign_roles(names: Mapping[Path, str]) -> list[NamedFile]:
    """The files of one folder whose names tell a role.

    Names are read together, because a word that the sequences share (`post`, `tumor`, `brain`)
    names the patient or the study and says nothing about any one file.
    """
    cleaned = {path: _COPY_MARKS.sub("", name) for path, name in names.items()}
    by_sequence: dict[Modality, set[str]] = {}
    for name in cleaned.values():
        words = [match[0].lower() for match in _find_words(name)]
        if (at := _last(words, _SEQUENCES)) is not None:
            by_sequence.setdefault(_SEQUENCES[words[at]], set()).update(words[:at])
    shared = set.intersection(*by_sequence.values()) if len(by_sequence) > 1 else set()
    files = (_read_name(path, name, shared) for path, name in cleaned.items())
    return [file for file in files if file is not None]


def role_of(name: str) -> Role | None:
    return next((file.role for file in assign_roles({Path(name): name})), None)


def _find_words(name: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(_NOT_CONTRAST.sub(lambda found: " " * len(found[0]), name)))


def _last(words: list[str], among: frozenset[str] | Mapping[str, object]) -> int | None:
    return max((at for at, word in enumerate(words) if word in among), default=None)


def _read_name(path: Path, name: str, shared: set[str]) -> NamedFile | None:
    matches = _find_words(name)
    words = [match[0].lower() for match in matches]
    # Of several sequence words the last counts: exporters append the role to a long description.
    sequence_at = _last(words, _SEQUENCES)
    mask_at = _last(words, _REFERENCE | _POSSIBLE_REFERENCE)
    role_at = max((at for at in (sequence_at, mask_at) if at is not None), default=len(words) - 1)
    own = {word for at, word in enumerate(words) if at >= role_at or word not in shared}

    role: Role
    if own & _DERIVED:
        return None
    if own & (_REFERENCE | _POSSIBLE_REFERENCE) or (sequence_at is None and own & _LESION):
        is_anatomy = mask_at is not None and _ANATOMY & own & {*words[max(mask_at - 1, 0) :]}
        if is_anatomy and not own & (_LESION | {"ot"}):
            return None
        role = Mask.REFERENCE if own & _REFERENCE else Mask.POSSIBLE
        first = last = role_at if mask_at is None else mask_at
    elif sequence_at is not None:
        role = _SEQUENCES[words[sequence_at]]
        first = last = sequence_at
        if role is Modality.T1:
            qualifiers = own & (_CONTRAST | _NO_CONTRAST)
            while first and words[first - 1] in qualifiers:
                first -= 1
            while last + 1 < len(words) and words[last + 1] in qualifiers:
                last += 1
            # A lone "c" further away is more likely an initial.
            near = {*words[sequence_at:], *words[first:sequence_at]}
            with_contrast = qualifiers & _CONTRAST & near or qualifiers & (_CONTRAST - {"c"})
            if with_contrast and not qualifiers & _NO_CONTRAST:
                role = Modality.T1C
    else:
        return None
    before, after = name[: matches[first].start()], name[matches[last].end() :]
    return NamedFile(path, name, role, before.strip(" ._-+"), after.strip(" ._-+"))
