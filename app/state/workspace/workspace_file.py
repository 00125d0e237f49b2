"""The workspace's file format. It links to the images, and holds everything else."""

import math
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.windowing import Window
from gliomap.app.state.case.case_link import CaseLink
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.saved_exam import SavedExam
from gliomap.app.state.models.camera_model import ZOOM_LIMITS
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.overlay_model import OPACITY_LIMITS
from gliomap.app.state.workspace.layer_records import implied_merging, implied_record, stored_record
from gliomap.app.state.workspace.view_settings import ViewSettings
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.core.case import Modality
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Box, Geometry
from gliomap.core.io.files.bundle import Bundle, open_bundle, write_bundle
from gliomap.core.io.labels.record_text import decode_record
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics.diameters import Diameters, Exclusion, Line
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.preparation.registration.motion import is_rigid

WORKSPACE_SUFFIX = ".gliomap"
WORKSPACE_VERSION = 1
_KIND = "workspace"
# A file with a larger number, or a longer line, is damaged.
_LARGEST_NUMBER = 1e30
_LONGEST_LINE_MM = 1e5


def write_workspace(workspace: Workspace, path: Path, *, overwrite: bool = False) -> None:
    """Write a workspace file, atomically. Raises `OverwriteNeeded` as any output does."""
    arrays: dict[str, Array] = {}
    base, layers, earlier = path.absolute().parent, workspace.layers, workspace.other_exam

    def block(voxels: Array, box: Box) -> dict[str, Any]:
        arrays[name := f"block-{len(arrays)}"] = voxels[box]
        return {"array": name, "corner": [side.start for side in box]}

    def stored(layer: Layer, link: CaseLink) -> dict[str, Any]:
        confidence, ignored = layer.confidence, layer.labels.ignored
        return {
            "name": layer.name,
            "kind": layer.kind,
            "method": layer.method,
            "provenance": dict(layer.provenance),
            "edited": layer.edited,
            "check_reasons": layer.check_reasons,
            # An imported file's notes hold its name, which may be the patient's.
            "notes": layer.record.notes if link.private else layer.notes,
            "record": stored_record(layer),
            "ignored": None
            if ignored is None
            else block(ignored.view(np.uint8), bounding_box(ignored)),
            "regions": sorted(layer.regions),
            "tissues": block(layer.labels.tissues, layer.box),
            "confidence": None
            if confidence is None
            else block(confidence, bounding_box(confidence)),
            "diameters": [astuple(one)[:3] for one in layer.diameters],
            "diameter_kinds": [(one.kind, one.exclusion) for one in layer.diameters],
        }

    content = {
        "case": workspace.link.stored(base),
        "layers": [stored(layer, workspace.link) for layer in layers],
        "layer": layers.index(workspace.shown) if workspace.shown else None,
        "other": layers.index(workspace.compared) if workspace.compared else None,
        "brain": workspace.brain and stored(workspace.brain, workspace.link),
        "motions": {name: motion.tolist() for name, motion in workspace.motions.items()},
        "rulers": [astuple(ruler) for ruler in workspace.rulers],
        "earlier": earlier
        and {
            "case": earlier.link.stored(base),
            "layer": stored(earlier.layer, earlier.link),
            "motion": earlier.motion.tolist(),
            "same_anatomy": earlier.same_anatomy,
        },
        "view": _stored_view(workspace.view),
        "after_surgery": workspace.after_surgery,
    }
    write_bundle(path, _KIND, Bundle(WORKSPACE_VERSION, content, arrays), overwrite=overwrite)


def read_workspace(path: Path, located: Path | None = None) -> Workspace:
    """Read and check a workspace file, without its images.

    `located` is where the user says that the images are now.
    """
    base = path.absolute().parent
    with open_bundle(path, _KIND, WORKSPACE_VERSION) as bundle:
        content, arrays = bundle.content, bundle.arrays
        link = CaseLink.from_stored(content["case"], base, located)
        layers = tuple(_read_layer(record, arrays, link) for record in content["layers"])
        layer, other = (n if n is None else layers[n] for n in (content["layer"], content["other"]))
        brain = _read_layer(content["brain"], arrays, link) if content["brain"] else None
        if brain and brain.kind is not LayerKind.EDIT:
            raise ValueError("its brain mask is of another kind")
        earlier = None
        if record := content["earlier"]:
            exam_link = CaseLink.from_stored(record["case"], base)
            exam_layer = _read_layer(record["layer"], arrays, exam_link)
            motion, same = _read_motion(record["motion"]), bool(record["same_anatomy"])
            earlier = SavedExam(exam_link, exam_layer, motion, same)
        motions = {Modality(name): _read_motion(rows) for name, rows in content["motions"].items()}
        rulers = tuple(map(_read_line, content["rulers"]))
        view = _read_view(content["view"], link.geometry)
        if not isinstance(after_surgery := content.get("after_surgery"), bool | None):
            raise ValueError("it says neither yes nor no about surgery")
        answered = "after_surgery" in content
        return Workspace(
            link,
            layers,
            layer,
            other,
            brain,
            motions,
            rulers,
            earlier,
            view,
            after_surgery,
            answered,
        )


