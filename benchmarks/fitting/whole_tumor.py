"""Fit the three decisions of `segmentation.tumor.whole`, and cross-validate them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from cohort import DataFolder, count, markdown, table
from fitting.logistic import FOLDS, Rows, fit, fold_of

from gliomap.core import CaseEntry, Modality, Progress, Region, load_case
from gliomap.core.geometry.volume import Array
from gliomap.segmentation import prepare_case
from gliomap.segmentation.asc import default_clusterer
from gliomap.segmentation.imaging.neighborhoods import Neighborhoods
from gliomap.segmentation.imaging.working_grid import VOXEL_ML
from gliomap.segmentation.parallel import in_threads, single_threaded_blas
from gliomap.segmentation.preparation.exam import only_sequences
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan, normalize_scan
from gliomap.segmentation.tumor.classifier import draw, sigmoid
from gliomap.segmentation.tumor.decision import Decision, Properties
from gliomap.segmentation.tumor.features import Features
from gliomap.segmentation.tumor.whole.detection import DETECTION, detection_properties
from gliomap.segmentation.tumor.whole.extent import EXTENT, extent_properties
from gliomap.segmentation.tumor.whole.lesions import LESION, Candidates

T1, T1C, T2, FLAIR = Modality

# Each set also serves with fewer sequences, so that the decisions hold for those.
_REDUCED = {
    "brats": [(T1, T1C, FLAIR)],
    "lgg": [(FLAIR,)],
    "tumor-free": [(T1, T1C, FLAIR), (FLAIR,)],
}
_REDUCED_WEIGHT = 0.4
_SAMPLES = 600  # voxels of tumor from each exam, and as many others
_SMALL_TUMOR = 2000  # voxels added to each tumor's, so that a tiny one does not rule the fit
# Dice is highest where the outline takes in some voxels that are less likely tumor than not.
_TUMOR_WEIGHT = 1.7
_FALSE_ALARM_WEIGHT = 0.3  # of outlining a lesion where there is no tumor, against missing a tumor
_TRUE_SHARE = 0.4  # of a piece; from here on, keeping it raises a usual Dice
_NOTABLE_ML = 1.0


@dataclass(frozen=True, eq=False)
class Exam:
    """An exam as far as no fitted decision touches it, and its reference on the working grid."""

    cohort: str
    patient: str
    reduced: bool
    scan: NormalizedScan
    features: Features
    detection: Properties
    truth: Array

    @property
    def weight(self) -> float:
        """Its weight in a fit."""
        return _REDUCED_WEIGHT if self.reduced else 1

    def fresh_features(self) -> Features:
        """Return the features with neighborhoods of their own, whose cache is not kept."""
        around = self.features.neighborhoods
        return replace(self.features, neighborhoods=Neighborhoods(around.brain, around.mirror))

    def rows(self, properties: Properties, interest: Array) -> Rows:
        """Sample the tumor's voxels evenly, and the others by their `interest`."""
        others = interest * (self.scan.brain & ~self.truth)
        groups = [w.ravel() for w in (self.truth & self.scan.brain, others) if w.any()]
        at = [draw(weights, _SAMPLES) for weights in groups]
        stand_for = [w.sum() / w[i] / _SAMPLES for w, i in zip(groups, at, strict=True)]
        voxels, shape = np.concatenate(at), self.truth.shape
        return Rows(
            {name: np.broadcast_to(v, shape).flat[voxels] for name, v in properties.items()},
            self.truth.take(voxels),
            np.concatenate(stand_for) * self.weight / (self.truth.sum() + _SMALL_TUMOR),
        )


@dataclass(frozen=True)
class Pieces:
    """An exam's candidates: their properties, their voxels, and those that are truly tumor."""

    properties: Properties
    sizes: Array
    hits: Array


def _describe(cohort: str, entry: CaseEntry) -> list[Exam]:
    case, progress = prepare_case(load_case(entry)), Progress()
    whole = frozenset(case.scan.images)
    subsets = dict.fromkeys([whole, *(whole.intersection(kept) for kept in _REDUCED[cohort])])
    exams = []
    for kept in subsets:
        scan = normalize_scan(only_sequences(case.scan, kept), progress)
        features = Features.of(scan)
        clustering = default_clusterer(progress)(features.vectors(), features.prototype_density())
        truth = np.zeros_like(scan.brain)
        if case.reference:
            truth = scan.grid.coarsen_volume(case.reference.mask(Region.WHOLE)) > 0.5
        detection = detection_properties(scan, features, clustering)
        coarse = replace(scan, _images={}, _levels={}, fine_brain=np.zeros(0))
        patient = case.id.split("-visit")[0]
        exam = Exam(cohort, patient, kept != whole, coarse, features, detection, truth)
        exams.append(replace(exam, features=replace(exam.fresh_features(), smoothed={})))
    return exams


def _extent_properties(exam: Exam, detection: Decision) -> Properties:
    detected = sigmoid(detection.log_odds(exam.detection)) * exam.scan.brain
    return extent_properties(exam.scan, exam.fresh_features(), detected)


