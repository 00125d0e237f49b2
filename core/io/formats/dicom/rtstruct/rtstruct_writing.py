"""Writing an RT Structure Set, as PS3.3 A.19 of the standard defines it."""

import datetime
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.charset import default_encoding
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag
from pydicom.uid import RTStructureSetStorage, generate_uid

from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Box, Geometry
from gliomap.core.geometry.voxels import values_present
from gliomap.core.io.files.limits import MAX_CONTOURS
from gliomap.core.io.formats.coded_terms import ABNORMAL_STRUCTURE, LESION, TERMS, CodedTerm
from gliomap.core.io.formats.dicom.derived.derived_object import (
    PROGRAM,
    code_sequence,
    copy_patient_and_study,
    dataset,
    encode_object,
    image_reference,
)
from gliomap.core.io.formats.dicom.derived.record_tags import ALGORITHM_TYPES, write_grid
from gliomap.core.io.formats.dicom.derived.source_series import SourceSeries, read_source
from gliomap.core.io.formats.dicom.frames import frame_affine, suppress_warnings
from gliomap.core.io.formats.dicom.rtstruct.contour_tracing import trace_polygons
from gliomap.core.io.formats.segments import WHOLE_TUMOR
from gliomap.core.io.formats.stamp import Stamp
from gliomap.core.label_map import LabelMap
from gliomap.core.schemes.scheme import tissue_title
from gliomap.core.tissues import REGION_TISSUES, TISSUE_COLORS, Color, Region, Tissue

_SERIES_NUMBER = 9001  # after the scanner's own, and the DICOM-SEG
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # by which structure sets refer to a study
_CONTOUR_DATA = Tag("ContourData")
# With explicit value representations, a tag has 65,534 bytes. A number takes up to 13.
_MAX_POINTS = 1600
_MAX_AXIAL_TILT = 1.0  # degrees; a greater one is worth a note
_WHOLE_COLOR: Color = (250, 240, 70)  # no tissue's; planning systems keep red for targets
# Some planning systems keep only 16 characters of a name.
_NAMES = {
    Tissue.ENHANCING: "Enhancing tumor",
    Tissue.NON_ENHANCING: "Non-enhancing",
    Tissue.NECROSIS: "Necrosis",
    Tissue.EDEMA: "Edema",
    Tissue.CAVITY: "Resection cavity",
}
_JOINED_NAMES = _NAMES | {Tissue.NON_ENHANCING: "NET", Tissue.ENHANCING: "ET", Tissue.CORE: "cyst"}

_Outline = tuple[Array, Dataset]  # points in LPS millimeters, and a reference to their image


class _WrittenRoi(NamedTuple):
    name: str
    description: str
    tissues: Sequence[Tissue]
    term: CodedTerm
    color: Color


def encode_rtstruct(
    path: Path,
    labels: LabelMap,
    source: Geometry,
    series: Sequence[Path],
    stamp: Stamp,
    record: str = "",
) -> tuple[bytes, list[str]]:
    """Encode labels as an unapproved RTSTRUCT, with an ROI for each region and tissue present.

    The arguments and the result are those of `encode_dicom_seg`.
    """
    images = read_source(series, source, path)
    tissues = align(labels.tissues, labels.geometry, images.grid)
    box = bounding_box(tissues)
    rois = _rois(values_present(tissues[box]), labels)
    algorithm = ALGORITHM_TYPES.get(labels.current_record().authorship)
    labeled = set(np.flatnonzero(tissues[box].any(axis=(0, 1))) + box[2].start)
    without_image = labeled - {one.at for one in images.frames}
    with suppress_warnings():
        traced = _trace_rois(path, rois, tissues, box, images)
        made = _structure_set(images.headers, stamp)
        for number, (roi, outlines) in enumerate(zip(rois, traced, strict=True), 1):
            _add_roi(made, number, roi, algorithm)
            if outlines:
                made.ROIContourSequence[-1].ContourSequence = [_contour(*one) for one in outlines]
        if not without_image:
            write_grid(made, images.grid)
        content = encode_object(made, _SERIES_NUMBER, stamp, record)
    notes = [
        f"{path.name} has the ROIs {', '.join(roi.name for roi in rois)}. They are unapproved, "
        "and none is a target volume.",
        *images.notes,
    ]
    if without_image:
        notes.append(
            f"The series has no image on {len(without_image)} of the labeled slices, which get no "
            "contours."
        )
    normal = np.cross(*images.grid.affine[:3, :2].T)
    tilt = np.degrees(np.arctan2(np.hypot(*normal[:2]), abs(normal[2])))
    if tilt > _MAX_AXIAL_TILT:
        notes.append(
            f"The contours lie on the series' slices, at {tilt:.0f}° to the axial plane. Some "
            "planning systems take only axial contours."
        )
    return content, notes


