"""Series are placed in their exam, and measured as NumPy and SimpleITK would."""

import csv
import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from gliomap.app.cli import main
from gliomap.core import (
    Case,
    Geometry,
    InputError,
    LabelMap,
    Modality,
    Progress,
    Region,
    Scan,
    Tissue,
    load_case,
    measure,
    save_labels,
    save_measurements,
)
from gliomap.core.geometry.alignment import align
from gliomap.sample_data import synthetic_case
from gliomap.segmentation import load_series, measure_series, nudged, with_motion
from gliomap.segmentation.further_series import find_series
from gliomap.segmentation.preparation.registration.motion import largest_move

GRID = Geometry((30, 24, 12), np.diag([1.0, 1.5, 2.0, 1.0]))


def save(path, voxels, grid=GRID):
    nib.save(nib.Nifti1Image(np.asarray(voxels, np.float32), grid.affine), path)
    return path


@pytest.fixture
def labels():
    """A lesion of edema around an enhancing core, and a smaller one of edema."""
    tissues = np.zeros(GRID.shape, np.uint8)
    tissues[2:14, 2:14, 2:10] = Tissue.EDEMA
    tissues[5:10, 5:10, 4:8] = Tissue.ENHANCING
    tissues[20:26, 16:21, 3:8] = Tissue.EDEMA
    return LabelMap(tissues, GRID)


@pytest.fixture
def case():
    return Case("c", Scan({}, GRID))


@pytest.mark.parametrize("seed", range(3))
def test_an_oblique_coarse_series_is_measured_as_simpleitk_does(tmp_path, case, labels, seed):
    rng = np.random.default_rng(seed)
    turn = nudged(np.eye(4), (15, 18, 12), rng.uniform(-1, 1, 3), rng.uniform(-15, 15, 3))
    affine = np.diag([-2.1, 2.3, 4.2, 1.0])
    affine[:3, 3] = (40, -10, -10)
    grid = Geometry((24, 24, 11), turn @ affine)
    path = save(tmp_path / "adc.nii", rng.normal(900, 150, grid.shape), grid)
    (found,) = measure_series(case, labels, [path])

    mask = sitk.Cast(sitk.ReadImage(save(tmp_path / "m.nii", labels.tissues)), sitk.sitkUInt8)
    image = sitk.Resample(sitk.ReadImage(path), mask, sitk.Transform(), sitk.sitkNearestNeighbor)
    peer = sitk.LabelStatisticsImageFilter()
    peer.Execute(image, mask)
    for name, value in {"edema": 2, "enhancing": 4}.items():
        ours = found.of(name)
        assert (ours.voxels, ours.left_out) == (peer.GetCount(value), 0)
        assert (ours.mean, ours.sd) == pytest.approx((peer.GetMean(value), peer.GetSigma(value)))
    second = sitk.GetArrayFromImage(image).T[20:26, 16:21, 3:8]
    ours = found.of(Region.WHOLE, lesion=2)
    assert [ours.percentiles[5], ours.median, ours.percentiles[90], ours.maximum] == pytest.approx(
        np.percentile(second, (5, 50, 90, 100))
    )
    assert found.of(Region.ENHANCING, lesion=2) is None


def test_what_a_series_does_not_cover_is_left_out_and_said(tmp_path, case, labels):
    slab = GRID.cropped(np.s_[0:30, 0:24, 0:6])
    values = np.full(slab.shape, 700.0)
    values[18:] = 0  # masked, up to the edge
    region = np.zeros(GRID.shape, bool)
    region[3, 3, 5:8] = True
    path = save(tmp_path / "cbv.nii", values, slab)
    (found,) = measure_series(case, labels, [path], regions={"mine": region})
    first, second, mine = found.of("whole", 1), found.of("whole", 2), found.of("mine")
    assert (first.voxels, first.left_out, first.mean, first.minimum) == (576, 576, 700, 700)
    assert first.volume_ml == pytest.approx(576 * 0.003)
    assert (second.voxels, second.left_out, second.mean) == (0, 150, None)
    assert (mine.voxels, mine.left_out, mine.sd) == (1, 2, None)
    assert "left out" in found.notes[-1]