def _extent_rows(detection: Decision, exam: Exam) -> Rows:
    properties = _extent_properties(exam, detection)
    rows = exam.rows(properties, np.exp(properties["nearness"]))
    # Only a tumor that was detected can teach how far a detection should grow.
    found = exam.truth.flat[(np.exp(properties["nearness"]) * exam.scan.brain).argmax()]
    return replace(rows, weights=rows.weights * found * np.where(rows.truth, _TUMOR_WEIGHT, 1))


def _pieces(detection: Decision, extent: Decision, exam: Exam) -> Pieces:
    chance = sigmoid(extent.log_odds(_extent_properties(exam, detection))) * exam.scan.brain
    found = Candidates.of(chance)
    sizes, hits = (np.bincount(found.numbered.ravel(), w)[1:] for w in (None, exam.truth.ravel()))
    return Pieces(found.properties(exam.scan, exam.fresh_features()), sizes, hits)


def _lesion_rows(exam: Exam, pieces: Pieces) -> Rows:
    """Weight each piece by what a wrong decision on it costs."""
    if exam.truth.any():
        cost = exam.weight * pieces.sizes / (pieces.sizes + exam.truth.sum())
    else:
        cost = _FALSE_ALARM_WEIGHT * (pieces.sizes * VOXEL_ML / _NOTABLE_ML).clip(max=1)
    return Rows(pieces.properties, pieces.hits > _TRUE_SHARE * pieces.sizes, cost)


@single_threaded_blas()
def fit_and_score(exams: Sequence[Exam], used: Array) -> tuple[list[Decision], Array]:
    """Fit the decisions on the `used` exams, and score all: Dice or, without a tumor, mL."""
    training = [exam for exam, use in zip(exams, used, strict=True) if use]
    rows = [exam.rows(exam.detection, np.exp(exam.detection["likeness"])) for exam in training]
    detection = fit(rows, list(DETECTION.weights), ridge=1e-6)
    with_tumor = [exam for exam in training if exam.truth.any()]
    rows = in_threads(partial(_extent_rows, detection), with_tumor)
    extent = fit(rows, list(EXTENT.weights), ridge=1e-6)
    pieces = in_threads(partial(_pieces, detection, extent), exams)
    rows = [_lesion_rows(exams[i], pieces[i]) for i in np.flatnonzero(used)]
    lesion = fit(rows, list(LESION.weights), ridge=2e-3)
    scores = []
    for exam, found in zip(exams, pieces, strict=True):
        kept = lesion.log_odds(found.properties) > 0
        size, truth = found.sizes[kept].sum(), exam.truth.sum()
        scores.append(2 * found.hits[kept].sum() / (size + truth) if truth else size * VOXEL_ML)
    return [detection, extent, lesion], np.array(scores)


def _held_out(exams: Sequence[Exam], group_of: Callable[[Exam], object]) -> Array:
    """Score each group by decisions fitted without it. Exams of the group None are never held."""
    groups = [group_of(exam) for exam in exams]
    scores = np.full(len(exams), np.nan)
    for group in set(groups) - {None}:
        held = np.array([other == group for other in groups])
        scores[held] = fit_and_score(exams, ~held)[1][held]
    return scores


def _cells(exams: Sequence[Exam], scores: Array) -> Iterator[str]:
    cohorts, reduced = (np.array([getattr(e, a) for e in exams]) for a in ("cohort", "reduced"))
    for cohort in ("brats", "lgg"):
        for fewer in (False, True):
            dice = scores[(cohorts == cohort) & (reduced == fewer)]
            yield "" if np.isnan(dice).any() else f"{dice.mean():.3f}"
    milliliters = scores[cohorts == "tumor-free"]
    yield "" if np.isnan(milliliters).any() else count(milliliters > _NOTABLE_ML)


def load_exams(data: DataFolder) -> list[Exam]:
    """Describe every exam that has FLAIR, with all its sequences and with fewer."""
    found = (data.cohort(name).map(partial(_describe, name)) for name in _REDUCED)
    return [exam for cohort in found for versions in cohort for exam in versions]


def whole_tumor(data: DataFolder) -> str:
    """Print the decisions as fitted on all exams, and cross-validate them."""
    exams = load_exams(data)
    decisions, fitted = fit_and_score(exams, np.ones(len(exams), bool))
    for name, decision in zip(("DETECTION", "EXTENT", "LESION"), decisions, strict=True):
        print(f"{name} = {decision}")
    splits: dict[str, Callable[[Exam], object]] = {
        f"A fifth of the patients ({FOLDS} folds)": lambda exam: fold_of(exam.patient),
        "The site": lambda exam: exam.patient.split("-")[1] if exam.cohort == "lgg" else None,
        "The whole set": lambda exam: exam.cohort,
    }
    scores = {"Nothing": fitted} | {name: _held_out(exams, by) for name, by in splits.items()}
    headings = ("BraTS", "without T2", "Lower-grade", "FLAIR alone", "No tumor: runs over 1 mL")
    return markdown(
        "The whole tumor's three decisions, fitted anew without the exams that they are scored on. "
        "This is Dice on the 2 mm grid, without the enhancing tumor, and with the brain mask from "
        "all sequences. Only the coefficients are held out: the properties and the other constants "
        "were chosen with all exams in view, and a few patients may be in both sets.",
        table(
            ("Left out of the fit", *headings),
            [(name, *_cells(exams, found)) for name, found in scores.items()],
        ),
    )
