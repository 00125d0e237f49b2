"""The open case, and what lies under the cursor, in words."""

from gliomap.app.palette import tissue_name
from gliomap.app.state.model import ViewerState
from gliomap.app.state.planes import Voxel
from gliomap.core import Case, LabelMap, Tissue


def describe_case(case: Case) -> list[str]:
    geometry = case.scan.geometry
    shape = " x ".join(map(str, geometry.shape))
    spacing = " x ".join(f"{mm:.3g}" for mm in geometry.spacing)
    lines = [f"{shape} voxels of {spacing} mm"]
    if case.scheme:
        lines.append(f"Label scheme: {case.scheme}")
    if case.reference is None:
        lines.append("No reference labels")
    return [*lines, *case.notes]


def describe_cursor(state: ViewerState) -> list[str]:
    """Position, intensity, and the tissue in the segmentation and in the reference."""
    if state.opened is None:
        return []
    case, cursor = state.opened.case, state.cursor
    position = (case.scan.geometry.affine @ (*cursor, 1))[:3]
    parts = [
        # Signed, not "L 90": the origin is often far off the midline, so that would name a side.
        f"RAS {', '.join(f'{mm:z.1f}' for mm in position)} mm",
        f"Voxel {', '.join(map(str, cursor))}",
        f"{state.modality} {case.scan.images[state.modality][cursor]:.5g}",
    ]
    if state.finding:
        result = state.finding.segmentation
        tissue = _tissue_at(result.labels, cursor)
        parts += [f"Segmentation: {tissue}", f"Chance of tumor: {result.confidence[cursor]} %"]
    if case.reference:
        parts.append(f"Reference: {_tissue_at(case.reference, cursor)}")
    return parts


def _tissue_at(labels: LabelMap, voxel: Voxel) -> str:
    return tissue_name(Tissue(labels.tissues[voxel]), labels)
