"""The default method against the other methods, and against itself without one of its steps."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cohort import DataFolder, dice, interval, link_cases, markdown, means, table

from accuracy.real_exams import default_dice
from gliomap.app.workflows.training import train
from gliomap.core import CaseEntry, Progress, Region, load_case
from gliomap.core.geometry.volume import Array
from gliomap.segmentation import prepare_case, segment
from gliomap.segmentation.asc import default_clusterer
from gliomap.segmentation.tumor.pipeline import run_pipeline
from gliomap.segmentation.tumor.stages import Stage

_RUNS = {
    "`asc`, another seed": partial(segment, seed=1),
    "`asc`, `euclidean`": partial(segment, similarity="euclidean"),
    "`asc`, `conn`": partial(segment, similarity="conn"),
    **{
        f"`{name}`": partial(segment, method=name)
        for name in ("kmeans", "fcm", "khm", "ensemble", "hierarchical")
    },
    "`hierarchical`, `single`": partial(segment, method="hierarchical", linkage="single"),
}
_FOLDS = 3  # each fold costs a training


def _score_runs(entry: CaseEntry) -> list[Array]:
    case = load_case(entry)
    return [dice(run(case).labels, case) for run in _RUNS.values()]


def methods(data: DataFolder) -> str:
    """Compare each unsupervised method with the default, case by case."""
    cohort = data.cohort("brats")
    default, runs = default_dice(cohort), np.stack(cohort.map(_score_runs), axis=1)
    rows = [
        (name, means(scores), interval((scores - default)[:, 0]))
        for name, scores in zip(_RUNS, runs, strict=True)
    ]
    return markdown(
        f"One run of each method on the {len(cohort)} BraTS cases, paired with the default. Where "
        "an interval holds zero, these cases do not rank the two. The first row shows what chance "
        "alone does.",
        table(("Method", "Dice", "Whole tumor, change from the default"), rows),
    )


def forest(data: DataFolder) -> str:
    """Cross-validate the trained method."""
    cohort = data.cohort("brats")
    with TemporaryDirectory() as scratch:
        cases = link_cases(cohort.entries, Path(scratch, "cases"))
        training = train(cases, Path(scratch, "forest.model"), folds=_FOLDS)
    held_out = training.as_json()["cross_validation"]["cases"]
    trained, default = (
        np.array([[c[name][r]["dice"] if c[name][r] else np.nan for r in Region] for c in held_out])
        for name in ("forest", "asc")
    )
    gains = map(interval, (trained - default).T)
    return markdown(
        f"`forest` on the {len(held_out)} BraTS cases, cross-validated by patient in {_FOLDS} "
        "folds. Its settings, and `asc`, on which it builds, were chosen with these data in view.",
        table(
            ("Dice", *(f"Gain over `asc`, {region}" for region in Region)),
            [(means(trained), *gains)],
        ),
    )


def _score_without_each_step(entry: CaseEntry) -> list[Array]:
    case, progress = prepare_case(load_case(entry)), Progress()
    outputs = (run_pipeline(case.scan, default_clusterer(progress), progress, {s}) for s in Stage)
    return [dice(output.result.labels, case) for output in outputs]


def ablation(data: DataFolder) -> str:
    """Measure what each step of the default method adds."""
    cohort = data.cohort("brats", every=3)
    changes = np.stack(cohort.map(_score_without_each_step), axis=1) - default_dice(cohort)
    rows = [(stage, means(change, "+z.3f")) for stage, change in zip(Stage, changes, strict=True)]
    return markdown(
        f"`asc` without one of its steps, on every third BraTS case ({len(cohort)}).",
        table(("Left out", "Change in Dice"), rows),
    )
