"""Assisted corrections on the synthetic case, whose true labels are known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import (
    Cancelled,
    Geometry,
    InputError,
    LabelMap,
    Modality,
    Progress,
    Region,
    Scan,
    Tissue,
)
from gliomap.core.geometry.orientation import Reorientation
from gliomap.sample_data import synthetic_case
from gliomap.segmentation import segment
from gliomap.segmentation.editing.assisted import Assistant
from gliomap.segmentation.editing.brush import brush
from gliomap.segmentation.editing.clusters import cluster_brain, cluster_map
from gliomap.segmentation.editing.selection import Selection
from gliomap.segmentation.tumor.contrast import core_search


@pytest.fixture(scope="module")
def case():
    return synthetic_case(spacing=2)


@pytest.fixture(scope="module")
def truth(case):
    case.reference.tissues.setflags(write=False)
    return case.reference


@pytest.fixture(scope="module")
def assistant(case):
    return Assistant(case.scan)


def deepest(mask):
    found = Selection.of(mask)
    depth = ndimage.distance_transform_edt(np.pad(found.mask, 1))
    inner = np.unravel_index(depth.argmax(), depth.shape)
    return tuple(int(i) - 1 + side.start for i, side in zip(inner, found.box, strict=True))


def dab(labels, mask):
    voxel = deepest(mask)
    disc = brush(labels.geometry, voxel, voxel, 7, 2)
    return disc.where(mask[disc.box])


def relabelled(labels, mask, tissue):
    return replace(labels, tissues=np.where(mask, np.uint8(tissue), labels.tissues))


def after(labels, edit):
    tissues = labels.tissues.copy()
    assert edit.tissues.dtype == np.uint8
    tissues[edit.box] = edit.tissues
    return replace(labels, tissues=tissues)


def dice(one, other, region=Region.WHOLE):
    a, b = one.mask(region), other.mask(region)
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def full(labels, selection):
    return selection.within(tuple(slice(0, length) for length in labels.geometry.shape))


def ball(labels, voxel, diameter):
    return full(labels, brush(labels.geometry, voxel, voxel, diameter, None))


def blank(labels):
    return relabelled(labels, True, Tissue.BACKGROUND)


def healthy_voxel(case):
    brain = case.scan.images[Modality.T1] > 0
    return deepest(brain & ~ndimage.maximum_filter(case.reference.tissues > 0, 15))


def bite(truth, diameter=16):
    """A ball of edema, to leave out of the labels."""
    edema = truth.tissues == Tissue.EDEMA
    return edema & ball(truth, deepest(edema), diameter)


def repaired_share(assistant, truth):
    missing = bite(truth)
    labels = relabelled(truth, missing, Tissue.BACKGROUND)
    new = after(labels, assistant.stroke(labels, dab(labels, missing), Tissue.EDEMA))
    return 1 - (new.tissues != truth.tissues).sum() / missing.sum()


def test_a_dab_brings_back_missing_edema_in_3d(assistant, truth):
    assert repaired_share(assistant, truth) > 0.6


def test_a_dab_brings_back_a_thin_rim_well_beyond_itself(assistant, truth):
    whole = truth.tissues > 0
    rim = whole & ~ndimage.binary_erosion(whole) & (truth.tissues == Tissue.EDEMA)
    labels = relabelled(truth, rim, Tissue.BACKGROUND)
    voxel = tuple(np.argwhere(rim)[rim.sum() // 2])
    stroke = brush(truth.geometry, voxel, voxel, 20, 2)
    edit = assistant.stroke(labels, stroke.where(rim[stroke.box]), Tissue.EDEMA)
    added = after(labels, edit).tissues != labels.tissues
    assert added[rim & ball(truth, voxel, 40)].mean() > 0.7
    assert rim[added].mean() > 0.8


def test_not_tumor_removes_a_leak_and_spares_the_tumor(case, assistant, truth):
    healthy = (case.scan.images[Modality.T1] > 0) & (truth.tissues == 0)
    leak = healthy & ball(truth, deepest(truth.tissues == Tissue.EDEMA), 40)
    leak &= ball(truth, deepest(leak), 24)
    labels = relabelled(truth, leak, Tissue.EDEMA)
    new = after(labels, assistant.stroke(labels, dab(labels, leak), Tissue.BACKGROUND))
    assert (new.tissues[leak] == 0).mean() > 0.8
    assert (new.tissues == truth.tissues)[truth.tissues > 0].mean() > 0.98


def test_a_stroke_on_the_ring_finds_the_core_in_labels_that_had_none(assistant, truth):
    labels = relabelled(truth, truth.tissues > 0, Tissue.EDEMA)
    labels = replace(labels, regions=frozenset({Region.WHOLE}))
    stroke = dab(labels, truth.tissues == Tissue.ENHANCING)
    new = after(labels, assistant.stroke(labels, stroke, Tissue.ENHANCING))
    assert dice(new, truth, Region.ENHANCING) > 0.8
    assert dice(new, truth, Region.CORE) > 0.8
    assert dice(new, truth) == 1


def test_necrosis_is_told_from_the_ring_around_it(assistant, truth):
    necrosis = truth.tissues == Tissue.NECROSIS
    labels = relabelled(truth, necrosis, Tissue.ENHANCING)
    new = after(labels, assistant.stroke(labels, dab(labels, necrosis), Tissue.NECROSIS))
    assert (new.tissues != truth.tissues).sum() < 0.35 * necrosis.sum()


def test_an_earlier_stroke_holds_its_voxels_and_their_neighbors(assistant, truth):
    missing = bite(truth, 26)
    labels = relabelled(truth, missing, Tissue.BACKGROUND)
    stroke = dab(labels, missing)
    free = after(labels, assistant.stroke(labels, stroke, Tissue.EDEMA)).tissues > 0
    refused = dab(labels, free & missing & ~ball(truth, deepest(missing), 16))
    edit = assistant.stroke(labels, stroke, Tissue.EDEMA, [(refused, Tissue.BACKGROUND)])
    held = after(labels, edit).tissues > 0
    assert not held[full(labels, refused)].any()
    assert (free & ~held).sum() > 2 * refused.mask.sum()
    assert held[full(labels, stroke)].all()


def test_a_stroke_overrules_an_earlier_one_in_the_same_place(assistant, truth):
    stroke = dab(truth, truth.tissues == Tissue.EDEMA)
    edit = assistant.stroke(truth, stroke, Tissue.BACKGROUND, [(stroke, Tissue.EDEMA)])
    assert not after(truth, edit).tissues[full(truth, stroke)].any()


@pytest.mark.parametrize("tissue", list(Tissue))
def test_any_stroke_holds_and_changes_nothing_far_away_or_in_the_air(
    case, assistant, truth, tissue
):
    rng = np.random.default_rng(tissue)
    start = rng.choice(np.argwhere(truth.tissues > 0))
    stroke = brush(truth.geometry, start, start + rng.integers(-12, 12, 3), 4, tissue % 3)
    new = after(truth, assistant.stroke(truth, stroke, tissue)).tissues
    brain, marked = case.scan.images[Modality.T1] > 0, full(truth, stroke)
    assert (new[marked & brain] == tissue).all()
    far = ndimage.distance_transform_edt(~marked, 2) > 50
    assert (new == truth.tissues)[far | ~brain].all()


def test_what_asks_for_nothing_changes_nothing(case, assistant, truth):
    air, healthy = (1, 1, 1), healthy_voxel(case)
    for edit in (
        assistant.stroke(truth, Selection.empty(), Tissue.EDEMA),
        assistant.stroke(truth, Selection.at(air), Tissue.EDEMA),
        assistant.stroke(truth, Selection.at(air), Tissue.BACKGROUND),
        assistant.stroke(truth, Selection.at(healthy), Tissue.BACKGROUND),
        assistant.stroke(truth, dab(truth, truth.tissues == Tissue.EDEMA), Tissue.EDEMA),
        assistant.piece(truth, air, Tissue.EDEMA),
        assistant.piece(truth, healthy, Tissue.BACKGROUND),
        assistant.start_tumor(truth, air),
        assistant.start_tumor(truth, healthy),
        assistant.start_tumor(truth, deepest(truth.tissues > 0)),
    ):
        assert (edit.tissues == truth.tissues[edit.box]).all()


def test_healthy_tissue_is_not_flooded(case, assistant, truth):
    voxel = healthy_voxel(case)
    for edit in (
        assistant.stroke(truth, Selection.at(voxel), Tissue.EDEMA),
        assistant.piece(truth, voxel, Tissue.EDEMA),
    ):
        changed = after(truth, edit).tissues != truth.tissues
        assert changed[voxel]
        assert not changed[~ball(truth, voxel, 30)].any()


def test_a_small_lesion_is_struck_out_whole_however_it_looks(assistant, truth):
    lesion = ball(truth, deepest(truth.tissues == Tissue.NECROSIS), 30)
    labels = relabelled(truth, ~lesion, Tissue.BACKGROUND)
    edit = assistant.stroke(labels, dab(labels, labels.tissues > 0), Tissue.BACKGROUND)
    assert not after(labels, edit).tissues.any()


def test_imported_labels_outside_the_brain_can_be_removed(assistant, truth):
    labels = relabelled(truth, ball(truth, (4, 4, 4), 12), Tissue.EDEMA)
    for edit in (
        assistant.stroke(labels, Selection.at((4, 4, 4)), Tissue.BACKGROUND),
        assistant.piece(labels, (4, 4, 4), Tissue.BACKGROUND),
    ):
        assert (after(labels, edit).tissues == truth.tissues).all()


def test_labels_that_fill_the_whole_grid_can_be_corrected(case, assistant, truth):
    labels, voxel = relabelled(truth, True, Tissue.EDEMA), healthy_voxel(case)
    new = after(labels, assistant.stroke(labels, Selection.at(voxel), Tissue.BACKGROUND))
    assert (new.tissues == 0).sum() > 100
    assert new.tissues[truth.tissues > 0].all()


def test_a_piece_is_the_connected_part_of_the_cluster_and_can_be_taken_back(assistant, truth):
    voxel, empty = deepest(truth.tissues == Tissue.NECROSIS), blank(truth)
    clusters = cluster_map(assistant.clustering, truth.geometry)
    numbered = ndimage.label(clusters == clusters[voxel])[0]
    expected = relabelled(empty, numbered == numbered[voxel], Tissue.NECROSIS)
    new = after(empty, assistant.piece(empty, voxel, Tissue.NECROSIS))
    assert dice(new, expected, Region.CORE) > 0.9
    assert not after(new, assistant.piece(new, voxel, Tissue.BACKGROUND)).tissues.any()


@pytest.mark.parametrize("tissue", [Tissue.EDEMA, Tissue.ENHANCING, Tissue.NECROSIS])
def test_a_click_in_any_tissue_outlines_the_tumor(assistant, truth, tissue):
    empty = blank(truth)
    new = after(empty, assistant.start_tumor(empty, deepest(truth.tissues == tissue)))
    assert min(dice(new, truth, region) for region in Region) > 0.85


def test_a_stroke_in_a_missed_tumor_outlines_it_too(assistant, truth):
    empty, stroke = blank(truth), dab(truth, truth.tissues == Tissue.EDEMA)
    new = after(empty, assistant.stroke(empty, stroke, Tissue.EDEMA))
    assert min(dice(new, truth, region) for region in Region) > 0.85


@pytest.mark.parametrize(
    ("regions", "tissues"),
    [({Region.WHOLE}, {Tissue.EDEMA}), ({Region.WHOLE, Region.CORE}, {Tissue.EDEMA, Tissue.CORE})],
)
def test_a_new_tumor_has_only_the_tissues_that_the_labels_tell(assistant, truth, regions, tissues):
    empty = replace(blank(truth), regions=frozenset(regions))
    edit = assistant.start_tumor(empty, deepest(truth.tissues > 0))
    assert set(edit.tissues[edit.tissues > 0].tolist()) == tissues


def test_a_lesion_too_small_for_the_method_is_started_and_the_rest_stays(case, truth):
    voxel = healthy_voxel(case)
    lesion, edema = ball(truth, voxel, 11), truth.tissues == Tissue.EDEMA
    images = {m: np.where(lesion, np.median(v[edema]), v) for m, v in case.scan.images.items()}
    scan = replace(case.scan, images=images)
    found = segment(replace(case, scan=scan))
    assert not found.labels.tissues[lesion].any()
    edit = Assistant(scan, found.clustering).start_tumor(found.labels, voxel)
    changed = after(found.labels, edit).tissues != found.labels.tissues
    assert (changed & lesion).sum() > 0.6 * (changed | lesion).sum()


def with_lesion(case, truth, diameter, tissue, sequences, contrast=1.0):
    """Add a ball, far from the tumor, that has a share of a tissue's contrast in some sequences."""
    voxel, images = healthy_voxel(case), dict(case.scan.images)
    lesion = ball(truth, voxel, diameter)
    for name in sequences:
        image = images[name]
        step = np.median(image[truth.tissues == tissue]) - np.median(image[lesion])
        images[name] = image + contrast * step * lesion
    return replace(case.scan, images=images), voxel, lesion


