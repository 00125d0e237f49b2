import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans

from gliomap.core import (
    Cancelled,
    Geometry,
    InputError,
    LabelMap,
    Progress,
    Region,
    Scan,
    Tissue,
    load_labels,
    save_labels,
    score,
)
from gliomap.segmentation import MethodFailed, Parameter, make_method, segment
from gliomap.segmentation.clustering.inspection import inspect_clustering
from gliomap.segmentation.result import Segmentation


def mask(scan, level=600):
    return scan.images["FLAIR"] > level


def labels(scan):
    return LabelMap(mask(scan) * np.uint8(Tissue.EDEMA), scan.geometry)


def mirrored_grid(scan):
    flip = np.diag([-1.0, 1, 1, 1])
    flip[0, 3] = scan.geometry.shape[0] - 1
    grid = Geometry(scan.geometry.shape, scan.geometry.affine @ flip)
    return LabelMap(labels(scan).tissues[::-1], grid).cropped()


@pytest.mark.parametrize(
    "method",
    [
        mask,
        labels,
        mirrored_grid,
        lambda scan: (mirrored_grid(scan).to_nibabel("brats2023"), "brats2023"),
        lambda scan: (labels(scan).to_sitk("5=edema"), "5=edema"),
        partial(mask, level=600),
        lambda scan, progress, **settings: mask(scan) * 1.0,
        lambda s, p: (mask(s) * 2, "brats2021"),
        lambda scan, *, progress: Segmentation(labels(scan), mask(scan) * 100.0),
        make_method(lambda scan: mask(scan) * 7, scheme="7=edema"),
    ],
)
def test_every_form_of_function_gives_the_same_labels(case, bright, method):
    result = segment(case, method)
    assert 0 < bright.sum() < bright[:20].size
    assert np.array_equal(result.labels.tissues, bright * Tissue.EDEMA)
    assert np.array_equal(result.confidence, bright * 100)
    assert result.labels.geometry is case.scan.geometry


def test_keywords_become_parameters_and_no_path_is_recorded(case, tmp_path):
    seen = {}

    def mine(scan, weights: Path, n=3, on=True, way: Literal["a", "b"] = "a", tag="", **more):
        seen.update(weights=weights, n=n, on=on, way=way, tag=tag, **more)
        return mask(scan)

    given = {"weights": tmp_path / "Smith.pt", "on": False, "tag": "/data/Smith", "rate": 0.5}
    result = segment(case, mine, **given)
    assert seen == {"n": 3, "way": "a", **given}
    save_labels(result.labels, tmp_path / "out.nii", case)
    record = load_labels(tmp_path / "out.nii").record
    assert record.parameters.items() >= {"n": 3, "on": "no", "way": "a", "rate": 0.5}.items()
    assert record.method == "mine"
    assert "Smith" not in f"{record.parameters} {make_method(mine).run_name(given)}"
    for wrong, says in [({"way": "c"}, "a, b"), ({"n": 1.5}, "whole"), ({"x": [1]}, "partial")]:
        with pytest.raises(InputError, match=says):
            segment(case, mine, **given, **wrong)
    with pytest.raises(InputError, match="weights is needed"):
        segment(case, mine)


def test_a_float_with_a_whole_default_takes_fractions(case):
    def mine(scan, level: float = 600):
        return mask(scan, level)

    assert segment(case, mine, level=600.5).provenance["level"] == 600.5


def test_an_optional_path_is_a_file_too(case):
    seen = []

    def mine(scan, weights: Path | None = None):
        seen.append(weights)
        return mask(scan)

    assert segment(case, mine, weights="Smith.pt").provenance == {"method": "mine"}
    segment(case, mine)
    segment(case, mine, weights=None)
    assert seen == [Path("Smith.pt"), None, None]


def test_a_stated_parameter_has_its_limits(case):
    method = make_method(mask, parameters=[Parameter("level", "Level", "", 600, limits=(1, 999))])
    with pytest.raises(InputError, match="1 to 999"):
        segment(case, method, level=0)
    with pytest.raises(InputError, match="mask cannot be used: its function takes no other"):
        make_method(mask, parameters=[Parameter("other", "Other", "", 1)])


