"""Fit the weights of an assisted stroke's cues, and cross-validate them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from unittest.mock import patch

import numpy as np
from accuracy.correction import USERS, correct
from cohort import DataFolder, dice, markdown, means, table
from copies import reference_of
from fitting.logistic import FOLDS, Rows, fit, fold_of

from gliomap.core import CaseEntry, Region, Tissue, load_case
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import in_region
from gliomap.segmentation import segment
from gliomap.segmentation.editing.assistance.relabel_rule import Move
from gliomap.segmentation.editing.assistance.stroke_decisions import STROKE_DECISIONS
from gliomap.segmentation.editing.assistance.stroke_growing import StrokeGrower
from gliomap.segmentation.editing.assisted import Assistant
from gliomap.segmentation.imaging.detail_grid import detail_box, upsample_2x
from gliomap.segmentation.tumor.classifier import draw
from gliomap.segmentation.tumor.decision import Decision

_SAMPLES = 1500  # voxels from each round of a stroke
_HOPELESS = -5.5  # log odds; the many voxels below would bend the fit where it decides nothing
_SMALL_REGION = 5000  # cubic millimeters; a smaller one weighs no more
_RIDGE = 1e-4

Decisions = Mapping[Move, Decision]
StrokeRows = list[tuple[Move, Rows]]


def _sample(grower: StrokeGrower, truth: Array) -> Iterator[Rows]:
    """Sample the voxels that a stroke decides on, weighted by what they do to Dice."""
    rule = grower.rule
    region = Region.WHOLE if rule.move in (Move.ADD, Move.REMOVE) else Region.CORE
    size = max(np.count_nonzero(in_region(truth, region)), _SMALL_REGION)
    wanted, alike = rule.target_side, [Tissue.NECROSIS, Tissue.NON_ENHANCING]
    wanted[alike] = wanted[alike].any()  # BraTS references give the two one label
    right = wanted[truth[detail_box(grower.box)]]
    for number in range(grower.rounds):
        coarse, fine = grower.cues(grower.changes() if number else np.zeros_like(right))
        log_odds = grower.log_odds(coarse, fine)
        undecided = grower.editable & ~grower.opposed & ~grower.stroke & (log_odds > _HOPELESS)
        if not undecided.any():
            continue
        density = np.exp(log_odds[undecided].clip(max=-1))
        picked = draw(density, _SAMPLES)
        at = np.unravel_index(np.flatnonzero(undecided)[picked], right.shape)
        cues = {n: upsample_2x(np.asarray(c)) if np.ndim(c) else c for n, c in coarse.items()}
        yield Rows(
            {name: np.broadcast_to(cue, right.shape)[at] for name, cue in {**cues, **fine}.items()},
            right[at],
            density.sum() / density[picked] / (size * grower.rounds),
        )


def _collect(entry: CaseEntry) -> StrokeRows:
    """Sample each stroke that the users draw with the present weights."""
    case = load_case(entry)
    result, reference = segment(case), reference_of(case)
    assistant, rows = Assistant(case.scan, result.clustering), []
    truth = assistant._selection_grid.sampled(reference.tissues, assistant._grid.full_box)
    for user in USERS.values():
        strokes, states = correct(assistant, result.labels, reference, user)
        for number, (stroke, tissue) in enumerate(strokes):
            inside = stroke.where(assistant._brain[stroke.box])
            if grower := assistant._grower(states[number], inside, tissue, strokes[:number]):
                rows += [(grower.rule.move, part) for part in _sample(grower, truth)]
    return rows


def _fit(cases: Sequence[StrokeRows]) -> Decisions:
    fitted = dict(STROKE_DECISIONS)
    for move, present in STROKE_DECISIONS.items():
        if parts := [part for rows in cases for kind, part in rows if kind is move]:
            fitted[move] = fit(parts, list(present.weights), _RIDGE)
    return fitted


def _score(by_fold: Sequence[Decisions], entry: CaseEntry) -> list[Array]:
    case = load_case(entry)
    result = segment(case)
    start = Assistant(case.scan, result.clustering), result.labels, reference_of(case)
    with patch.dict(STROKE_DECISIONS, by_fold[fold_of(entry.id)]):
        return [dice(correct(*start, user)[1][-1], case) for user in USERS.values()]


def stroke_decisions(data: DataFolder) -> str:
    """Print the weights as fitted on all cases, and cross-validate them."""
    cohort = data.cohort("brats")
    cases = list(zip(cohort.entries, cohort.map(_collect), strict=True))
    for move, decision in _fit([rows for _, rows in cases]).items():
        print(f"{move}: {decision},")
    by_fold = [_fit([r for e, r in cases if fold_of(e.id) != fold]) for fold in range(FOLDS)]
    scores = np.array(cohort.map(partial(_score, by_fold)))
    return markdown(
        f"The assisted correction above, with weights fitted without the case ({FOLDS} folds). "
        "Only the weights are held out: the cues were chosen with all cases in view.",
        table(("Strokes", "Dice"), [(name, means(scores[:, n])) for n, name in enumerate(USERS)]),
    )