def test_what_the_labels_cannot_tell_has_no_statistics(tmp_path, case, labels):
    whole = LabelMap((labels.tissues > 0) * np.uint8(Tissue.EDEMA), GRID, frozenset({Region.WHOLE}))
    (found,) = measure_series(case, whole, [save(tmp_path / "a.nii", np.ones(GRID.shape))])
    assert {one.part for one in found.parts} == {"whole"}


def test_bad_requests_are_refused(tmp_path, case, labels):
    far = GRID.cropped(np.s_[300:330, 0:24, 0:12])
    with pytest.raises(InputError, match="same place"):
        measure_series(case, labels, [save(tmp_path / "far.nii", np.ones(far.shape), far)])
    with pytest.raises(InputError, match="spelling"):
        measure_series(case, labels, ["adc"])
    with pytest.raises(InputError, match="scan's grid"):
        measure_series(case, None, [], regions={"mine": np.ones((2, 2, 2), bool)})
    with pytest.raises(InputError, match="2 volumes"):
        load_series(case, save(tmp_path / "dwi.nii", np.ones((*GRID.shape, 2))))


@pytest.fixture
def folder(tmp_path, labels):
    (folder := tmp_path / "exam").mkdir()
    save(folder / "flair.nii", 100 + 50 * labels.tissues.astype(int))
    save(folder / "adc.nii", np.where(labels.tissues == 4, 0.000612345, 0.0015))
    (folder / "swi.nii").write_bytes(b"damaged")
    save_labels(labels, tmp_path / "labels.nii.gz")
    return folder


def test_the_files_gain_statistics_and_keep_all_else(tmp_path, folder, labels):
    series = measure_series(load_case(folder), labels)
    for suffix in ("csv", "json"):
        save_measurements(measure(labels), tmp_path / f"plain.{suffix}")
        save_measurements(measure(labels), tmp_path / f"more.{suffix}", series=series)
    plain, more = (json.loads((tmp_path / f"{n}.json").read_text()) for n in ("plain", "more"))
    assert more.keys() - plain.keys() == {"series"}
    assert all(more[key] == plain[key] for key in plain if "checksum" not in key)
    adc, swi = more["series"]
    assert {one["part"]: one["mean"] for one in adc["parts"]}["enhancing"] == 0.000612345
    assert not swi["parts"]
    assert str(tmp_path) not in json.dumps(more)

    texts = ((tmp_path / f"{name}.csv").read_text().splitlines() for name in ("plain", "more"))
    old, new = (list(csv.reader(lines)) for lines in texts)
    width = len(old[0]) - 1  # without the checksum
    assert [cells[:width] for cells in new[: len(old)]] == [cells[:width] for cells in old]
    rows = [dict(zip(new[0], cells, strict=False)) for cells in new[len(old) :]]
    core = next(row for row in rows if (row["part"], row["number"]) == ("core", "1"))
    assert (core["item"], core["voxels"], core["median"]) == ("series", "100", "0.000612345")


def test_the_command_measures_series_on_request(tmp_path, folder, capsys):
    command = ["measure", str(folder), "--segmentation", str(tmp_path / "labels.nii.gz")]
    assert main([*command, "--json"]) == 0
    assert "series" not in json.loads(capsys.readouterr().out)
    assert main([*command, "--series", "ADC"]) == 0
    assert "0.000612" in capsys.readouterr().out
    assert main([*command, "--all-series", "--json"]) == 0
    printed = capsys.readouterr()
    assert [one["name"] for one in json.loads(printed.out)["series"]] == ["adc", "swi"]
    assert "damaged" in printed.err
    assert main([*command, "--series", "swi"]) != 0
    assert main([*command, "--all-series", "--series", "swi"]) != 0
    assert main([*command, "--series", ""]) != 0  # an unset variable, and not this folder
    assert "neither a file" in capsys.readouterr().err
    assert main(["measure", command[-1], "--all-series"]) != 0


