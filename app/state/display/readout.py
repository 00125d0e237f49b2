"""The open case, and what lies under the cursor, in words."""

from collections.abc import Collection

import numpy as np

from gliomap.app.rendering.palette import TISSUE_NAMES
from gliomap.app.rendering.windowing import intensity_text
from gliomap.app.reports.case_tables import ON_SPECKS
from gliomap.app.state.case.diameter_fitting import leaves_lesion
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.display.panes import PANES
from gliomap.app.state.display.table_rows import MAX_LESION_ROWS, PENDING
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.case import Case, Exam
from gliomap.core.geometry.volume import Geometry, Voxel
from gliomap.core.metrics.diameters import Exclusion
from gliomap.core.metrics.measurements import Measurements
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import Tissue

_NOT_MEASURABLE = {
    None: "under 10 mm or twice the slice thickness",
    Exclusion.ONE_SLICE: "seen in one slice only",
    Exclusion.THIN_WALL: "a thin wall",
    Exclusion.RING: "across a ring",
}
_MEASURED_TISSUE = {LesionKind.ENHANCING: "enhancing tumor", LesionKind.NON_ENHANCING: "tumor"}


def describe_grid(geometry: Geometry) -> str:
    """Give a grid's shape and spacing in words."""
    shape = " \N{MULTIPLICATION SIGN} ".join(map(str, geometry.shape))
    spacing = " \N{MULTIPLICATION SIGN} ".join(f"{mm:.3g}" for mm in geometry.spacing)
    return f"{shape} voxels of {spacing} mm"


def describe_case(case: Case) -> list[str]:
    """List how a case was read and prepared."""
    scan = case.scan
    lines = [describe_grid(scan.geometry)]
    if case.scheme:
        lines.append(f"Label scheme: {case.scheme}")
    if case.reference is None:
        lines.append("No reference labels")
    if scan.motions:
        lines.append("The sequences have been registered.")
    if scan.brain is not None:
        lines.append("The skull is on. Tumor is looked for inside the brain mask only.")
    return [*lines, *case.notes]


def describe_left_out(folders: Collection[str]) -> list[str]:
    """List the folders that gave no case, after a sentence on why; nothing if there are none."""
    if not folders:
        return []
    heading = (
        f"Left out ({len(folders)}), since no name there tells a sequence. Open one by itself to "
        "say which image is which."
    )
    return [heading, *folders]


def describe_exam(name: str, exam: Exam) -> str:
    """Give an exam's name, patient and date.

    It names the patient, so it is for the screen alone.
    """
    patient = spoken_name(exam.patient_name)
    return ", ".join(filter(None, (name, patient, str(exam.date or "date unknown"))))


def spoken_name(tag: str | None) -> str:
    """Write a DICOM person's name with spaces."""
    return " ".join((tag or "").replace("^", " ").split())


def describe_diameters(
    layer: Layer | None, measured: Measurements | None
) -> tuple[list[str], list[str]]:
    """Return the notes under the list of lesions, and warnings on diameters placed by hand."""
    if layer is None:
        return ["Not segmented yet."], []
    if measured is None or not measured.lesions:
        return ["No lesion." if measured else PENDING], []
    lines = [ON_SPECKS] if measured.specks else []
    found = [lesion.listed_diameters for lesion in measured.listed_lesions.values()]
    if len(found) > MAX_LESION_ROWS:
        lines.append(f"The largest {MAX_LESION_ROWS} of {len(found)} are listed.")
    causes = {one.exclusion for own in found[:MAX_LESION_ROWS] for one in own if not one.measurable}
    if causes:
        why = "; ".join(text for cause, text in _NOT_MEASURABLE.items() if cause in causes)
        lines.append(f"In parentheses, not measurable: {why}.")
    if measured.product_sum_mm2:
        lines.append(f"Sum of measurable products: {measured.product_sum_mm2:.0f} mm²")
    if measured.flair_product_sum_mm2:
        lines.append(
            f"Sum of measurable products in FLAIR: {measured.flair_product_sum_mm2:.0f} mm²"
        )
    warnings = [
        f"A diameter of lesion {number} leaves the {_MEASURED_TISSUE[one.kind]}."
        for number, lesion in (measured.listed_lesions.items() if layer.diameters else ())
        for one in lesion.listed_diameters
        if one in layer.diameters
        if any(leaves_lesion(line, layer.labels, one.kind) for line in one.lines)
    ]
    return lines, warnings


def describe_cursor(state: ViewerState) -> list[str]:
    """List the cursor's position, each image's value, and the tissue in layer and reference."""
    current, clustering = state.current, state.clustering
    if current.opened is None:
        return []
    case, cursor, layer = current.opened.case, state.camera.cursor, state.segmentations.shown
    position = case.scan.geometry.to_world(cursor)
    values = {str(name): image for name, image in case.scan.images.items()} | {**case.other_images}
    parts = [
        # Signed, not "L 90": the origin is often far off the midline, so that would name a side.
        f"RAS {', '.join(f'{mm:z.1f}' for mm in position)} mm",
        f"Voxel {', '.join(map(str, cursor))}",
        "   ".join(
            f"{name} {intensity_text(values[name][cursor])}"
            for name in current.opened.channels
            if name in values
        ),
        *_series_values(state),
    ]
    reference = current.opened.reference
    if layer and layer is not reference:
        parts.append(_tissue_at(layer, cursor))
        if layer.confidence is not None and not layer.edited:
            parts[-1] += f" (chance of tumor {layer.confidence[cursor]} %)"
    if reference:
        parts.append(f"Reference: {_tissue_at(reference, cursor)}")
    if (
        clustering.clusters
        and state.overlay.mode is Overlay.CLUSTERS
        and clustering.clusters.voxels[cursor]
    ):
        parts.append(f"Cluster {clustering.clusters.voxels[cursor]}")
    return parts


def _series_values(state: ViewerState) -> list[str]:
    """Give the value under the cursor of each further series that is in sight."""
    series, exam = state.series, state.timeline.open_exam
    names = [pane.sequence(state) for pane in PANES[state.layout.mode]]
    shown = filter(
        None, (series.ready(exam, n) for n in dict.fromkeys([*names, series.choices.colored]))
    )
    voxel, texts = np.array(state.camera.cursor)[:, None], []
    for one in (each.series for each in shown):
        (value,) = one.values_at(voxel, exam.opened.geometry)
        text = "n/a" if np.isnan(value) else f"{intensity_text(value)} {one.unit}".strip()
        texts.append(f"{one.name}{':' * one.name[-1].isdigit()} {text}")
    return ["   ".join(texts)] if texts else []


def _tissue_at(layer: Layer, voxel: Voxel) -> str:
    if layer.labels.ignored is not None and layer.labels.ignored[voxel]:
        return "Ignored"
    tissue = Tissue(layer.labels.tissues[voxel])
    return layer.title_of(tissue) if tissue else TISSUE_NAMES[tissue]