def test_a_faint_lesion_is_started_without_the_large_tumor(case, truth):
    scan, voxel, lesion = with_lesion(case, truth, 14, Tissue.EDEMA, Modality, contrast=0.5)
    new = after(blank(truth), Assistant(scan).start_tumor(blank(truth), voxel))
    assert dice(new, relabelled(blank(truth), lesion, Tissue.EDEMA)) > 0.7


@pytest.mark.parametrize("kept", [list(Modality), [Modality.T1C]])
def test_a_nodule_that_only_enhances_is_started(case, truth, kept, monkeypatch):
    scan, voxel, lesion = with_lesion(case, truth, 9, Tissue.ENHANCING, [Modality.T1C])
    assistant = Assistant(Scan({m: scan.images[m] for m in kept}, truth.geometry))
    rejects_all = SimpleNamespace(log_odds=lambda described: described["volume"] - 1e3)
    monkeypatch.setattr(core_search, "LESION_DECISION", rejects_all)
    new = after(blank(truth), assistant.start_tumor(blank(truth), voxel))
    assert dice(new, relabelled(blank(truth), lesion, Tissue.ENHANCING), Region.ENHANCING) > 0.7


def test_every_tool_works_with_t1c_alone(case, truth):
    scan = Scan({Modality.T1C: case.scan.images[Modality.T1C]}, truth.geometry)
    found = segment(replace(case, scan=scan))
    assistant = Assistant(scan, found.clustering)
    core = relabelled(truth, truth.tissues == Tissue.EDEMA, Tissue.BACKGROUND)
    core = replace(core, regions=frozenset({Region.CORE, Region.ENHANCING}))
    empty, ring = blank(core), truth.tissues == Tissue.ENHANCING
    for edit in (
        assistant.start_tumor(empty, deepest(ring)),
        assistant.start_tumor(empty, deepest(truth.tissues == Tissue.NECROSIS)),
        assistant.stroke(empty, dab(truth, ring), Tissue.ENHANCING),
    ):
        assert dice(after(empty, edit), core) > 0.95 * dice(found.labels, core) > 0.6
        assert Tissue.EDEMA not in edit.tissues
    piece = after(empty, assistant.piece(empty, deepest(ring), Tissue.ENHANCING)).tissues > 0
    assert piece.sum() > 10
    assert ring[piece].mean() > 0.8
    missing = ring & ball(truth, deepest(ring), 16)
    labels = relabelled(core, missing, Tissue.BACKGROUND)
    new = after(labels, assistant.stroke(labels, dab(labels, missing), Tissue.ENHANCING))
    assert (new.tissues != core.tissues).sum() < 0.5 * missing.sum()
    assert not assistant.start_tumor(empty, healthy_voxel(case)).tissues.any()


