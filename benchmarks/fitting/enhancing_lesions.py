"""Fit the three decisions of `segmentation.tumor.contrast`, and cross-validate them.

The decision on solid cores is fitted around the enhancement that the other two find as they stand
in the source, so paste those first.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from cohort import DataFolder, count, markdown, table
from fitting.logistic import FOLDS, Rows, fit, fold_of
from nodules import with_nodules

from gliomap.core import Case, CaseEntry, Modality, Region, load_case
from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress
from gliomap.segmentation import prepare_case
from gliomap.segmentation.asc import default_clusterer
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.preparation.exam import only_sequences
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan, normalize_scan
from gliomap.segmentation.tumor.classifier import sample_evenly
from gliomap.segmentation.tumor.contrast.bright_voxels import VOXEL_DECISION, BrightVoxels
from gliomap.segmentation.tumor.contrast.core_search import EnhancingCore
from gliomap.segmentation.tumor.contrast.enhancing_lesions import (
    LESION_DECISION,
    EnhancingCandidates,
)
from gliomap.segmentation.tumor.contrast.solid_core import SOLID_DECISION
from gliomap.segmentation.tumor.contrast.tumor_site import tumor_sites
from gliomap.segmentation.tumor.contrast.uptake import Uptake
from gliomap.segmentation.tumor.decision import Decision
from gliomap.segmentation.tumor.features import find_mirror
from gliomap.segmentation.tumor.pipeline import run_pipeline

_NODULES = 4  # in each copy
_SAMPLES = 600  # voxels of each kind from each exam
_USUAL_VOXELS = 1500  # of enhancing tumor; a smaller one counts for more than its volume
# Few exams are from after surgery, and the lower-grade ones only show what is not tumor.
_SET_WEIGHTS = {"brats": 1, "nodules": 1, "postop": 2.5, "lgg": 0.5, "tumor-free": 1}
# A missed core costs more Dice than one drawn too large, and a missed lesion more than a speck.
_TUMOR_WEIGHT = 2


@dataclass(frozen=True)
class DescribedExam:
    """An exam's bright voxels, which of them are enhancing tumor or normal, and its solid core."""

    name: str
    patient: str
    voxels: BrightVoxels
    tumor: Array
    normal: Array
    solid: list[Rows]


def describe(
    name: str, patient: str, scan: NormalizedScan, abnormality: Array | None, truth: Sequence[Array]
) -> DescribedExam:
    """Describe an exam. `truth` has the shares of enhancing tumor, of what may be, and of core."""
    enhancing, uncertain, core = truth
    uptake = Uptake.of(scan)
    abnormal = None if abnormality is None else (abnormality > 0.5) & scan.brain
    voxels = BrightVoxels.of(scan, uptake, abnormal, find_mirror(scan))
    tumor = enhancing[voxels.mask] > 0.25
    normal = ~tumor & (blur(uncertain, 1.5, SPACING)[voxels.mask] < 0.1)
    solid = []
    if name == "brats" and abnormal is not None:
        found = EnhancingCandidates.of(voxels, VOXEL_DECISION)
        lesions = found.mask(LESION_DECISION.log_odds(found.properties) > 0)
        for site in tumor_sites(lesions, abnormal):
            part = EnhancingCore.of(scan, uptake, found.evidence, site, fill=True)
            at = sample_evenly(np.flatnonzero(part.rest), _SAMPLES)
            weight = part.rest.sum() / (core.sum() + _USUAL_VOXELS)
            properties = {key: values.take(at) for key, values in part.properties.items()}
            solid += [Rows(properties, core[site.box].take(at), np.full(len(at), weight))]
    return DescribedExam(name, patient, voxels, tumor, normal, solid)


def _truth(name: str, case: Case, nodules: Array | None) -> list[Array]:
    """Mask the enhancing tumor, what may be that, and the core, as far as a set's labels tell."""
    nothing, labels = np.zeros(case.scan.geometry.shape, bool), case.reference
    if labels is None:
        return [nothing] * 3
    if nodules is not None:
        return [nodules, ~nothing, nothing]
    whole = labels.mask(Region.WHOLE)
    if name != "brats":
        return [whole if name == "postop" else nothing, whole, nothing]
    core = labels.mask(Region.CORE)
    if Region.ENHANCING not in labels.regions:
        return [nothing, core, core]
    enhancing = labels.mask(Region.ENHANCING)
    # Raters leave the vessels in a lower-grade tumor's core out of its enhancement.
    return [enhancing, core if enhancing.sum() > 0.05 * core.sum() else enhancing, core]


def _describe_entry(name: str, entry: CaseEntry) -> list[DescribedExam]:
    """Describe an exam with all its sequences, and with T1c alone."""
    case, nodules, progress = load_case(entry), None, Progress()
    if name == "nodules":
        rng = np.random.default_rng(zlib.crc32(case.id.encode()))
        case, masks = with_nodules(case, rng, _NODULES)
        nodules = masks > 0
    case = prepare_case(case)
    if Modality.T1C not in case.scan.images:
        return []
    runs: list[tuple[NormalizedScan, Array | None]] = [
        (normalize_scan(only_sequences(case.scan, [Modality.T1C]), progress), None)
    ]
    if Modality.FLAIR in case.scan.images:
        output = run_pipeline(case.scan, default_clusterer(progress), progress)
        runs.append((output.normalized, output.abnormality))
    patient, truth = case.id.split("-visit")[0], _truth(name, case, nodules)
    return [
        describe(name, patient, scan, abnormality, [scan.grid.coarsen_volume(m) for m in truth])
        for scan, abnormality in runs
    ]


def _favoring_tumor(rows: Rows) -> Rows:
    return replace(rows, weights=rows.weights * (1 + (_TUMOR_WEIGHT - 1) * rows.truth))


