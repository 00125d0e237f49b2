import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gliomap.app.state.case.layer import LayerKind
from gliomap.app.state.case.stored_paths import find_paths, store_path
from gliomap.app.state.display.panes import PANES
from gliomap.app.state.display.readout import describe_cursor
from gliomap.app.state.display.slice_scene import scene_of
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.workspace.workspace_file import read_workspace
from gliomap.core import InputError, Modality, Tissue


@pytest.fixture
def stored(stored_version):
    return stored_version(1)


@pytest.mark.parametrize("saved_again", [False, True])
def test_version_1_opens_whole(stored, reopen, save, saved_again):
    if saved_again:
        save(reopen(stored), stored)
    state = reopen(stored)
    reference, run, edit = state.segmentations.layers
    assert [one.kind for one in state.segmentations.layers] == [
        LayerKind.REFERENCE,
        LayerKind.RUN,
        LayerKind.EDIT,
    ]
    assert (
        state.segmentations.shown,
        state.segmentations.compared,
        state.current.opened.reference,
    ) == (edit, reference, reference)
    assert np.argwhere(reference.labels.tissues == Tissue.EDEMA).tolist() == [[1, 2, 3]]
    assert np.argwhere(run.confidence == 77).tolist() == [[4, 5, 6]]
    assert (run.run, run.edited, run.check_reasons) == (("asc", {"seed": 3}), False, ("odd",))
    assert (edit.name, edit.edited) == ("mine", True)
    assert (edit.labels.tissues[3:7, 3:6, 2] == Tissue.ENHANCING).all()
    assert [edit.diameters[0].long.length_mm, state.annotations.rulers[0].length_mm] == [4, 5]
    assert np.count_nonzero(state.current.brain.labels.tissues) == 10 * 8 * 6
    assert state.current.opened.case.scan.motions[Modality.FLAIR][0, 3] == 1
    earlier, now = state.timeline.exams
    assert (earlier.opened.case.id, earlier.motion_to(now)[1, 3]) == ("before", 2)
    assert (state.camera.cursor, state.layout.mode, state.contrast.window_of("T2").level) == (
        (3, 4, 2),
        Layout.EXAMS,
        7,
    )


def test_a_newer_version_is_named_as_such(stored, rewrite):
    rewrite(stored, lambda manifest: manifest.update(version=3))
    with pytest.raises(InputError, match="newer gliomap"):
        read_workspace(stored)


@pytest.mark.parametrize("saved_as", ["version-1.gliomap", "deep/er/copy.gliomap"])
def test_a_missing_earlier_exam_outlasts_a_save(stored, reopen, save, saved_as):
    labels = reopen(stored).timeline.exams[0].shown.labels.tissues
    away = stored.with_name("before").rename(stored.with_name("away"))
    state, path = reopen(stored), stored.parent / saved_as
    assert (len(state.timeline.exams), len(state.segmentations.layers)) == (1, 3)
    path.parent.mkdir(parents=True, exist_ok=True)
    save(state, path)
    away.rename(stored.with_name("before"))
    earlier = reopen(path).timeline.exams[0]
    assert (earlier.opened.case.id, earlier.motion[1, 3]) == ("before", 2)
    assert labels.any()
    assert np.array_equal(earlier.shown.labels.tissues, labels)


def test_version_1_keeps_its_roles_and_tells_its_authors(stored, reopen):
    state = reopen(stored)
    assert state.current.opened.keep_roles
    authors = [layer.record.authorship for layer in state.segmentations.layers]
    assert authors == ["unknown", "automatic", "edited"]


def test_a_reference_of_version_1_is_named_by_what_its_scheme_merges(stored, reopen, rewrite):
    rewrite(stored, lambda manifest: manifest["content"]["case"].update(scheme="brats2021"))
    reference, run, _ = reopen(stored).segmentations.layers
    assert reference.title_of(Tissue.NECROSIS) == "Necrosis or non-enhancing tumor"
    assert run.title_of(Tissue.NECROSIS) == "Necrosis"


def test_the_warning_about_different_brains_comes_back(stored, reopen, rewrite):
    rewrite(stored, lambda manifest: manifest["content"]["earlier"].update(same_anatomy=False))
    assert "may be different patients" in reopen(stored).timeline.exams[0].doubts[0]


def test_a_diameter_too_long_to_follow_is_refused(stored, rewrite):
    def stretch(manifest):
        manifest["content"]["layers"][2]["diameters"][0][0][1][2] = 1e9

    rewrite(stored, stretch)
    with pytest.raises(InputError, match="damaged"):
        read_workspace(stored)


@pytest.mark.parametrize("parts", [["case", "/"], [".."] * 30])
def test_a_path_that_leads_to_the_root_is_never_searched(stored, reopen, rewrite, parts):
    def misdirect(manifest):
        manifest["content"]["earlier"] = None
        manifest["content"]["case"]["path"].update(relative=parts)

    rewrite(stored, misdirect)
    with pytest.raises(InputError, match=r"damaged|moved"):
        reopen(stored)


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


VALUES = st.one_of(
    st.sampled_from(
        [None, True, [], {}, [[]], "", "..", "/", "\0", "block-0", "reference", "edit"]
    ),
    st.sampled_from([-1, 0, 1, 0.5, 10**9, 10**400, 1e29, 1e-320, float("nan"), "\ud800", "view"]),
    st.text(max_size=4),
    st.lists(st.integers(-3, 20), max_size=4),
)


@pytest.mark.parametrize("version", [1, 2])
@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.integers(0, 10**4), VALUES), min_size=1, max_size=2))
def test_a_damaged_workspace_is_refused_or_can_be_shown_and_saved(
    stored_version, reopen, rewrite, save, version, changes
):
    stored = stored_version(version)

    def damage(manifest):
        for number, value in changes:
            every = list(slots(manifest))
            node, key = every[number % len(every)]
            node[key] = value

    rewrite(stored, damage)
    try:
        state = reopen(stored)
    except InputError:
        return
    assert describe_cursor(state)
    for pane in PANES[state.layout.mode]:
        scene_of(state, pane)
    save(state, stored)
    assert len(read_workspace(stored).open_exam.layers) == len(state.segmentations.layers)


@pytest.mark.parametrize("private", [False, True])
def test_a_path_is_found_beside_its_workspace_first_and_else_where_it_was(tmp_path, private):
    for top in ("old", "copy"):
        (tmp_path / top / ".scans/Doe John").mkdir(parents=True)
    target = tmp_path / "old/.scans/Doe John"
    record = store_path(target, tmp_path / "old/work", private=private)
    assert ("Doe" in json.dumps(record)) != private
    assert find_paths(record, tmp_path / "copy/work")[0] == tmp_path / "copy/.scans/Doe John"
    assert find_paths(record, tmp_path / "far/away") == [target]