def test_labels_without_the_whole_tumor_get_no_edema(assistant, truth):
    empty = replace(blank(truth), regions=frozenset({Region.CORE, Region.ENHANCING}))
    new = after(empty, assistant.start_tumor(empty, deepest(truth.tissues == Tissue.ENHANCING)))
    assert dice(new, truth, Region.CORE) > 0.85
    assert Tissue.EDEMA not in new.tissues


def assert_corrects(scan, truth, clustering=None):
    assistant, empty = Assistant(scan, clustering), blank(truth)
    assert repaired_share(assistant, truth) > 0.5
    voxel = deepest(truth.tissues == Tissue.EDEMA)
    assert dice(after(empty, assistant.start_tumor(empty, voxel)), truth) > 0.75
    piece = after(empty, assistant.piece(empty, voxel, Tissue.EDEMA)).tissues > 0
    assert piece.sum() > 10
    assert (truth.tissues[piece] > 0).mean() > 0.8
    return assistant


@pytest.mark.parametrize("kept", [["FLAIR"], ["T1c", "T2"]])
def test_sequences_may_be_missing(case, truth, kept):
    assert_corrects(Scan({Modality(m): case.scan.images[m] for m in kept}, truth.geometry), truth)


def test_slices_may_be_thick(case, truth):
    tissues = truth.tissues[..., ::3]
    grid = Geometry(tissues.shape, truth.geometry.affine @ np.diag([1, 1, 3, 1]))
    scan = Scan({m: image[..., ::3] for m, image in case.scan.images.items()}, grid)
    assert_corrects(scan, LabelMap(tissues, grid))


