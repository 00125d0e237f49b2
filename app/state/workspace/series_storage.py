"""The further series in a workspace file: the choices, drawn regions and added files."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from gliomap.app.rendering.color_maps import COLOR_MAPS, ColorStyle
from gliomap.app.rendering.slabs import Projection
from gliomap.app.state.case.drawn_region import MAX_REGIONS, DrawnRegion
from gliomap.app.state.case.stored_paths import MissingPath, find_paths
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.models.overlay_model import OPACITY_LIMITS
from gliomap.app.state.models.series_model import SLAB_LIMITS_MM, PaneSlot, SeriesChoices
from gliomap.app.state.workspace.stored_values import optional, read_count, read_number, read_point

_FARTHEST_MM = 1e5  # from the origin; a file with a region beyond is damaged


def stored_choices(choices: SeriesChoices) -> dict[str, Any]:
    """Return the choices as JSON data."""
    return {
        "shown": choices.shown,
        "pane_images": [[*slot, name] for slot, name in choices.pane_images.items()],
        "projections": [[*slot, one] for slot, one in choices.projections.items()],
        "slab_mm": choices.slab_mm,
        "colored": choices.colored,
        "styles": {name: asdict(style) for name, style in choices.styles.items()},
    }


def read_choices(record: Any) -> SeriesChoices:
    """Read the choices."""
    return SeriesChoices(
        shown=optional(str, record["shown"]),
        pane_images={_read_slot(*slot): str(name) for *slot, name in record["pane_images"]},
        projections={_read_slot(*slot): Projection(one) for *slot, one in record["projections"]},
        slab_mm=SLAB_LIMITS_MM.clip(read_number(record["slab_mm"])),
        colored=optional(str, record["colored"]),
        styles={name: _read_style(style) for name, style in record["styles"].items()},
    )


def _read_slot(layout: Any, row: Any, column: Any) -> PaneSlot:
    return Layout(layout), read_count(row), read_count(column)


def _read_style(record: Any) -> ColorStyle:
    low, high = read_number(record["low"]), read_number(record["high"])
    if high <= low:
        raise ValueError("a range of colors is empty")
    return ColorStyle(
        low,
        high,
        record["color_map"] if record["color_map"] in COLOR_MAPS else next(iter(COLOR_MAPS)),
        OPACITY_LIMITS.clip(read_number(record["opacity"])),
        optional(read_number, record["hide_below"]),
        optional(read_number, record["hide_above"]),
    )


def read_regions(records: Any) -> tuple[DrawnRegion, ...]:
    """Read the regions that `dataclasses.asdict` has stored."""
    regions = tuple(
        DrawnRegion(
            read_count(one["axis"]), tuple(map(read_point, one["points"])), bool(one["is_circle"])
        )
        for one in records[:MAX_REGIONS]
    )
    for region in regions:
        has_shape = len(region.points) == 2 if region.is_circle else len(region.points) > 2
        is_near = all(abs(mm) < _FARTHEST_MM for point in region.points for mm in point)
        if region.axis > 2 or not has_shape or not is_near:
            raise ValueError("a region is neither a circle nor a polygon")
    return regions


def read_added(records: Any, base: Path) -> tuple[tuple[Path, ...], tuple[MissingPath, ...]]:
    """Return the added series that are found, and those that are not."""
    places = [(record, find_paths(record, base)) for record in records]
    missing = tuple(MissingPath(record, base) for record, paths in places if not paths)
    return tuple(paths[0] for _, paths in places if paths), missing
