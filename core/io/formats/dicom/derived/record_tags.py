"""The tags of a DICOM-SEG or an RTSTRUCT that tell how its labels came about."""

import json
from contextlib import suppress

import numpy as np
from pydicom import Dataset

from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Geometry
from gliomap.core.io.formats.stored_volume import checked_geometry
from gliomap.core.label_record import Authorship

ALGORITHM_TYPES = {
    Authorship.AUTOMATIC: "AUTOMATIC",
    Authorship.EDITED: "SEMIAUTOMATIC",
    Authorship.MANUAL: "MANUAL",
}
UNKNOWN_ALGORITHM = "unknown"

# Behind the standard's descriptive tags, so that a long record keeps the stamp near the start.
_PRIVATE_GROUP = 0x0071
_PRIVATE_CREATOR = "GLIOMAP RECORD"
_RECORD_ELEMENT = 0x01
_GRID_ELEMENT = 0x02
_GRID_VERSION = 1


def write_record(made: Dataset, record: str, element: int = _RECORD_ELEMENT) -> None:
    """Store gliomap's record in a private tag, which other programs pass over."""
    if record:
        block = made.private_block(_PRIVATE_GROUP, _PRIVATE_CREATOR, create=True)
        block.add_new(element, "UT", record)


def read_record(header: Dataset, element: int = _RECORD_ELEMENT) -> str:
    """Return gliomap's record, or an empty text."""
    try:
        value = header.get_private_item(_PRIVATE_GROUP, element, _PRIVATE_CREATOR).value
    except KeyError:
        return ""
    # With implicit value representations, a private tag comes back as bytes.
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")


def write_grid(made: Dataset, grid: Geometry) -> None:
    """Store the grid that contours were traced on, for which the standard has no tag."""
    content = {"gliomap_grid": _GRID_VERSION, "shape": grid.shape, "affine": grid.affine.tolist()}
    write_record(made, json.dumps(content), _GRID_ELEMENT)


def read_grid(header: Dataset) -> Geometry | None:
    """Return the grid of `write_grid`; None if there is none, or it is damaged or a later one."""
    with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError, InputError):
        content = json.loads(read_record(header, _GRID_ELEMENT))
        if content["gliomap_grid"] == _GRID_VERSION:
            x, y, z = map(int, content["shape"])
            return checked_geometry("", (x, y, z), np.array(content["affine"], float).reshape(4, 4))
    return None


def stated_authorship(types: set[str], names: set[str]) -> dict[str, str]:
    """Return the `authorship` and `method` that follow from the algorithms of all segments."""
    authors = [author for author, term in ALGORITHM_TYPES.items() if term in types]
    is_unstated = authors == [Authorship.EDITED] and names == {UNKNOWN_ALGORITHM}
    if not authors or len(authors) < len(types) or is_unstated:
        return {}
    authorship = authors[0] if len(authors) == 1 else Authorship.EDITED
    return {"authorship": authorship, "method": ", ".join(sorted(names))}