def test_a_skull_may_be_on_and_gets_no_tumor(case, truth):
    brain = case.scan.images[Modality.T1] > 0
    scalp = ndimage.maximum_filter(brain, 7) & ~brain
    images = {m: np.where(scalp, image.max(), image) for m, image in case.scan.images.items()}
    motions = dict.fromkeys(images, np.eye(4))
    assistant = assert_corrects(Scan(images, truth.geometry, motions=motions, brain=brain), truth)
    across = brush(truth.geometry, deepest(truth.tissues > 0), deepest(scalp), 4, None)
    assert not after(truth, assistant.stroke(truth, across, Tissue.EDEMA)).tissues[scalp].any()


def test_the_axis_order_does_not_matter(case, assistant, truth):
    order = Reorientation((2, 0, 1), (True, False, True))
    grid = order.geometry(truth.geometry)
    turned = Assistant(Scan({m: order.apply(v) for m, v in case.scan.images.items()}, grid))
    missing = bite(truth)
    labels = relabelled(truth, missing, Tissue.BACKGROUND)
    stroke = dab(labels, missing)
    expected = after(labels, assistant.stroke(labels, stroke, Tissue.EDEMA))
    labels = LabelMap(order.apply(labels.tissues), grid)
    edit = turned.stroke(labels, Selection.of(order.apply(full(truth, stroke))), Tissue.EDEMA)
    assert (order.undo(after(labels, edit).tissues) == expected.tissues).all()