@pytest.fixture(scope="module")
def head():
    case = synthetic_case(spacing=2.0)
    images = {Modality.T1: case.scan.images[Modality.T1]}
    return replace(case, scan=replace(case.scan, images=images)), case.scan.images[Modality.T2]


def acquired(head, shift_mm, slices=26):
    """T2 in thick slices, of a head that has moved. Returns it, its grid and the true motion."""
    case, t2 = head
    grid = case.scan.geometry
    center = np.array(grid.to_world(np.array(grid.shape) / 2))
    affine = np.diag([2.4, 2.4, 5.0, 1.0])
    affine[:3, 3] = center - (96, 96, 2.5 * slices)
    thick = Geometry((80, 80, slices), affine)
    motion = nudged(np.eye(4), center, np.array([0.7, -0.5, 0.5]) * shift_mm, (0, 0, shift_mm / 2))
    return align(t2.astype(np.float32), grid, thick.moved(motion), smooth=True), thick, motion


def test_a_moved_acquisition_is_registered_as_one(tmp_path, head):
    voxels, grid, motion = acquired(head, 7)
    noise = np.random.default_rng(0).uniform(1, 2, voxels.shape)
    path = save(tmp_path / "dwi.nii", np.stack([noise, voxels], axis=-1), grid)
    path.with_suffix(".bval").write_text("1000 0")
    save(tmp_path / "t1.nii", head[0].scan.images[Modality.T1], head[0].scan.geometry)
    case = load_case(tmp_path)
    weighted, plain = (load_series(case, name) for name in ("dwi b=1000", "dwi b=0"))
    center = grid.to_world(np.array(grid.shape) / 2)
    assert largest_move(np.linalg.inv(motion) @ plain.motion, center) < 2.5
    assert np.array_equal(weighted.motion, plain.motion)
    assert "dwi b=0 was registered to T1" in weighted.notes[0]
    assert np.array_equal(weighted.volume.voxels, noise.astype(np.float32))


def test_a_series_follows_a_sequence_that_is_moved_by_hand(tmp_path, head):
    voxels, grid, _ = acquired(head, 0)
    reader, (name,) = find_series(head[0], [save(tmp_path / "dwi.nii", voxels, grid)])
    assert np.array_equal(reader.read(name, head[0], Progress()).motion, np.eye(4))
    shift = nudged(np.eye(4), (0, 0, 0), (8, 0, 0), (0, 0, 0))
    motion = reader.read(name, with_motion(head[0], Modality.T1, shift), Progress()).motion
    center = grid.to_world(np.array(grid.shape) / 2)
    assert largest_move(np.linalg.inv(shift) @ motion, center) < 2.5


@pytest.mark.parametrize(
    ("shift_mm", "slices", "is_noise", "why"),
    [(0, 26, False, "did not clearly"), (7, 4, False, "too thin"), (7, 26, True, "little anatomy")],
)
def test_no_doubtful_registration_is_applied(tmp_path, head, shift_mm, slices, is_noise, why):
    voxels, grid, _ = acquired(head, shift_mm, slices)
    if is_noise:
        voxels = (voxels > 0) * np.random.default_rng(0).uniform(1, 2, voxels.shape)
    series = load_series(head[0], save(tmp_path / "map.nii", voxels, grid))
    assert np.array_equal(series.motion, np.eye(4))
    assert why in series.notes[0]


def test_a_sequence_is_measured_only_where_it_was_acquired(tmp_path, labels):
    slab = Geometry((16, 20, 6), np.diag([2.0, 2.0, 2.0, 1.0]))
    save(tmp_path / "t1c.nii", 100 + labels.tissues)
    save(tmp_path / "t2.nii", 300 + (np.indices(slab.shape)[0] == 15), slab)
    (found,) = measure_series(load_case(tmp_path), labels, ["T2"])
    first = found.of(Region.WHOLE, 1)
    assert (first.voxels, first.left_out, first.mean) == (576, 576, 300)
