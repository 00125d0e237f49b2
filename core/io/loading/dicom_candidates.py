"""The series of a DICOM study, with the roles that their tags propose."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.io.discovery.entries import DicomStudy
from gliomap.core.io.formats.dicom.header_cache import HeaderCache
from gliomap.core.io.formats.dicom.headers import digest
from gliomap.core.io.formats.dicom.kinds import DicomKind
from gliomap.core.io.formats.dicom.series import (
    Stack,
    group_by_position,
    slice_positions,
    split_into_stacks,
)
from gliomap.core.io.formats.dicom.slices import DicomFrame
from gliomap.core.io.formats.dicom.stacking import common_folder, open_stack
from gliomap.core.io.formats.stamp import is_own_output
from gliomap.core.io.formats.suffixes import is_dicom
from gliomap.core.io.loading.candidate import Candidate
from gliomap.core.io.roles.series_tags import is_described, is_unnamed, propose_role
from gliomap.core.progress import Progress

logger = logging.getLogger(__name__)

_PLANES = ("sagittal", "coronal", "axial")
_MIN_SLICES = 8  # a scout has fewer
_MIN_COVERAGE = 80  # millimeters along the normal that count as the whole head
_MAX_THIN_SPACING = 2.0  # millimeters between slices that still count as thin
_MAX_STACKS_LISTED = 8  # of a diffusion or perfusion series, which has hundreds


@dataclass(frozen=True)
class StudyContents:
    """A study's image series, its DICOM-SEG and RTSTRUCT files, and notes on the files left out."""

    series: list[Candidate]
    segmentations: list[Path]
    structure_sets: list[Path]
    notes: list[str]


def read_study(
    study: DicomStudy, chosen: Path | None, headers: HeaderCache, progress: Progress
) -> StudyContents:
    """Read a study's headers, and propose a role for each series.

    The series with the file `chosen` wins over others of its role.
    """
    frames, labels, notes = read_study_headers(study, headers, progress)
    stacks: dict[Candidate, Stack] = {}
    seen: Counter[object] = Counter()
    for series in split_into_stacks(frames):
        for at, stack in enumerate(series[:_MAX_STACKS_LISTED], 1):
            candidate = make_candidate(stack, at if len(series) > 1 else 0, seen, progress)
            # Many passes are a dynamic study, whatever they are weighted by.
            is_dynamic = len(series) > _MAX_STACKS_LISTED
            stacks[replace(candidate, role=None, is_unnamed=False) if is_dynamic else candidate] = (
                stack
            )
    candidates = _keep_best_roles(stacks, chosen)
    logger.info(
        "The study's %d files hold %d image volumes and %d label files",
        len(study.files),
        len(candidates),
        sum(map(len, labels.values())),
    )
    for proposed, kept in zip(stacks, candidates, strict=True):
        logger.debug("%s: proposed as %s, kept as %s", kept.key, proposed.role, kept.role)
    return StudyContents(
        candidates, labels[DicomKind.SEGMENTATION], labels[DicomKind.STRUCTURE_SET], notes
    )


def read_study_headers(
    study: DicomStudy, headers: HeaderCache, progress: Progress
) -> tuple[list[DicomFrame], dict[DicomKind, list[Path]], list[str]]:
    """Return a study's frames, its files of labels, and notes on the files left out."""
    frames: list[DicomFrame] = []
    labels: dict[DicomKind, list[Path]] = {DicomKind.SEGMENTATION: [], DicomKind.STRUCTURE_SET: []}
    foreign = broken = 0
    skipped: Counter[DicomKind] = Counter()
    for at, file in enumerate(study.files):
        if at % 50 == 0:
            progress.stage("Reading the DICOM headers", 0.3 * at / len(study.files))
        if (contents := headers.contents(file)) is None:
            broken += is_dicom(file)
        elif contents.kind not in (None, DicomKind.IMAGE, *labels):
            skipped[contents.kind or DicomKind.OTHER] += 1
        elif contents.identity is None:
            broken += 1
        elif contents.identity.study != study.digest:
            foreign += 1
        elif contents.identity.series is None:
            of_kind = labels.get(contents.kind or DicomKind.OTHER, labels[DicomKind.SEGMENTATION])
            of_kind += [] if is_own_output(file) else [file]
        else:
            frames += contents.frames
            broken += not contents.frames
    left_out = {"are damaged": broken, "belong to another study": foreign}
    notes = [f"{n} of the DICOM files {why} and were left out." for why, n in left_out.items() if n]
    for kind, count in skipped.items():
        logger.info("Files skipped, each of them %s: %d", kind.value, count)
    return frames, labels, notes