def test_another_methods_clustering_gives_the_pieces(case, truth):
    clustering = segment(case, "kmeans").clustering
    assert assert_corrects(case.scan, truth, clustering).clustering is clustering


def test_a_clustering_of_another_brain_mask_is_made_anew(case, assistant, truth):
    brain = case.scan.images[Modality.T1] > 0
    brain &= ~ball(truth, healthy_voxel(case), 20)
    again = assert_corrects(replace(case.scan, brain=brain), truth, assistant.clustering)
    assert again.clustering.brain.sum() < assistant.clustering.brain.sum()


def test_the_cluster_map_shows_the_default_methods_clusters(case, truth):
    clusters = cluster_map(cluster_brain(case.scan), truth.geometry)
    expected = segment(case).clustering
    in_frame = expected.grid.window(clusters, expected.grid.full_box)
    assert (in_frame[expected.brain] == expected.clustering.labels + 1).all()
    assert np.count_nonzero(clusters) == expected.brain.sum()


def test_bad_input_is_refused(assistant, truth):
    with pytest.raises(InputError, match="another grid"):
        assistant.stroke(truth.cropped(), Selection.empty(), Tissue.EDEMA)
    with pytest.raises(InputError, match="another grid"):
        cluster_map(assistant.clustering, truth.cropped().geometry)
    with pytest.raises(InputError, match="outside the scan"):
        assistant.piece(truth, (-1, 0, 0), Tissue.EDEMA)


def test_building_can_be_cancelled(case):
    progress = Progress(lambda _stage, done: done > 0.5 and progress.cancel())
    with pytest.raises(Cancelled):
        Assistant(case.scan, progress=progress)