def test_a_method_gets_a_copy_of_the_scan_and_nothing_else(case):
    before, given = case.scan.images["FLAIR"].copy(), []

    def careless(*arguments, **keywords):
        given.extend([*arguments, *keywords])
        arguments[0].images["FLAIR"][:] = 0
        return mask(arguments[0])

    assert "nothing found" in segment(case, careless).check_reasons[0]
    assert [isinstance(one, Scan) for one in given] == [True]
    assert np.array_equal(case.scan.images["FLAIR"], before)


def test_a_function_cannot_pass_for_a_built_in_method(case):
    def asc(scan):
        return Segmentation(labels(scan), mask(scan) * 100, provenance={"method": "asc"})

    assert segment(case, asc).labels.record.method == "own_asc"


def test_a_raw_exam_comes_with_its_mask_which_no_note_says_was_used(prepared):
    result = segment(prepared, lambda scan: scan.brain)
    assert np.array_equal(result.labels.mask(Region.WHOLE), prepared.scan.brain)
    assert [note for note in result.notes if "moved" in note]
    assert not [note for note in result.notes if "brain mask" in note]


def shifted(scan, mm):
    motion = np.eye(4)
    motion[0, 3] = mm
    return replace(labels(scan), geometry=scan.geometry.moved(motion))


def raises(error):
    raise error


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (lambda scan: None, "returned nothing"),
        (lambda scan: "labels.nii", "returned a str"),
        (lambda scan: mask(scan)[1:], r"shape \(39, 48, 40\)"),
        (lambda scan: mask(scan) * 3, "holds 3, and no label scheme"),
        (lambda scan: (mask(scan) * 4, "brats2023"), "holds 4, but the scheme brats2023"),
        (lambda scan: (mask(scan) * 257, "brats2023"), "holds 257"),
        (lambda scan: np.where(mask(scan), np.nan, 0), "holds nan"),
        (lambda scan: shifted(scan, 1.5), "another grid"),
        (lambda scan: shifted(scan, 400), "beyond the scan's grid"),
        (lambda scan: Segmentation(labels(scan), mask(scan) * 0.9), "percentages"),
        (lambda scan: Segmentation(labels(scan), mask(scan) * 99, notes=(1,)), "notes"),
        (lambda s: Segmentation(labels(s), mask(s) * 99, provenance={"a": [1]}), "provenance"),
        (lambda scan: scan.images["DWI"], r"KeyError: 'DWI' \(in <lambda>, line \d+\)"),
        (lambda scan: sys.exit(3), "tried to exit, with 3"),
        (lambda scan: raises(Cancelled), "Cancelled"),
        (lambda points: np.zeros(5), r"shape \(5,\)"),
        (lambda points: np.zeros(len(points)), "1 cluster"),
        (lambda points: points[:, 0], "whole numbers"),
    ],
)
def test_a_fault_names_the_method(case, function, says):
    with pytest.raises(MethodFailed, match=f"The method mine .*{says}"):
        segment(case, make_method(function, "mine"))


@pytest.mark.parametrize("wrong", [5, None, dict, lambda: 0])
def test_what_is_no_method_is_refused(case, wrong):
    with pytest.raises(InputError, match="cannot be used"):
        segment(case, wrong)


def test_canceling_ends_a_function_that_pays_no_heed(case):
    progress = Progress()
    with pytest.raises(Cancelled):
        segment(case, lambda scan: progress.cancel() or mask(scan), progress=progress)


def by_flair(points, clusters, weights, column=0):
    assert len(weights) == len(points)
    return np.argsort(np.argsort(points[:, column])) * clusters // len(points) - 1


@pytest.mark.parametrize("method", [by_flair, KMeans(20, max_iter=10), AgglomerativeClustering])
def test_a_clustering_shares_the_features_and_the_naming(case, method):
    result = segment(case, method, clusters=24)
    assert score(result.labels, case.reference)[Region.WHOLE].dice > 0.7
    assert result.provenance["clusters"] == 24
    assert len(set(inspect_clustering(result.clustering.clustering).clusters)) == 24
    assert not hasattr(method, "labels_")
