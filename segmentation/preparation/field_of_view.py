"""Whether a header's millimeters can be those of a head."""

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError

NARROWEST_VIEW_MM = 20  # a few slices; a head given in centimeters measures about this much
_WIDEST_VIEW_MM = 700  # more than a scanner's bore


def has_view_of_a_head(scan: Scan) -> bool:
    """Tell whether millimeters mean anything. A wrong unit is refused later, by its name."""
    return all(NARROWEST_VIEW_MM <= _width(scan, m) <= _WIDEST_VIEW_MM for m in scan.images)


def check_field_of_view(scan: Scan) -> None:
    """Refuse a header in the wrong unit before the image is resampled to 2 mm."""
    for modality in scan.images:
        width = _width(scan, modality)
        if not NARROWEST_VIEW_MM <= width <= _WIDEST_VIEW_MM:
            raise InputError(
                f"The {modality} image is {width:.4g} mm across; {NARROWEST_VIEW_MM} to "
                f"{_WIDEST_VIEW_MM} mm can be prepared. Check that the header gives the voxel "
                "size in millimeters."
            )


def _width(scan: Scan, modality: Modality) -> float:
    grid = scan.as_acquired(modality).geometry
    return float((grid.spacing * grid.shape).max())