def _voxel_rows(exam: DescribedExam) -> Iterator[Rows]:
    tumor_unit = np.sqrt((exam.tumor.sum() + 50) * _USUAL_VOXELS)
    for truth, kind, unit in ((1, exam.tumor, tumor_unit), (0, exam.normal, _USUAL_VOXELS)):
        at = sample_evenly(np.flatnonzero(kind), _SAMPLES)
        weight = _SET_WEIGHTS[exam.name] * kind.sum() / unit
        properties = {name: values[at] for name, values in exam.voxels.properties.items()}
        yield Rows(properties, np.full(len(at), truth), np.full(len(at), weight))


def lesion_rows(exam: DescribedExam, decision: Decision) -> Rows:
    """List an exam's candidates, without those of which the labels do not tell."""
    found = EnhancingCandidates.of(exam.voxels, decision)
    members = found.numbered[exam.voxels.mask]
    tumor, normal, total = (
        np.bincount(members, exam.voxels.weights * kind, len(found.ml) + 1)[1:]
        for kind in (exam.tumor, exam.normal, 1)
    )
    is_tumor = tumor > total / 4
    known = is_tumor | (normal > total / 2)
    properties = {name: values[known] for name, values in found.properties.items()}
    # A speck matters less than a mass, but the largest masses must not rule the fit.
    weights = np.sqrt(found.ml.clip(max=4)) * (0.5 if exam.name == "nodules" else 1)
    return Rows(properties, is_tumor[known], weights[known])


def fit_enhancement(exams: Sequence[DescribedExam]) -> tuple[Decision, Decision]:
    """Fit the decision on voxels, and then that on the candidates which it gives."""
    voxels = [rows for exam in exams for rows in _voxel_rows(exam)]
    on_voxels = fit(voxels, list(VOXEL_DECISION.weights), 1e-5)
    lesions = [_favoring_tumor(lesion_rows(exam, on_voxels)) for exam in exams]
    return on_voxels, fit(lesions, list(LESION_DECISION.weights), 5e-4)


def fit_solid(exams: Sequence[DescribedExam]) -> Decision:
    """Fit the decision on what is solid core."""
    parts = [_favoring_tumor(rows) for exam in exams for rows in exam.solid]
    return fit(parts, list(SOLID_DECISION.weights), 1e-4)


def patient_fold(exam: DescribedExam) -> int:
    """Return the fold of an exam, which is the same for all of a patient's exams and copies."""
    return fold_of(exam.patient)


def _source(exam: DescribedExam) -> str:
    return "brats" if exam.name in ("brats", "nodules") else "clinical"


def _lesions_found(
    exams: Sequence[DescribedExam], group_of: Callable[[DescribedExam], object]
) -> dict[str, str]:
    """Say how the candidates of each fold are judged by decisions fitted to the other folds."""
    judged: dict[tuple[str, bool], list[Array]] = {}
    for fold in {group_of(exam) for exam in exams}:
        on_voxels, on_lesions = fit_enhancement([e for e in exams if group_of(e) != fold])
        for exam in (e for e in exams if group_of(e) == fold):
            rows = lesion_rows(exam, on_voxels)
            accepted = on_lesions.log_odds(rows.properties) > 0
            ml = np.exp(rows.properties["volume"])
            judged.setdefault((exam.name, exam.voxels.has_flair), []).append(
                np.array([rows.truth, accepted, ml])
            )
    cells = {}
    for (name, has_flair), parts in sorted(judged.items()):
        truth, accepted, ml = np.concatenate(parts, axis=1)
        false, sizable = accepted > truth, (truth > 0) & (ml > 0.1)
        cells[f"`{name}`{'' if has_flair else ', T1c alone'}"] = (
            f"{count(accepted[sizable])}; {false.sum()} with {ml[false].sum():.1f} mL"
        )
    return cells


def _solid_overlap(exams: Sequence[DescribedExam]) -> float:
    """Compute the pooled Dice of the core outside the enhancing one, in folds by patient."""
    both = total = 0.0
    for fold in range(FOLDS):
        decision = fit_solid([exam for exam in exams if patient_fold(exam) != fold])
        for rows in (r for e in exams if patient_fold(e) == fold for r in e.solid if len(r.truth)):
            found = decision.log_odds(rows.properties) > 0
            both += rows.weights @ (found * rows.truth)
            total += rows.weights @ (found + rows.truth)
    return 2 * both / total


def enhancing_lesions(data: DataFolder) -> str:
    """Print the decisions as fitted to all exams, and cross-validate them."""
    exams: list[DescribedExam] = []
    for name in _SET_WEIGHTS:
        cohort = data.cohort("brats" if name == "nodules" else name)
        exams += [exam for runs in cohort.map(partial(_describe_entry, name)) for exam in runs]
    decisions = (*fit_enhancement(exams), fit_solid(exams))
    for name, decision in zip(("VOXEL", "LESION", "SOLID"), decisions, strict=True):
        print(f"{name}_DECISION = {decision}")
    by_patient, by_source = (_lesions_found(exams, by) for by in (patient_fold, _source))
    return markdown(
        "The enhancing candidates, judged by decisions fitted without them: the true ones over "
        "0.1 mL that are accepted, and then the false ones. A lesion that did not become a "
        "candidate is not counted. The decisions' properties were chosen with all exams in view.",
        table(
            ("Exams", f"{FOLDS} folds by patient", "Fitted on clinical for BraTS, and the reverse"),
            [(name, cell, by_source[name]) for name, cell in by_patient.items()],
        ),
        "In the same folds, the core outside the enhancing one has a pooled Dice of "
        f"{_solid_overlap(exams):.2f}.",
    )
