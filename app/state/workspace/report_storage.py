"""An exam's arrows and the draft of its report, in a workspace file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

from gliomap.app.rendering.key_images import Arrow, KeyImage, LabelStyle, ReportDraft
from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.slabs import Projection
from gliomap.app.rendering.windowing import Window
from gliomap.app.state.workspace.stored_values import optional, read_line, read_number, read_point
from gliomap.core.errors import InputError
from gliomap.core.tissues import Tissue


@contextmanager
def _as_damage() -> Iterator[None]:
    """Have a value past its limit reported as damage to the file, since gliomap writes none."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error).partition(". ")[0]) from error


def stored_arrow(arrow: Arrow) -> dict[str, Any]:
    """Return an arrow as JSON data."""
    return {"ends": astuple(arrow.line), "text": arrow.text}


@_as_damage()
def read_arrow(record: Any) -> Arrow:
    """Read an arrow."""
    line = read_line(record["ends"])
    return Arrow(line.start, line.end, str(record["text"]))


def stored_draft(draft: ReportDraft) -> dict[str, Any]:
    """Return a report's draft as JSON data."""
    return {
        "key_images": [*map(_stored_key_image, draft.key_images)],
        "automatic_images": draft.automatic_images,
        "impression": draft.impression,
    }


@_as_damage()
def read_draft(record: Any) -> ReportDraft:
    """Read a report's draft."""
    images = tuple(map(_read_key_image, record["key_images"]))
    return ReportDraft(images, bool(record["automatic_images"]), str(record["impression"]))


def _stored_key_image(image: KeyImage) -> dict[str, Any]:
    return {
        "plane": image.plane.name,
        "center_mm": image.center_mm,
        "span_mm": image.span_mm,
        "sequence": image.sequence,
        "window": optional(astuple, image.window),
        "labels": image.labels,
        "opacity": image.opacity,
        "hidden_tissues": sorted(image.hidden_tissues),
        "diameters": image.diameters,
        "caption": image.caption,
        "projection": image.projection,
        "slab_mm": image.slab_mm,
    }


def _read_key_image(record: Any) -> KeyImage:
    return KeyImage(
        plane=Plane[record["plane"]],
        center_mm=read_point(record["center_mm"]),
        span_mm=optional(read_number, record["span_mm"]),
        sequence=optional(str, record["sequence"]),
        window=optional(lambda pair: Window(*map(read_number, pair)), record["window"]),
        labels=LabelStyle(record["labels"]),
        opacity=read_number(record["opacity"]),
        hidden_tissues=frozenset(map(Tissue, record["hidden_tissues"])),
        diameters=bool(record["diameters"]),
        caption=str(record["caption"]),
        projection=optional(Projection, record["projection"]),
        slab_mm=read_number(record["slab_mm"]),
    )