def _read_layer(record: Any, arrays: Mapping[str, Array], link: CaseLink) -> Layer:
    grid = link.geometry
    tissues, box = _read_volume(record["tissues"], arrays, grid, max(Tissue))
    confidence = record["confidence"]
    if not all(isinstance(value, str | int | float) for value in record["provenance"].values()):
        raise ValueError("a setting is neither a text nor a number")
    stored, ignored = decode_record(record.get("record", "")), record.get("ignored")
    labels = LabelMap(
        tissues,
        grid,
        frozenset(map(Region, record["regions"])),
        stored.record if stored else implied_record(record),
        stored.merged if stored else implied_merging(record, tissues[box], link.scheme),
        _read_volume(ignored, arrays, grid, 1)[0].view(np.bool_) if ignored else None,
    )
    return Layer(
        name=str(record["name"]),
        kind=LayerKind(record["kind"]),
        labels=labels,
        box=box,
        method=str(record["method"]),
        confidence=_read_volume(confidence, arrays, grid, 100)[0] if confidence else None,
        reading_notes=tuple(str(n) for n in record["notes"] if n not in labels.record.notes),
        diameters=_read_diameters(record),
    )


def _read_diameters(record: Any) -> tuple[Diameters, ...]:
    lines = record["diameters"]
    kinds = record.get("diameter_kinds", [(LesionKind.ENHANCING, None)] * len(lines))
    return tuple(
        Diameters(
            _read_line(long),
            _read_line(short),
            _read_number(thickness),
            LesionKind(kind),
            None if exclusion is None else Exclusion(exclusion),
        )
        for (long, short, thickness), (kind, exclusion) in zip(lines, kinds, strict=True)
    )


def _read_volume(
    record: Any, arrays: Mapping[str, Array], grid: Geometry, highest: int
) -> tuple[Array, Box]:
    block = arrays[record["array"]]
    starts = [int(start) for start in record["corner"]]
    box = tuple(slice(start, start + n) for start, n in zip(starts, block.shape, strict=True))
    fits = all(0 <= s.start <= s.stop <= n for s, n in zip(box, grid.shape, strict=True))
    if not fits or block.dtype != np.uint8 or block.max(initial=0) > highest:
        raise ValueError("its labels do not fit their grid")
    voxels = np.zeros(grid.shape, np.uint8, order="F")
    voxels[box] = block
    return voxels, box if block.size else bounding_box(block)


def _stored_view(view: ViewSettings) -> dict[str, Any]:
    return {
        "cursor": view.cursor,
        "center": view.center,
        "zoom": view.zoom,
        "channel": view.channel,
        "windows": {name: astuple(window) for name, window in view.windows.items()},
        "layout": view.layout,
        "plane": view.plane.name,
        "overlay": view.overlay,
        "region": view.region,
        "opacity": view.opacity,
        "hidden_tissues": sorted(view.hidden_tissues),
        "outlined": view.outlined,
    }


def _read_view(record: Any, grid: Geometry) -> ViewSettings:
    windows = {name: Window(*map(_read_number, pair)) for name, pair in record["windows"].items()}
    return ViewSettings(
        cursor=grid.nearest_voxel(_read_point(record["cursor"])),
        center=grid.nearest_voxel(_read_point(record["center"])),
        zoom=ZOOM_LIMITS.clip(_read_number(record["zoom"])),
        channel=str(record["channel"]),
        windows={name: one for name, one in windows.items() if one.width > 1 / _LARGEST_NUMBER},
        layout=Layout(record["layout"]),
        plane=Plane[record["plane"]],
        overlay=Overlay(record["overlay"]),
        region=Region(record["region"]),
        opacity=OPACITY_LIMITS.clip(_read_number(record["opacity"])),
        hidden_tissues=frozenset(map(Tissue, record["hidden_tissues"])) - {Tissue.BACKGROUND},
        outlined=bool(record["outlined"]),
    )


def _read_motion(rows: Any) -> Array:
    motion = np.array([[_read_number(value) for value in row] for row in rows])
    if not is_rigid(motion):
        raise ValueError("a motion is not rigid")
    return motion


def _read_line(ends: Any) -> Line:
    start, end = map(_read_point, ends)
    if math.dist(start, end) > _LONGEST_LINE_MM:
        raise ValueError("a line is longer than any scan")
    return Line(start, end)


def _read_point(values: Any) -> tuple[float, float, float]:
    x, y, z = map(_read_number, values)
    return x, y, z


def _read_number(value: Any) -> float:
    if not math.fabs(value) < _LARGEST_NUMBER:
        raise ValueError("a number is out of range")
    return float(value)