def make_candidate(stack: Stack, part: int, seen: Counter[object], progress: Progress) -> Candidate:
    """Name a stack. `part` numbers it within its series from 1, or is 0 for the only one."""
    first = stack[0]
    scan, identity = first.acquisition, first.identity
    stated = (identity.series or ("",))[0]
    # A longer number may be a date.
    number = stated if stated.isdecimal() and len(stated) <= 5 else "0"
    name = f"{number}.{part}" if part else number
    count = max(len(group_by_position(stack)), first.count if len(stack) == 1 else 0)
    # Workspaces store keys: what goes into one must not change. Without UIDs, the position tells
    # studies apart, and `seen` the series that agree in that too.
    position = [f"{value:.2f}" for value in first.affine[:3, 3]]
    key_parts = name, identity.study_uid, identity.series_uid, *position
    seen[key_parts] += 1
    key_digest = digest(*key_parts, seen[key_parts])
    facts = [
        first.description,
        _plane_name(first) if first.has_position else "",
        f"{first.size[0]} x {first.size[1]} x {count}",
        f"TE {scan.echo:g} ms" if scan.echo else "",
        "derived" if scan.is_derived else "",
    ]
    return Candidate(
        f"series-{name.replace('.', '-')}-{key_digest[:6]}",
        f"Series {name}: {', '.join(filter(None, facts))}",
        propose_role(scan) if count >= _MIN_SLICES else None,
        common_folder(stack),
        cache(partial(open_stack, stack, f"Series {name}", progress)),
        dicom_files=tuple(dict.fromkeys(frame.file for frame in stack)),
        description=scan.description,
        is_unnamed=count >= _MIN_SLICES and is_unnamed(scan),
    )


def _plane_name(frame: DicomFrame) -> str:
    return _PLANES[int(np.abs(frame.affine[:3, 2]).argmax())]


def _keep_best_roles(stacks: dict[Candidate, Stack], chosen: Path | None) -> list[Candidate]:
    """Leave each role only to its best series; to all that tie, so that the user is asked."""
    kept: set[Candidate] = set()
    has_t1c = any(candidate.role is Modality.T1C for candidate in stacks)
    for role in Modality:
        competing = [candidate for candidate in stacks if candidate.role is role]
        ranks = [(chosen in each.dicom_files, *_quality_rank(stacks[each])) for each in competing]
        # Of two T1 series in an exam without T1c, one may well be enhanced and not say so.
        decisive = 2 if role is Modality.T1 and not has_t1c else None
        best = max(ranks, default=())[:decisive]
        kept |= {
            each for each, rank in zip(competing, ranks, strict=True) if rank[:decisive] == best
        }
    return [
        candidate if candidate in kept else replace(candidate, role=None) for candidate in stacks
    ]


def _quality_rank(stack: Sequence[DicomFrame]) -> tuple[bool, ...]:
    """Rank a series: by these in turn: not derived, whole head, described, thin, axial."""
    along = slice_positions(stack)
    coverage = float(np.ptp(along))
    return (
        not stack[0].acquisition.is_derived,
        coverage >= _MIN_COVERAGE,
        is_described(stack[0].acquisition),
        coverage / max(len(stack) - 1, 1) <= _MAX_THIN_SPACING,
        _plane_name(stack[0]) == "axial",
    )
