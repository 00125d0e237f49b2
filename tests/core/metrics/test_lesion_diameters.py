"""What counts as solid and measurable, on shapes that are worked out on paper."""

from dataclasses import replace
from math import sqrt

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from gliomap.core import Geometry, LabelMap, Modality, Region, Scan, Tissue
from gliomap.core.geometry.volume import Volume
from gliomap.core.metrics.diameters import Diameters, Exclusion, Line
from gliomap.core.metrics.lesion_diameters import measure_lesions
from gliomap.core.metrics.measurements import measure, measure_in_scan
from gliomap.core.metrics.response.terms import LesionKind

# Spacings with tilts in degrees.
GRIDS = [((1, 1, 1), 0), ((1, 1, 1), 25), ((0.8, 0.8, 3), 10), ((0.8, 0.8, 5), 0)]
grids = pytest.mark.parametrize(("spacing", "tilt"), GRIDS)


def drawn(*parts, spacing=(1, 1, 1), tilt=0):
    """Labels from pairs of a tissue and a function of points (..., 3), each over those before."""
    shape = tuple(round(56 / step) for step in spacing)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("x", tilt, degrees=True).as_matrix() * spacing
    affine[:3, 3] = affine[:3, :3] @ ((0.5, 0.5, 0.2) - np.array(shape) // 2)
    points = np.moveaxis(np.indices(shape), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
    tissues = np.zeros(shape, np.uint8)
    for tissue, inside in parts:
        tissues[inside(points)] = tissue
    return LabelMap(tissues, Geometry(shape, affine), frozenset(list(Region)))


def ball(size, center=(0, 0, 0), tissue=Tissue.ENHANCING):
    return tissue, lambda at: np.linalg.norm((at - center) / size, axis=-1) <= 0.5


def disc(size, height, tissue=Tissue.ENHANCING):
    def inside(at):
        return (np.hypot(at[..., 0], at[..., 1]) <= size / 2) & (abs(at[..., 2] - 1) < height / 2)

    return tissue, inside


def shell(wall, size=44, tissue=Tissue.NECROSIS):
    return ball(size), ball(size - 2 * wall, tissue=tissue)


def lesion_of(*parts, **grid):
    return measure(drawn(*parts, **grid)).lesions[0]


def lengths(found):
    return [line.length_mm for line in found.lines]


@grids
def test_a_solid_sphere_is_measurable_from_10_mm(spacing, tilt):
    lesion = lesion_of(ball(14), spacing=spacing, tilt=tilt)
    assert lengths(lesion.diameters) == pytest.approx([14, 14], abs=1)
    assert lesion.diameters.measurable
    assert lesion.listed_diameters == (lesion.diameters,)
    assert not lesion_of(ball(8.5), spacing=spacing, tilt=tilt).diameters.measurable


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.5, 5), (2, 2, 2)])
def test_a_box_of_10_mm_is_measurable_even_in_a_cavity(spacing):
    box = Tissue.ENHANCING, lambda at: ((at >= 0) & (at < 10)).all(axis=-1)
    assert lesion_of(ball(40, tissue=Tissue.CAVITY), box, spacing=spacing).diameters.measurable


@grids
@pytest.mark.parametrize(
    ("wall", "inside"), [(2, Tissue.CAVITY), (3, Tissue.BACKGROUND), (4, Tissue.NECROSIS)]
)
def test_a_thin_shell_is_a_ring_and_not_measurable(wall, inside, spacing, tilt):
    found = measure(drawn(*shell(wall, tissue=inside), spacing=spacing, tilt=tilt))
    lesion = found.lesions[0]
    assert found.product_sum_mm2 == found.flair_product_sum_mm2 == 0
    assert lesion.diameters.exclusion is Exclusion.THIN_WALL
    assert lesion.diameters.short.length_mm < wall + 2  # cut across, not at its cap
    assert lengths(lesion.outer_diameters) == pytest.approx([44, 44], abs=1.2)
    assert lesion.listed_diameters == (lesion.outer_diameters,)
    assert not lesion.outer_diameters.measurable


@grids
def test_a_thick_shell_is_solid_where_its_wall_is_cut_widest(spacing, tilt):
    lesion = lesion_of(*shell(9), spacing=spacing, tilt=tilt)
    assert lesion.diameters.measurable
    assert lengths(lesion.diameters) == pytest.approx([2 * sqrt(22**2 - 13**2)] * 2, abs=3.5)
    assert lengths(lesion.outer_diameters) == pytest.approx([44, 44], abs=1.2)


def test_a_lesion_that_is_measured_across_its_necrosis_is_no_ring():
    lesion = lesion_of(disc(24, 12), disc(9, 12, Tissue.NECROSIS))
    assert lengths(lesion.diameters) == pytest.approx([24, 24], abs=1.2)
    assert lesion.outer_diameters is None


@grids
@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 0.6, 0.8), (0, 0, -1)])
def test_a_nodule_on_a_thin_wall_is_measured_alone(direction, spacing, tilt):
    def with_nodule(size):
        nodule = ball(size, np.multiply(direction, 22 - size / 2))
        return lesion_of(*shell(2.5), nodule, spacing=spacing, tilt=tilt)

    lesion = with_nodule(14)
    assert lesion.listed_diameters == (lesion.diameters, lesion.outer_diameters)
    assert lesion.diameters.measurable
    assert sqrt(lesion.diameters.product_mm2) == pytest.approx(14, abs=3)
    assert not with_nodule(7).diameters.measurable


