import sys

import numpy as np

from gliomap.app.state.case.method_maps import clustering_of_run
from gliomap.core import Progress

COUNTS = """
calls = []
def run(scan, tag="plain", tiny=1e-12, third=1 / 3):
    calls.append(tag)
    return scan.images["FLAIR"] > 600
"""


def test_a_packages_method_runs_and_its_workspace_opens_without_it(
    example_package, add_package, example_site, found_methods, new_viewer, write_case, tmp_path
):
    add_package("needy", "import no_such_library", needy="run")
    viewer = new_viewer()
    viewer.open(write_case("case"))
    viewer.tab("Segment")
    viewer.select("Method", "needy (cannot be used)")
    viewer.segment()
    assert "needy cannot be used" in viewer.dialog().text()
    viewer.push("OK", viewer.dialog())
    viewer.select("Method", "bright")
    viewer.window.method_form.fields["percent"].setValue(90)
    viewer.segment()
    made = viewer.state.segmentations.shown
    assert (made.name, made.run) == ("bright (percent 90.0)", ("bright", {"percent": 90}))
    assert made.labels.tissues.any()
    viewer.window.show_batch()
    runs = viewer.window.batch.runs
    listed = {runs.item(row).text().split()[-1] for row in range(runs.count())}
    assert listed & {"bright_percent-90.0", "mixture", "needy"} == {
        "bright_percent-90.0",
        "mixture",
    }
    viewer.window.batch.close()
    viewer.save(tmp_path / "work")

    sys.path.remove(str(example_site))
    found_methods.clear()
    again = new_viewer()
    again.open(tmp_path / "work.gliomap")
    layer = again.state.segmentations.shown
    assert np.array_equal(layer.labels.tissues, made.labels.tissues)
    assert (layer.name, layer.run) == (made.name, None)
    assert layer.record.parameters == {"percent": 90, "package": "gliomap-example 1.0"}


def test_a_stored_run_starts_no_method_and_hands_it_no_text(add_package, new_viewer, write_case):
    add_package("counts", COUNTS, counts="run")
    viewer = new_viewer()
    viewer.open(write_case("case"))
    viewer.tab("Segment")
    viewer.select("Method", "counts")
    assert viewer.window.method_form.chosen()[1] == {"tag": "plain", "tiny": 1e-12, "third": 1 / 3}
    segmentations = viewer.state.segmentations
    viewer.window.controllers.segmenter.run("counts", {})
    viewer.settle()
    clustering_of_run(viewer.state.current.opened.case, segmentations.shown, Progress())
    assert sys.modules["counts"].calls == ["plain"]
    viewer.window.controllers.segmenter.run("counts", {"tag": "other"})
    viewer.settle()
    assert segmentations.shown.run is None
