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

_RIVALS = {
    "`asc`": segment,
    "`asc`, `euclidean`": partial(segment, similarity="euclidean"),
    "`kmeans`": partial(segment, method="kmeans"),
}
_SEEDS = (0, 1, 2)
_RUNS = {
    "`asc`, `conn`": partial(segment, similarity="conn"),
    **{
        f"`{name}`": partial(segment, method=name)
        for name in ("fcm", "khm", "ensemble", "hierarchical")
    },
    "`hierarchical`, `single`": partial(segment, method="hierarchical", linkage="single"),
}
_FOLDS = 3  # each fold costs a training


def _score_rivals(entry: CaseEntry) -> list[float]:
    case = prepare_case(load_case(entry))
    return [
        np.mean([dice(run(case, seed=seed).labels, case)[0] for seed in _SEEDS])
        for run in _RIVALS.values()
    ]


def geodesic(data: DataFolder) -> str:
    """Compare the geodesic CONN similarity with its two rivals, on all whole tumors."""
    brats, lgg = (np.array(data.cohort(name).map(_score_rivals)).T for name in ("brats", "lgg"))
    both = np.hstack([brats, lgg])
    rows = [
        (
            name,
            *(f"{s[k].mean():.3f}" for s in (brats, lgg)),
            interval(both[k] - both[0], "+z.4f") if k else "",
        )
        for k, name in enumerate(_RIVALS)
    ]
    return markdown(
        f"Whole-tumor Dice on all {both.shape[1]} exams that have that label, as the mean of "
        f"{len(_SEEDS)} seeds. Only the clustering differs. The decisions after it were fitted "
        "with `asc`, which favors it.",
        table(("Method", "BraTS", "Lower-grade", "Paired change from `asc`"), rows),
    )


def _score_runs(entry: CaseEntry) -> list[Array]:
    case = load_case(entry)
    return [dice(run(case).labels, case) for run in _RUNS.values()]


def methods(data: DataFolder) -> str:
    """Compare the other unsupervised methods with the default, case by case."""
    cohort = data.cohort("brats")
    default, runs = default_dice(cohort), np.stack(cohort.map(_score_runs), axis=1)
    rows = [
        (name, means(scores), interval((scores - default)[:, 0]))
        for name, scores in zip(_RUNS, runs, strict=True)
    ]
    return markdown(
        f"One run of each method on the {len(cohort)} BraTS cases, paired with the default. Where "
        "an interval holds zero, these cases do not rank the two.",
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
        f"`asc` without one of its steps, on every third BraTS case ({len(cohort)}). The "
        "decisions are not fitted anew, so a loss is partly their miscalibration.",
        table(("Left out", "Change in Dice"), rows),
    )
