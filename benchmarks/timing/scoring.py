"""Scoring label files: gliomap beside MedPy, panoptica and surface-distance."""

import contextlib
import csv
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

import nibabel
import numpy as np
from cohort import DataFolder, markdown, table

from gliomap.core import Region, load_case
from gliomap.segmentation import segment

_PAIRS = 1000
_DISTINCT = 8  # pairs, of which the others are copies
_FULL_PAIRS = 96  # for the runs with more measures; a multiple of the distinct ones
_SLOW_PAIRS = 2  # for a peer that takes seconds for each
# The values of each region in brats2023.
_VALUES = {Region.WHOLE: (1, 2, 3), Region.CORE: (1, 3), Region.ENHANCING: (3,)}

Scorer = Callable[[Path, Path], float]  # returns the whole tumor's Dice


def scoring(data: DataFolder) -> str:
    """Time `gliomap score` and each peer that is installed, from files to scores."""
    count = _PAIRS if data.limit is None else data.limit * _DISTINCT
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pairs = _write_pairs(data, folder / "distinct")
        same, jobs = ["--lesion-rules", "none"], os.cpu_count()
        alone, dice = _gliomap(pairs, count, folder, [*same, "--jobs", "1"])
        fewer = min(count, _FULL_PAIRS)
        rows = [
            ("gliomap, one process", count, alone),
            (f"gliomap, {jobs} cores", count, _gliomap(pairs, count, folder, same)[0]),
            (
                "gliomap with lesion-wise scores, one process",
                fewer,
                _gliomap(pairs, fewer, folder, ["--jobs", "1"])[0],
            ),
        ]
        missing, ratios = [], {}
        for peer, (module, make, most) in _PEERS.items():
            try:
                import_module(module)
            except ImportError:
                missing.append(peer)
                continue
            with contextlib.redirect_stdout(io.StringIO()):
                seconds, found = _time_peer(make(), pairs[:most])
            if not np.allclose(found, dice[:most], atol=1e-5):
                raise RuntimeError(f"{peer} finds Dice {found}, and gliomap {dice[:most]}.")
            rows.append((f"{peer} {version(peer)}", len(found), seconds))
            ratios[peer] = seconds / alone
    verdict = [
        f"The fastest peer, {peer}, takes {ratios[peer]:.1f} times as long as one gliomap process."
        for peer in sorted(ratios, key=ratios.__getitem__)[:1]
    ]
    return markdown(
        "Dice and HD95 of three regions, from compressed NIfTI files of 240 x 240 x 155 voxels. "
        f"The pairs are copies of {len(pairs)} BraTS references with `asc`'s results. gliomap is "
        "the whole command, with its start, its other overlap scores, surface Dice, the tables "
        "and the report. A peer is a loop in one process, after its import, with nibabel reading. "
        "It is timed on fewer pairs, and scaled. "
        "MedPy and panoptica define HD95 on voxels, not on areas.",
        table(
            ("Scorer", "Pairs timed", f"Seconds for {_PAIRS:,} pairs", "Ratio"),
            [(n, timed, f"{each * _PAIRS:.0f}", f"{each / alone:.1f}") for n, timed, each in rows],
        ),
        *verdict,
        *[f"Not installed: {', '.join(missing)}."] * bool(missing),
    )