@pytest.mark.parametrize("lined", [Tissue.CAVITY, Tissue.BACKGROUND])
@pytest.mark.parametrize(("axis", "start"), [(2, 0), (2, 14), (0, 0)])
def test_the_lining_of_a_cavity_is_not_measurable(axis, start, lined):
    cut = Tissue.BACKGROUND, lambda at: at[..., axis] < start
    assert not lesion_of(ball(44), cut, ball(38, tissue=lined)).diameters.measurable


def test_a_flat_disc_is_a_wall_only_if_it_lines_something():
    assert lesion_of(disc(24, 3)).diameters.measurable
    cavity = Tissue.CAVITY, lambda at: (at[..., 2] > 1) & (np.linalg.norm(at, axis=-1) < 20)
    assert lesion_of(cavity, disc(24, 3)).diameters.exclusion is Exclusion.THIN_WALL


@pytest.mark.parametrize("tissue", [Tissue.ENHANCING, Tissue.EDEMA])
def test_a_lesion_must_show_in_two_slices(tissue):
    def found(height, spacing, acquired=0):
        labels = drawn(disc(24, height, tissue), spacing=spacing)
        return measure(labels, acquired_thickness_mm=acquired).lesions[0].listed_diameters[0]

    assert found(5, (1, 1, 5)).exclusion is Exclusion.ONE_SLICE
    assert found(12, (1, 1, 5)).measurable
    assert found(5, (1, 1, 1), acquired=5).exclusion is Exclusion.ONE_SLICE
    assert found(10, (1, 1, 1), acquired=5).measurable


def test_a_lesion_without_solid_enhancement_is_measured_in_flair():
    labels = drawn(ball((36, 13, 30), tissue=Tissue.EDEMA), ball(4))
    found = measure(labels)
    lesion = found.lesions[0]
    assert lengths(lesion.flair_diameters) == pytest.approx([36, 13], abs=1.3)
    assert lesion.listed_diameters == (lesion.flair_diameters, lesion.diameters)
    assert found.flair_product_sum_mm2 == lesion.flair_diameters.product_mm2
    assert found.product_sum_mm2 == 0

    thick = Volume(labels.tissues, Geometry(labels.geometry.shape, np.diag([1, 1, 8.0, 1])))
    images = dict.fromkeys((Modality.T1C, Modality.FLAIR), labels.tissues)
    for name, measurable in ((Modality.T1C, True), (Modality.FLAIR, False)):
        scan = Scan(images, labels.geometry, originals={name: thick})
        assert measure_in_scan(labels, scan).lesions[0].flair_diameters.measurable is measurable


def test_edema_around_measurable_enhancement_is_not():
    assert lesion_of(ball(40, tissue=Tissue.EDEMA), ball(14)).flair_diameters is None


@pytest.mark.parametrize("seed", range(4))
def test_a_ragged_outline_with_pinholes_and_islands_keeps_its_product(seed):
    rng = np.random.default_rng(seed)
    islands = [ball(6, rng.uniform(-6, 6, 3) * (2, 1, 0.3), Tissue.NECROSIS) for _ in range(3)]
    labels = drawn(ball((42, 28, 30)), *islands, tilt=rng.uniform(5, 10))
    shaken = np.indices(labels.geometry.shape) + rng.normal(0, 0.5, (3, *labels.geometry.shape))
    tissues = ndimage.map_coordinates(labels.tissues, shaken, order=0)
    tissues[rng.random(tissues.shape) < 0.03] = 0
    found = measure(replace(labels, tissues=tissues))
    assert found.product_sum_mm2 == pytest.approx(
        measure(drawn(ball((42, 28, 30)))).product_sum_mm2, rel=0.12
    )


def test_a_callers_grouping_with_placed_diameters_and_a_chosen_slice():
    labels = drawn(ball(20, (-14, 0, 0)), ball(12, (14, 0, 0)))
    voxels = np.array(np.nonzero(labels.tissues))
    numbers = np.where(voxels[0] < 28, 5, 2)

    def solid(*placed, **options):
        found = measure_lesions(labels, voxels, numbers, LesionKind.ENHANCING, 0, placed, **options)
        return {number: one.solid for number, one in found.items()}

    automatic = solid()
    assert {n: round(one.long.length_mm / 2) for n, one in automatic.items()} == {5: 10, 2: 6}
    placed = Diameters(Line((9, 0, 0), (19, 0, 0)), Line((14, -4, 0), (14, 4, 0)), 1)
    assert solid(placed) == automatic | {2: placed}
    assert solid(replace(placed, kind=LesionKind.NON_ENHANCING)) == automatic
    assert measure(labels).with_diameters([placed]).lesions[1].diameters == placed
    (high,) = solid(through=(0, 0, 7.2)).values()
    assert high.long.start[2] == pytest.approx(7.2)
    assert lengths(high) == pytest.approx([2 * sqrt(10**2 - 7.2**2)] * 2, abs=1)


def test_placed_diameters_go_to_the_lesion_they_cross_not_to_one_around_it():
    found = measure(drawn(*shell(3, tissue=Tissue.BACKGROUND), ball(12)))
    placed = Diameters(Line((-5, 0, 0), (5, 0, 0)), Line((0, -5, 0), (0, 5, 0)), 1)
    ring, inner = found.with_diameters([placed]).lesions
    assert (ring, inner.diameters) == (found.lesions[0], placed)
    astray = Diameters(Line((90, 0, 0), (99, 0, 0)), Line((95, -5, 0), (95, 5, 0)), 1)
    assert found.with_diameters([astray]) == found
