"""Settling the one scheme that the label files of a folder share."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from gliomap.core.errors import InputError
from gliomap.core.io.files.paths import full_suffix, list_folder
from gliomap.core.io.formats.suffixes import READ_SUFFIXES
from gliomap.core.io.labels.dataset_labels import dataset_mapping
from gliomap.core.io.labels.label_values import spread_order, stored_values
from gliomap.core.io.labels.scheme_choice import (
    MASK_VALUES,
    USUAL_VALUES,
    scheme_by_values,
    scheme_needed_error,
)
from gliomap.core.io.labels.segment_files import StoredLabels, open_labels
from gliomap.core.schemes import find_scheme
from gliomap.core.schemes.edition_table import DEFAULT_SCHEME

# Label 3 is rarest as a cyst, in a third of cases; that this many lack it has a chance of 1e-4.
_ENOUGH_FILES = 24
# In the editions that have a 3, about one case in eight at most has just 1, 2 and 4.
_ENOUGH_USUAL = 5
# A tumor may have one tissue only, but hardly this many in a row.
_ENOUGH_MASKS = 5


@dataclass(frozen=True)
class FolderScheme:
    """The scheme of a folder of label files.

    Attributes
    ----------
    scheme
        Its name or its stated numbering; None if no file needs one.
    reason
        Completes the sentence "The files are read as ...".
    self_described
        The files that record their own scheme or name their segments.

    Examples
    --------
    >>> from gliomap.core.io.labels.folder_schemes import folder_scheme
    >>> folder_scheme(".", scheme="brats2012").reason
    'brats2012 (1 edema, 2 tumor core), as you named'
    """

    scheme: str | None
    reason: str
    self_described: frozenset[Path] = frozenset()

    def scheme_for(self, path: Path) -> str | None:
        """Return the `scheme` to read one of the files with."""
        return None if path in self.self_described else self.scheme


def folder_scheme(
    files: str | PathLike[str] | Iterable[Path],
    *,
    scheme: str | None = None,
    default: str | None = None,
    case_scheme: str | None = None,
) -> FolderScheme:
    """Settle one scheme for a tool's or a rater's label files.

    Their names count for nothing: a tool keeps a patient's name, but not the numbering.

    Parameters
    ----------
    files
        A folder, or the label files themselves.
    scheme
        The scheme that the user gave for these very files. It outranks their metadata.
    default
        The scheme that the user gave for all folders. Metadata outranks it.
    case_scheme
        The scheme of the references, as `read_labels` takes it.

    Returns
    -------
    FolderScheme
        The scheme, and why. A file that cannot be read is passed over; reading it reports that.

    Raises
    ------
    SchemeNeeded
        If neither metadata nor the values of all files together tell the scheme.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, save_image
    >>> from gliomap.core.io.labels.folder_schemes import folder_scheme
    >>> save_image(np.ones((4, 4, 4), np.uint8), Geometry((4, 4, 4), np.eye(4)), "a.nii.gz")
    >>> folder_scheme(".").scheme
    '1=whole'
    """
    if scheme:
        return _settled(scheme, "as you named")
    default = default and find_scheme(default).name
    if isinstance(files, str | PathLike):
        files = [f for f in list_folder(Path(files))[0] if full_suffix(f) in READ_SUFFIXES]
    opened = _open_all(files)
    own = frozenset(path for path, stored in opened.items() if stored.describes_itself())
    plain = {path: stored for path, stored in opened.items() if path not in own}
    if not plain:
        recorded = {stored.stamp.scheme if stored.stamp else None for stored in opened.values()}
        if len(recorded) == 1 and (only := recorded.pop()):
            return _settled(only, "as the files record", own)
        return FolderScheme(None, "each file's own metadata says", own)

    described = [dataset_mapping(folder) for folder in {path.absolute().parent for path in plain}]
    schemes = {mapping.scheme if mapping else None for mapping in described}
    if len(schemes) == 1 and (only := min(schemes, key=str)):
        return _settled(only, "as dataset.json names them", own)
    if any(schemes) and all(described):
        return FolderScheme(None, "the dataset.json of each says", frozenset(opened))
    where = f"The folder {next(iter(plain)).absolute().parent}"
    if any(described) and not default:
        raise scheme_needed_error(f"{where} has a dataset.json that does not tell every tissue.")
    return _scheme_by_content(where, plain, own, default, case_scheme)


def _scheme_by_content(
    where: str,
    files: dict[Path, StoredLabels],
    own: frozenset[Path],
    default: str | None,
    case_scheme: str | None,
) -> FolderScheme:
    if default and len(find_scheme(default).labels) == 1:
        return _settled(default, "as you named", own)
    values: frozenset[int] = frozenset()
    count = usual = 0
    for path in spread_order(sorted(files), _ENOUGH_FILES):
        try:
            found = stored_values(files[path].volume)
        except InputError:
            continue
        values, count = values | found, count + bool(found)
        usual += found == USUAL_VALUES
        # With a default, only masks are looked for. No further value can settle what a 3 is.
        if count == _ENOUGH_FILES or 3 in values or (default and values - MASK_VALUES):
            break
    is_mask = values and values <= MASK_VALUES
    if is_mask and (not default or count >= _ENOUGH_MASKS):
        stated = ",".join(f"{value}=whole" for value in sorted(values))
        return _settled(stated, "since the files have one label", own)
    if default:
        return _settled(default, "as you named", own)
    if values == USUAL_VALUES and (count == _ENOUGH_FILES or usual >= _ENOUGH_USUAL):
        return _settled(DEFAULT_SCHEME, f"since none of {count} files has label 3", own)
    name = scheme_by_values(where, values, case_scheme).name
    return _settled(name, "going by the values of the files together", own)


def _open_all(files: Iterable[Path]) -> dict[Path, StoredLabels]:
    opened = {}
    for path in files:
        try:
            opened[path] = open_labels(path)
        except InputError:
            continue
    return opened


def _settled(name: str, why: str, own: frozenset[Path] = frozenset()) -> FolderScheme:
    scheme = find_scheme(name)
    return FolderScheme(scheme.name, f"{scheme.title}, {why}", own)
