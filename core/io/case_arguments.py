"""What may stand for a case in an argument. The readers are imported only if they are needed."""

from collections.abc import Mapping
from os import PathLike

from gliomap.core.case import Case, Modality, Scan
from gliomap.core.errors import InputError, wrong_argument
from gliomap.core.progress import Progress

_KEYS = (*(modality.lower() for modality in Modality), "reference", "affine", "scheme")
_EXAMPLE = '{"t1c": image, "flair": image}'


def as_case(
    given: object,
    progress: Progress | None = None,
    *,
    name: str = "case",
    with_reference: bool = True,
) -> Case:
    """Return the case that the argument `name` stands for, or say what it should be."""
    if isinstance(given, Case):
        return given
    if isinstance(given, Scan):
        return Case("images", given)
    from gliomap.core.io.discovery.entries import CaseEntry
    from gliomap.core.io.formats.memory_images import is_image
    from gliomap.core.io.loading.case_loading import load_case

    progress = progress and progress.silent()
    if isinstance(given, str | PathLike | CaseEntry):
        return load_case(given, with_reference=with_reference, progress=progress)
    if isinstance(given, Mapping):
        arguments = {str(key).lower(): value for key, value in given.items()}
        if len(arguments) < len(given) or not arguments.keys() <= {*_KEYS}:
            raise InputError(
                f"`{name}` has the keys {', '.join(map(repr, map(str, given)))}. "
                f"Give each at most once, from: {', '.join(_KEYS)}."
            )
        if not with_reference:
            arguments.pop("reference", None)
        return Case.from_images(**arguments, progress=progress)
    if is_image(given):
        raise InputError(
            f"`{name}` is a single image, which does not tell its sequence. Name it, as in "
            f"{_EXAMPLE}, or make a case with Case.from_images."
        )
    raise wrong_argument(name, given, f"a Case, its path, or its images by role, as in {_EXAMPLE}")
