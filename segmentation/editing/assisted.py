"""Corrections from a click or a rough stroke."""

import logging
from collections.abc import Sequence

import numpy as np

from gliomap.core.case import Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.boxes import padded_box
from gliomap.core.geometry.volume import Array, Box, Voxel
from gliomap.core.label_map import LabelMap, in_region
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.editing.assistance.assistant_features import (
    AssistantFeatures,
    matches_scan,
)
from gliomap.segmentation.editing.assistance.cluster_piece import cluster_piece, limit_healthy_piece
from gliomap.segmentation.editing.assistance.missed_tumor import outline_tumor
from gliomap.segmentation.editing.assistance.relabel_rule import RelabelRule
from gliomap.segmentation.editing.assistance.stroke_growing import REACH_MM, StrokeGrower
from gliomap.segmentation.editing.selection import Edit, Selection, combined, paint
from gliomap.segmentation.editing.selection_grid import SelectionGrid
from gliomap.segmentation.imaging.detail_grid import downsample_2x, upsample_2x
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import components_touching, scatter
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.result import BrainClustering

logger = logging.getLogger(__name__)

Mark = tuple[Selection, Tissue]

_MISSED_MM = 8  # a stroke this far from all tumor may lie in a lesion of its own


class Assistant:
    """Corrects a scan's labels from a click or a rough stroke.

    Build it once for a scan, in a worker thread. It keeps nothing between calls, and puts no tumor
    outside the brain. An edit changes nothing where there is nothing to do.

    Parameters
    ----------
    scan
        The images.
    clustering
        That of a result. It is reused if it is of this scan and its brain; otherwise the brain is
        clustered anew.
    progress
        Hears of each stage, and can cancel the work.

    Attributes
    ----------
    clustering
        The clustering whose pieces `piece` takes.

    Raises
    ------
    InputError
        If the scan cannot be segmented.

    Examples
    --------
    >>> from dataclasses import replace
    >>> import numpy as np
    >>> from gliomap.core import Tissue
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation.editing.assisted import Assistant
    >>> case = synthetic_case(spacing=4.0)
    >>> labels = replace(case.reference, tissues=0 * case.reference.tissues)
    >>> voxel = tuple(np.argwhere(case.reference.tissues == Tissue.ENHANCING)[0])
    >>> edit = Assistant(case.scan).start_tumor(labels, voxel)
    >>> labels.tissues[edit.box] = edit.tissues
    >>> bool(labels.tissues.any())
    True
    """

    @single_threaded_blas()
    def __init__(
        self,
        scan: Scan,
        clustering: BrainClustering | None = None,
        progress: Progress | None = None,
    ) -> None:
        case_features = AssistantFeatures.of(scan, clustering, progress or Progress())
        self._case_features = case_features
        self._grid = case_features.scan.grid
        self._selection_grid = SelectionGrid(self._grid)
        given = clustering if clustering and matches_scan(clustering, case_features.scan) else None
        self.clustering = given or case_features.clustering
        self._clusters = scatter(self.clustering.clustering.labels + 1, case_features.scan.brain)
        self._asymmetry = case_features.features.asymmetry
        self._brain = self._grid.blank().view(np.bool_)
        self._grid.window(self._brain, self._grid.full_box)[...] = case_features.scan.fine_brain

    @single_threaded_blas()
    def stroke(
        self, labels: LabelMap, selection: Selection, tissue: Tissue, earlier: Sequence[Mark] = ()
    ) -> Edit:
        """Give the tissue to the stroke's voxels, and to those around that share their mistake.

        Parameters
        ----------
        labels
            The present labels, on the scan's grid. They are not changed.
        selection
            The stroke, as from `brush`.
        tissue
            What the stroke's voxels are.
        earlier
            Earlier strokes with their tissues. Their voxels keep their labels, unless this stroke
            covers them.

        Returns
        -------
        Edit
            The new labels of a box.

        Raises
        ------
        InputError
            If the labels lie on another grid than the scan.
        """
        self._check(labels)
        tissues, tissue = labels.tissues, Tissue(tissue)
        in_brain = selection.where(self._brain[selection.box])
        pinned = Selection.union(mark for mark, mark_tissue in earlier if mark_tissue != tissue)
        edits = []
        if grower := self._grower(labels, in_brain, tissue, earlier):
            tumor = self._missed_tumor_under(labels, in_brain, pinned, grower)
            logger.debug(
                "The stroke %s", "outlines a missed tumor" if tumor else "moves a boundary"
            )
            edits += [tumor] if tumor else self._grown_edits(labels, grower)
        if tissue is Tissue.BACKGROUND:
            edits.append(paint(tissues, self._outside_brain(labels, selection), tissue))
        edit = combined(tissues, [*edits, paint(tissues, in_brain, tissue)])
        edit.tissues[in_brain.within(edit.box)] = tissue
        kept = pinned.within(edit.box) & ~selection.within(edit.box)
        return Edit(edit.box, np.where(kept, tissues[edit.box], edit.tissues))

    @single_threaded_blas()
    def piece(self, labels: LabelMap, voxel: Voxel, tissue: Tissue) -> Edit:
        """Give the tissue to the connected piece of the voxel's cluster that has its label.

        Parameters
        ----------
        labels
            The present labels, on the scan's grid. They are not changed.
        voxel
            The indices of the click.
        tissue
            What the piece is.

        Returns
        -------
        Edit
            The new labels of a box.

        Raises
        ------
        InputError
            If the labels lie on another grid than the scan, or the voxel outside it.
        """
        self._check(labels, voxel)
        tissues, click, old = labels.tissues, Selection.at(voxel), labels.tissues[voxel]
        if old == tissue or not self._brain[voxel]:
            erased = self._outside_brain(labels, click) if not tissue else Selection.empty()
            return paint(tissues, erased, tissue)
        box = self._grid.full_box
        free = self._selection_grid.sampled(tissues, box) == old
        free &= self._case_features.detail_brain
        share = downsample_2x(self._selection_grid.share(click, box))
        target = share == share.max()
        piece = cluster_piece(self._clusters, downsample_2x(free) > 0, target)
        if not old:
            piece = limit_healthy_piece(piece, target, self._asymmetry)
        found = self._selection_grid.selection((upsample_2x(piece) > 0.3) & free, free, box)
        found = found.where((tissues[found.box] == old) & self._brain[found.box])
        return paint(tissues, Selection.union([found, click]), tissue)

    @single_threaded_blas()
    def start_tumor(self, labels: LabelMap, voxel: Voxel) -> Edit:
        """Outline a missed tumor, with its tissues, from a voxel in it. Labeled voxels stay.

        Parameters
        ----------
        labels
            The present labels, on the scan's grid. They are not changed.
        voxel
            The indices of the click.

        Returns
        -------
        Edit
            The new labels of a box.

        Raises
        ------
        InputError
            If the labels lie on another grid than the scan, or the voxel outside it.
        """
        self._check(labels, voxel)
        tumor = self._missed_tumor(labels, Selection.at(voxel)) if self._brain[voxel] else None
        return tumor or paint(labels.tissues, Selection.empty(), Tissue.BACKGROUND)

    def _check(self, labels: LabelMap, voxel: Voxel = (0, 0, 0)) -> None:
        geometry = self._grid.frame.geometry
        if not labels.geometry.matches(geometry):
            raise InputError("These labels lie on another grid than the scan. Resample them first.")
        if not all(0 <= i < length for i, length in zip(voxel, geometry.shape, strict=True)):
            raise InputError(f"The voxel {voxel} lies outside the scan's grid of {geometry.shape}.")

    def _grower(
        self, labels: LabelMap, stroke: Selection, tissue: Tissue, earlier: Sequence[Mark]
    ) -> StrokeGrower | None:
        """Set up the growing of a stroke; None if the labels agree with it already."""
        wrong = stroke.where(labels.tissues[stroke.box] != tissue)
        if not wrong.mask.size:
            return None
        selection_grid, box = self._selection_grid, self._selection_grid.around(wrong, REACH_MM)
        rule = RelabelRule.of(tissue, labels.tissues[wrong.box][wrong.mask])

        def covered(marks: list[Selection]) -> Array:
            share = selection_grid.share(Selection.union(marks), box)
            mask: Array = share > 0.45 * share.max()
            return mask

        return StrokeGrower(
            self._case_features,
            box,
            rule,
            selection_grid.sampled(labels.tissues, self._grid.full_box),
            stroke=covered([wrong]),
            agreeing=covered([mark for mark, mark_tissue in earlier if mark_tissue == tissue]),
            opposed=covered([mark for mark, mark_tissue in earlier if rule.editable[mark_tissue]]),
        )

    def _grown_edits(self, labels: LabelMap, grower: StrokeGrower) -> list[Edit]:
        rule, tissues = grower.rule, labels.tissues

        def painted(chosen: Array, tissue: Tissue) -> Edit:
            found = self._selection_grid.selection(chosen, grower.editable, grower.box)
            allowed = rule.editable[tissues[found.box]] & self._brain[found.box]
            return paint(tissues, found.where(allowed), tissue)

        if rule.tissue is Tissue.BACKGROUND and (lesion := grower.erased_lesion()).any():
            erased = self._selection_grid.selection(lesion, lesion, grower.box)
            return [paint(tissues, erased, rule.tissue)]
        changes = grower.changes()
        edits = [painted(changes, rule.tissue)]
        if rule.tissue is Tissue.ENHANCING and rule.inward:
            edits.insert(0, painted(grower.enclosed_content(changes), Tissue.NECROSIS))
        return edits

    def _missed_tumor_under(
        self, labels: LabelMap, stroke: Selection, pinned: Selection, grower: StrokeGrower
    ) -> Edit | None:
        """Outline a missed tumor, if it holds most of the stroke and changes no earlier one."""
        rule = grower.rule
        if not (rule.adds_tumor and rule.inward and grower.boundary_distance_mm > _MISSED_MM):
            return None
        if (tumor := self._missed_tumor(labels, stroke)) is None:
            return None
        if rule.tissue is Tissue.EDEMA:
            # A core that does not enhance is only a guess, so the stroke's tissue wins.
            guessed = (tumor.tissues == Tissue.NON_ENHANCING) & (labels.tissues[tumor.box] == 0)
            tumor.tissues[guessed] = Tissue.EDEMA
        held = np.count_nonzero(tumor.tissues[stroke.within(tumor.box)])
        contradicted = (tumor.tissues != labels.tissues[tumor.box])[pinned.within(tumor.box)].any()
        return tumor if held > np.count_nonzero(stroke.mask) / 2 and not contradicted else None

    def _missed_tumor(self, labels: LabelMap, target: Selection) -> Edit | None:
        share = downsample_2x(self._selection_grid.share(target, self._grid.full_box))
        coarse_target = share >= share.max() / 2
        if (outlined := outline_tumor(self._case_features, coarse_target)) is None:
            return None
        box, tissues = outlined
        if Region.WHOLE not in labels.regions:
            tissues[tissues == Tissue.EDEMA] = Tissue.BACKGROUND
        if Region.ENHANCING not in labels.regions:
            core = Tissue.CORE if Region.CORE in labels.regions else Tissue.EDEMA
            tissues[in_region(tissues, Region.CORE)] = core
        old = self._grid.window(labels.tissues, box)
        new = (tissues > 0) & (old == 0)
        if old[tissues > 0].any():
            new &= self._beyond_rim(new, coarse_target[box], box)
        return self._selection_grid.edit(np.where(new, tissues, old), box)

    def _beyond_rim(self, new: Array, target: Array, box: Box) -> Array:
        """Mask where a new outline is more than a rim around the old one."""
        thick = blur(self._grid.coarsen(new, box), 2, SPACING) > 0.7
        bulk = components_touching(thick, blur(target, 2, SPACING) > 0)
        around: Array = self._grid.refine(blur(bulk, 3, SPACING), box) > 0.03
        return around

    def _outside_brain(self, labels: LabelMap, marked: Selection) -> Selection:
        """Select the marked labels outside the brain, and those they touch within reach."""
        marked = marked.where(~self._brain[marked.box] & (labels.tissues[marked.box] > 0))
        if not marked.mask.size:
            return marked
        box = padded_box(marked.box, REACH_MM / labels.geometry.spacing, labels.geometry.shape)
        stray = Selection.of((labels.tissues[box] > 0) & ~self._brain[box], box)
        return stray.where(components_touching(stray.mask, marked.within(stray.box)))