def _write_pairs(data: DataFolder, folder: Path) -> list[tuple[Path, Path]]:
    """Segment cases from all over the cohort, and write results and references as plain bytes."""
    folder.mkdir()
    entries, pairs = data.cohort("brats").entries, []
    for entry in entries[:: max(1, len(entries) // (_DISTINCT + 2))]:
        case = load_case(entry)
        true = case.reference
        if true and true.regions == set(Region) and sorted(true.geometry.shape) == [155, 240, 240]:
            pair = tuple(folder / f"{len(pairs)}-{side}.nii.gz" for side in "ab")
            for path, labels in zip(pair, (segment(case).labels, true), strict=True):
                whole, core, enhancing = (labels.mask(region) for region in Region)
                values = np.select([enhancing, core, whole], [3, 1, 2]).astype(np.uint8)
                nibabel.save(nibabel.Nifti1Image(values, labels.geometry.affine), path)
            pairs.append(pair)
        if len(pairs) == _DISTINCT:
            break
    return pairs


def _gliomap(
    pairs: list[tuple[Path, Path]], count: int, parent: Path, options: list[str]
) -> tuple[float, list[float]]:
    """Return the command's seconds for a pair, and each distinct pair's whole-tumor Dice."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    for side, name in enumerate(("predictions", "references")):
        (folder / name).mkdir()
        for number in range(count):
            (folder / name / f"case{number:04}.nii.gz").hardlink_to(
                pairs[number % len(pairs)][side]
            )
    command = [sys.executable, "-m", "gliomap.app.cli", "score", "predictions", "references"]
    command += ["-o", "out", "--labels", "brats2023", "--reference-labels", "brats2023", *options]
    start = perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    seconds = perf_counter() - start
    with (folder / "out" / "results.csv").open(encoding="utf-8") as file:
        dice = [float(row["whole_dice"]) for row in csv.DictReader(file)]
    return seconds / count, dice[: len(pairs)]


def _time_peer(scorer: Scorer, pairs: list[tuple[Path, Path]]) -> tuple[float, list[float]]:
    start = perf_counter()
    dice = [scorer(*pair) for pair in pairs]
    return (perf_counter() - start) / len(pairs), dice


def _read(*files: Path) -> tuple[list[np.ndarray], tuple[float, ...]]:
    images = [nibabel.load(file) for file in files]
    return [np.asarray(image.dataobj) for image in images], images[0].header.get_zooms()


def _by_region(measure: Callable[..., float]) -> Scorer:
    """Apply a peer's measures to each region's masks, which are made the quickest way."""

    def scorer(prediction: Path, reference: Path) -> float:
        arrays, spacing = _read(prediction, reference)
        masks = [(values > 0, (values == 1) | (values == 3), values == 3) for values in arrays]
        pairs = zip(*masks, strict=True)
        dice = [measure(*pair, spacing) if all(map(np.any, pair)) else 0 for pair in pairs]
        return dice[0]

    return scorer


def _surface_distance() -> Scorer:
    import surface_distance as peer

    def measure(predicted: np.ndarray, true: np.ndarray, spacing: tuple[float, ...]) -> float:
        peer.compute_robust_hausdorff(peer.compute_surface_distances(true, predicted, spacing), 95)
        return peer.compute_dice_coefficient(true, predicted)

    return _by_region(measure)


def _medpy() -> Scorer:
    from medpy.metric import binary

    def measure(predicted: np.ndarray, true: np.ndarray, spacing: tuple[float, ...]) -> float:
        binary.hd95(predicted, true, voxelspacing=spacing)
        return binary.dc(predicted, true)

    return _by_region(measure)


def _panoptica() -> Scorer:
    from panoptica import InputType, Metric, Panoptica_Evaluator
    from panoptica.utils import edge_case_handling as edges
    from panoptica.utils.label_group import LabelMergeGroup
    from panoptica.utils.segmentation_class import SegmentationClassGroups

    groups = {
        str(region): LabelMergeGroup(list(values), single_instance=False)
        for region, values in _VALUES.items()
    }
    empty = edges.MetricZeroTPEdgeCaseHandling(default_result=edges.EdgeCaseResult.ZERO)
    metrics = [Metric.DSC, Metric.HD95]
    # As one matched instance for each region, which spares it the search for components.
    evaluator = Panoptica_Evaluator(
        InputType.MATCHED_INSTANCE,
        segmentation_class_groups=SegmentationClassGroups(groups),
        edge_case_handler=edges.EdgeCaseHandler(dict.fromkeys(metrics, empty)),
        instance_metrics=metrics,
        global_metrics=[],
    )

    def scorer(prediction: Path, reference: Path) -> float:
        arrays, spacing = _read(prediction, reference)
        results = evaluator.evaluate(*arrays, voxelspacing=spacing, verbose=False)
        return results[str(Region.WHOLE)].sq_dsc

    return scorer


# Each distribution's module, what makes its scorer, and the most pairs to time it on.
_PEERS = {
    "surface-distance": ("surface_distance", _surface_distance, _DISTINCT),
    "panoptica": ("panoptica", _panoptica, _DISTINCT),
    "MedPy": ("medpy.metric", _medpy, _SLOW_PAIRS),
}