def _rois(present: frozenset[int], labels: LabelMap) -> list[_WrittenRoi]:
    """List the regions and then the tissues; for labels without any, one that stays empty."""
    regions, rois = labels.regions, []
    if Region.WHOLE in regions:
        tissues = REGION_TISSUES[Region.WHOLE]
        rois.append(_WrittenRoi(WHOLE_TUMOR, "Tumor and edema", tissues, LESION, _WHOLE_COLOR))
    if Region.CORE in regions or Tissue.CORE in present:
        tissues, term = REGION_TISSUES[Region.CORE], TERMS[Tissue.CORE]
        color = TISSUE_COLORS[Tissue.CORE]
        rois.append(_WrittenRoi("Tumor core", "Tumor without edema", tissues, term, color))
    for tissue, name in _NAMES.items():
        # Where no core is told apart, "edema" is only the rest of the whole tumor.
        if tissue is Tissue.EDEMA and Region.WHOLE in regions and Region.CORE not in regions:
            continue
        kinds = dict.fromkeys((tissue, *labels.merged.get(tissue, ())))
        name = "+".join(map(_JOINED_NAMES.__getitem__, kinds)) if len(kinds) > 1 else name
        title = tissue_title(tissue, {*regions, Region.CORE}, labels.merged)
        rois.append(_WrittenRoi(name, title, (tissue,), TERMS[tissue], TISSUE_COLORS[tissue]))
    return [roi for roi in rois if not present.isdisjoint(roi.tissues)] or rois[:1]


def _structure_set(headers: Sequence[Dataset], stamp: Stamp) -> Dataset:
    first, now = headers[0], datetime.datetime.now()
    series = dataset(
        SeriesInstanceUID=first.SeriesInstanceUID,
        ContourImageSequence=[image_reference(header) for header in headers],
    )
    study = dataset(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    made = dataset(
        SOPClassUID=RTStructureSetStorage,
        SOPInstanceUID=generate_uid(prefix=None),
        SeriesInstanceUID=generate_uid(prefix=None),
        Modality="RTSTRUCT",
        OperatorsName=None,
        InstanceNumber=1,
        StructureSetLabel=PROGRAM,
        StructureSetName="For research use",
        StructureSetDescription=str(stamp),
        StructureSetDate=f"{now:%Y%m%d}",
        StructureSetTime=f"{now:%H%M%S}",
        ReferencedFrameOfReferenceSequence=[
            dataset(
                FrameOfReferenceUID=first.FrameOfReferenceUID, RTReferencedStudySequence=[study]
            )
        ],
        StructureSetROISequence=[],
        ROIContourSequence=[],
        RTROIObservationsSequence=[],
        ApprovalStatus="UNAPPROVED",
    )
    copy_patient_and_study(first, made)
    return made


def _add_roi(made: Dataset, number: int, roi: _WrittenRoi, algorithm: str | None) -> None:
    made.StructureSetROISequence.append(
        dataset(
            ROINumber=number,
            ReferencedFrameOfReferenceUID=made.FrameOfReferenceUID,
            ROIName=roi.name,
            ROIDescription=roi.description,
            ROIGenerationAlgorithm=algorithm,
        )
    )
    made.ROIContourSequence.append(
        dataset(ReferencedROINumber=number, ROIDisplayColor=list(roi.color))
    )
    made.RTROIObservationsSequence.append(
        dataset(
            ObservationNumber=number,
            ReferencedROINumber=number,
            SegmentedPropertyCategoryCodeSequence=code_sequence(ABNORMAL_STRUCTURE),
            RTROIIdentificationCodeSequence=code_sequence(roi.term),
            # The only types for a tumor are target volumes, which are a physician's to declare.
            RTROIInterpretedType="CAVITY" if Tissue.CAVITY in roi.tissues else None,
            ROIInterpreter=None,
        )
    )


def _trace_rois(
    path: Path, rois: Sequence[_WrittenRoi], tissues: Array, box: Box, images: SourceSeries
) -> list[list[_Outline]]:
    """Trace each ROI, and refuse too many contours before the slow work of encoding any."""
    traced, room = [], MAX_CONTOURS
    for roi in rois:
        outlines = _trace(np.isin(tissues[box], roi.tissues), box, images)
        traced.append(list(islice(outlines, room + 1)))
        room -= len(traced[-1])
        if room < 0:
            raise InputError(
                f"Cannot write {path}: the labels need more than the limit of {MAX_CONTOURS:,} "
                "contours. Remove their specks, or write a DICOM-SEG."
            )
    return traced


def _trace(mask: Array, box: Box, images: SourceSeries) -> Iterator[_Outline]:
    """Trace a mask, which is this box of the series' grid, on the plane of each frame."""
    corner, slices = (box[0].start, box[1].start), range(box[2].start, box[2].stop)
    for one in sorted(images.frames, key=lambda one: one.at):
        if one.at not in slices or not (plane := mask[..., one.at - slices.start]).any():
            continue
        to_lps = frame_affine(one.header, one.frame)[:3] * [[-1], [-1], [1]]
        image = image_reference(one.header, one.frame)
        for polygon in trace_polygons(plane, _MAX_POINTS):
            yield (polygon + corner) @ to_lps[:, :2].T + to_lps[:, 3], image


def _contour(points: Array, image: Dataset) -> Dataset:
    contour = dataset(
        ContourImageSequence=[image],
        ContourGeometricType="CLOSED_PLANAR",
        NumberOfContourPoints=len(points),
    )
    # Encoded here, since pydicom would make and check an object for each number.
    text = "\\".join(f"{number:.10g}" for number in points.round(6).ravel().tolist())
    value = (text + " " * (len(text) % 2)).encode()
    contour[_CONTOUR_DATA] = RawDataElement(_CONTOUR_DATA, "DS", len(value), value, 0, False, True)
    contour.set_original_encoding(False, True, default_encoding)
    return contour
