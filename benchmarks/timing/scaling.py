"""How time grows with the input: the commands at three sizes, and the scikit-learn estimator."""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from timeit import repeat

import numpy as np
from cohort import DataFolder, markdown, table
from copies import reference_of
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from gliomap.app.workflows.training import train
from gliomap.core import Case, Geometry, LabelMap, load_case, save_image, save_labels
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Array, Volume
from gliomap.sample_data.dicom import write_dicom_series
from gliomap.segmentation.clustering.estimator import ApproximateSpectralClustering
from timing.speed import BRATS_CASE, GLIOMAP, time_process

_SCALES = (0.1, 1, 10)
_LOADS = 3
_ROWS, _DISTANCES = 20_000, 400_000
# {0} is the folder of one size's inputs.
_COMMANDS = {
    "`segment`": "segment {0}/nifti -o {0}/labels.nii.gz",
    "`segment`, DICOM": "segment {0}/dicom -o {0}/dicom.nii.gz",
    "`segment`, `forest`": (
        "segment {0}/nifti -o {0}/forest.nii.gz --method forest --model {0}/../forest.model"
    ),
    "`score`": "score {0}/labels.nii.gz {0}/nifti/case_seg.nii.gz",
    "`measure`": "measure {0}/nifti --segmentation {0}/labels.nii.gz",
    "`report`": "report {0}/nifti --segmentation {0}/labels.nii.gz -o {0}/report.pdf",
    "`export`, STL": "export {0}/labels.nii.gz --format stl -o {0}/surfaces",
    "`export`, RTSTRUCT": (
        "export {0}/dicom.nii.gz {0}/dicom --format rtstruct -o {0}/set.rtstruct.dcm"
    ),
    "`prepare`": "prepare {0}/nifti -o {0}/prepared",
    "`measure --series`": (
        "measure {0}/nifti --segmentation {0}/labels.nii.gz --series {0}/prepared/t2.nii.gz"
    ),
    "`fuse`, STAPLE": (
        "fuse {0}/labels.nii.gz {0}/forest.nii.gz {0}/nifti/case_seg.nii.gz --method staple "
        "-o {0}/fused.nii.gz"
    ),
    "`follow`": "follow {0}/nifti {0}/dicom",
    "`cluster`": "cluster {0}/table.csv -k 4",
    "`cluster --distances`": "cluster {0}/distances.csv -k 4 --distances",
}
_SHAPES = {
    "Two moons": partial(make_moons, noise=0.08, random_state=0),
    "Five blobs in 3-D": partial(make_blobs, n_features=3, centers=5, random_state=0),
}
_FEW_POINTS, _MANY_POINTS = 50_000, 10_000_000
_TARGET_RATIO, _TARGET_SECONDS = 20, 10  # on the few points, and on the many


def _write_inputs(case: Case, scale: float, folder: Path) -> None:
    """Write the case with `scale` times its voxels, and tables of its intensities."""
    own = case.scan.geometry
    x, y, z = (round(side * scale ** (1 / 3)) for side in own.shape)
    grid = Geometry((x, y, z), own.affine * (*np.divide(own.shape, (x, y, z)), 1))
    (folder / "nifti").mkdir(parents=True)
    for modality, image in case.scan.images.items():
        voxels = align(image, own, grid, smooth=True)
        save_image(voxels, grid, folder / "nifti" / f"case_{modality}.nii.gz")
        write_dicom_series(Volume(voxels, grid), folder / "dicom", description=modality)
    labels = LabelMap(align(reference_of(case).tissues, own, grid), grid)
    save_labels(labels, folder / "nifti" / "case_seg.nii.gz", as_reference=True)

    images = list(case.scan.images.values())
    intensities = np.column_stack([image[images[0] > 0] for image in images])
    points = np.random.default_rng(0).choice(intensities, round(_ROWS * scale)).astype(float)
    items = points[: round((_DISTANCES * scale) ** 0.5)]
    np.savetxt(folder / "table.csv", points, "%.2f", ",")
    np.savetxt(folder / "distances.csv", cdist(items, items), "%.2f", ",")


def _time_loading(folder: Path) -> float:
    """Return the seconds of `load_case`, once the system has the memory at hand.

    A virtual machine may give memory back to its host within seconds of its being freed. Taking it
    again can cost more than reading does, and only a large case needs more than was just freed.
    """
    return min(repeat(partial(load_case, folder / "nifti"), number=1, repeat=_LOADS))


def by_size(data: DataFolder) -> str:
    """Time the commands on a small, a usual and a large input."""
    source, rows = data.path(BRATS_CASE), []
    with TemporaryDirectory() as scratch:
        train(source, Path(scratch, "forest.model"), folds=0)
        folders = [Path(scratch, str(scale)) for scale in _SCALES]
        for scale, folder in zip(_SCALES, folders, strict=True):
            _write_inputs(load_case(source), scale, folder)
        for name, line in _COMMANDS.items():
            (small, _), (usual, usual_peak), (large, large_peak) = (
                time_process(*GLIOMAP, *(word.format(folder) for word in line.split()))
                for folder in folders
            )
            peaks = f"{usual_peak:.0f}, {large_peak:.0f}"
            rows.append((name, f"{small:.2f}", f"{usual:.2f}", f"{large / usual:.1f}", peaks))
        usual, large = map(_time_loading, folders[1:])
    return markdown(
        f"One run of each whole process on one BraTS case, {_ROWS:,} rows or {_DISTANCES:,} "
        f"distances, and one each on a tenth and on {_SCALES[-1]} times as many.",
        table(("Command", "Small, s", "Usual, s", "Large / usual", "Peak MiB"), rows),
        f"`load_case` alone takes {1000 * usual:.0f} ms, and {large / usual:.1f} times that on the "
        f"large case (best of {_LOADS} calls in a row). A single call can take several times as "
        "long on a virtual machine, which must first fetch the memory from its host.",
    )


def _time_fit(model: ClusterMixin, points: Array, truth: Array) -> tuple[float, float]:
    """Return the seconds and the adjusted Rand index."""
    model.set_params(n_clusters=int(truth.max()) + 1, random_state=0)
    start = perf_counter()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Graph is not fully connected")
        labels = model.fit_predict(points)
    return perf_counter() - start, adjusted_rand_score(truth, labels)


def estimator(_data: DataFolder) -> str:
    """Time the estimator against scikit-learn's SpectralClustering."""
    ours, peer = ApproximateSpectralClustering(), SpectralClustering(affinity="nearest_neighbors")
    rows = []
    for name, make in _SHAPES.items():
        points = make(_FEW_POINTS)
        seconds, ari = min(_time_fit(ours, *points) for _ in range(3))
        peer_seconds, peer_ari = _time_fit(peer, *points)
        many_seconds, _ = _time_fit(ours, *make(_MANY_POINTS))
        ratio, indices = f"{peer_seconds / seconds:.0f}", f"{ari:.2f}, {peer_ari:.2f}"
        rows.append((name, ratio, indices, f"{many_seconds:.1f}"))
    return markdown(
        "`ApproximateSpectralClustering` (best of three runs) against scikit-learn's "
        f"`SpectralClustering` with a nearest-neighbor graph, on {_FEW_POINTS:,} points. The "
        f"targets are {_TARGET_RATIO} times its speed, and {_MANY_POINTS:,} points in "
        f"{_TARGET_SECONDS} s.",
        table(
            ("Points", "Times as fast", "ARI: ours, theirs", f"{_MANY_POINTS:,} points, s"), rows
        ),
    )
