"""Label schemes: the numbers that an edition, or a user, gives to the tissues. Imports no NumPy."""

import re
from dataclasses import replace
from functools import cache

from gliomap.core.errors import InputError, wrong_argument
from gliomap.core.schemes.edition_table import EDITIONS
from gliomap.core.schemes.scheme import Scheme, stated_scheme
from gliomap.core.schemes.scheme_parsing import EXAMPLE, parse_scheme
from gliomap.core.schemes.tissue_words import TissueMeaning

__all__ = ["SCHEMES", "SCHEME_NAMES", "Scheme", "find_scheme"]


@cache
def _numbering(text: str) -> Scheme:
    """Build an edition's numbering from its exact spelling, which spares compiling patterns."""
    labels = (label.split("=") for label in text.split(","))
    meanings = {int(value): tuple(map(TissueMeaning, words.split("+"))) for value, words in labels}
    return stated_scheme(meanings)


SCHEMES = {name: replace(_numbering(text), name=name) for name, text in EDITIONS.items()}
"""The named editions' numberings, each a `Scheme`, by name. `find_scheme` also takes stated ones.

Examples
--------
>>> from gliomap.core import SCHEMES
>>> SCHEMES["brats2024_ped"].legend
'1 enhancing tumor, 2 non-enhancing tumor, 3 cyst, 4 edema'
"""
SCHEME_NAMES = tuple(SCHEMES)


def find_scheme(name: str) -> Scheme:
    """Return the scheme that a text names or states.

    Parameters
    ----------
    name
        An edition in `SCHEMES`, or a numbering such as `1=enhancing,2=necrosis,3=edema`. A value
        is necrosis, non-enhancing, enhancing, edema, cyst, cavity, core, whole, background or
        ignore, or several tissues joined by `+`.

    Returns
    -------
    Scheme
        The scheme, whose `name` gives the same scheme again.

    Raises
    ------
    InputError
        If the text is neither.

    Examples
    --------
    >>> from gliomap.core.schemes import find_scheme
    >>> find_scheme("1: FLAIR abnormality, 2: ET").name
    '1=whole,2=enhancing'
    """
    if not isinstance(name, str):
        raise wrong_argument("scheme", name, f"a name such as brats2021, or a text like {EXAMPLE}")
    if stated := parse_scheme(name):
        return stated
    for known, scheme in SCHEMES.items():
        if _name_parts(known) == _name_parts(name):
            return scheme
    raise InputError(
        f"There is no label scheme {name!r}. Choose one of: {', '.join(SCHEMES)}; "
        f"or state one, as in {EXAMPLE}."
    )


def _name_parts(name: str) -> set[str]:
    """Split an edition's name, so that BraTS-PEDs 2024 is brats2024_ped."""
    name = re.sub("20(1[789]|20)", "2021", name.lower())  # these years have one numbering
    return {part.rstrip("s") for part in re.findall(r"brats|[a-z]+|\d+", name)}
