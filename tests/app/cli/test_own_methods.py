import json
import subprocess
import sys

import nibabel as nib
import numpy as np

from gliomap.core import load_labels

ECHO = """
def run(scan, grid=1, seed=0.5, clusters="few", level=None):
    assert (grid, seed, clusters) == (2, 1.5, "7")
    return scan.images["FLAIR"] > level
"""


def test_the_default_method_looks_for_no_others(case, tmp_path):
    code = (
        "import sys; from gliomap.app.cli import main; assert not main(sys.argv[1:]); "
        "assert not {'importlib.metadata', 'gliomap.segmentation.plugins'} & set(sys.modules)"
    )
    words = ["segment", case, "-o", tmp_path / "out.nii.gz"]
    assert subprocess.run([sys.executable, "-c", code, *words], check=False).returncode == 0


def test_a_packages_method_has_its_options(example_package, gliomap, case, tmp_path):
    out = tmp_path / "out.nii.gz"
    assert gliomap("segment", "--percent", 99, case, "--method=bright", "-o", out).status == 0
    flair = np.asarray(nib.load(case / "flair.nii.gz").dataobj)
    assert np.array_equal(
        nib.load(out).get_fdata() > 0, flair > np.percentile(flair[flair > 0], 99)
    )
    assert load_labels(out).record.parameters["percent"] == 99
    assert (
        gliomap(
            "report", case, "--method", "hotspots", "--smooth", "no", "-o", tmp_path / "r.pdf"
        ).status
        == 0
    )
    assert "bright, hotspots, mixture" in " ".join(gliomap("segment", "--help").out.split())
    assert "--deviations N" in gliomap("batch", "--method", "a=hotspots:smooth=no", "--help").out


def test_its_options_may_have_the_names_of_others(add_package, gliomap, case, tmp_path):
    add_package("echo", ECHO, echo="run")
    options = ["--method-grid", 2, "--seed", 1.5, "--clusters", 7, "--level", 600]
    assert (
        gliomap("segment", case, "--method", "echo", *options, "-o", tmp_path / "o.nii").status == 0
    )


def test_what_a_method_prints_spoils_no_json(add_package, gliomap, case):
    source = (
        "print('importing')\ndef run(scan):\n    print('running')\n    return scan.images['T2'] < 0"
    )
    add_package("talks", source, talks="run")
    for words in (["measure", case], ["follow", case, case]):
        printed = gliomap(*words, "--method", "talks", "--json")
        assert json.loads(printed.out)
        assert "running" in printed.err


def test_a_broken_method_is_refused_by_name(add_package, refused, case, tmp_path):
    add_package("needy", "import no_such_library", needy="run")
    add_package("quits", "def run(scan):\n    raise SystemExit(0)", quits="run")
    segment = ("segment", case, "-o", tmp_path / "out.nii.gz", "--method")
    assert "needy cannot be used" in refused(*segment, "needy", "--level", 3)
    assert "quits tried to exit" in refused(*segment, "quits")
    assert "forest, needy, quits" in refused(*segment, "nedy")
    assert "needy cannot be used" in refused(
        "batch", case, "-o", tmp_path / "o", "--method", "needy"
    )
