"""The worklist's rows: which cases it shows, in which order, and in which words."""

import math
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from gliomap.app.state.case.case_decision import ReadingStatus
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.models.worklist_model import ListFilter, ListOrder, ListQuery, WorklistModel
from gliomap.core.tissues import Region

_VOLUME_LIMIT = re.compile(r"([<>])(\d+(?:\.\d+)?)")
_REGION_OF = {order: Region[order.name] for order in ListOrder if order.name in Region.__members__}
_STATUS_RANK = {status: rank for rank, status in enumerate(ReadingStatus)}


def arrange(worklist: WorklistModel, query: ListQuery | None = None) -> None:
    """Filter and sort the rows as the cases are now, by a new query or by the last."""
    with worklist.transaction():
        worklist.query = query or worklist.query
        worklist.rows = arranged_rows(worklist)


def arranged_rows(worklist: WorklistModel) -> tuple[int, ...]:
    """Return the rows that `arrange` would give. Ties stay in the order of the names."""
    query = worklist.query
    rows = [index for index in range(len(worklist.entries)) if _passes(worklist, index)]
    for word in query.search.casefold().split():
        rows = [index for index in rows if _matches(worklist, index, word)]
    keys = dict(zip(rows, map(_sort_key(worklist), rows), strict=True))
    known = sorted(
        (i for i in rows if keys[i] is not None), key=keys.__getitem__, reverse=query.reverse
    )
    return (*known, *(index for index in rows if keys[index] is None))


def next_row(worklist: WorklistModel, after: int | None, step: int) -> int | None:
    """Return the case below (1) or above (-1) another, or the first if that is not shown."""
    rows = worklist.rows
    place = rows.index(after) + step if after in rows else 0
    return rows[place] if 0 <= place < len(rows) else None


def next_to_read(worklist: WorklistModel, after: int | None) -> int | None:
    """Return the next unread case, going round the list."""
    rows = worklist.rows
    place = rows.index(after) + 1 if after in rows else 0
    others = (index for index in (*rows[place:], *rows[:place]) if index != after)
    return next(filter(worklist.is_unread, others), None)


def case_label(worklist: WorklistModel, index: int, *, anonymous: bool) -> str:
    """Name a case on the screen: by its patient or its folder, or if `anonymous` by its place."""
    if anonymous:
        return f"Case {index + 1}"
    return worklist.patients.get(index) or worklist.entries[index].id


def open_case_label(state: ViewerState) -> str:
    """Name the open case on the screen."""
    opened, index = state.current.opened, state.worklist.index
    if opened is None:
        return "No case open"
    if not state.timeline.anonymous:
        return opened.case.id
    return "Name hidden" if index is None else case_label(state.worklist, index, anonymous=True)


def shows_another_outline(state: ViewerState) -> bool:
    """Tell whether the open case is accepted, and the shown outline has other volumes than that."""
    index, layer = state.worklist.index, state.segmentations.shown
    if index is None or not (decision := state.worklist.decision(index)).status.has_labels:
        return False
    if not (layer and layer.analysis and decision.figures):
        return False
    shown = layer.analysis.measurements.regions_ml
    return any(
        not math.isclose(ml or 0, shown.get(region) or 0)
        for region, ml in decision.figures.volumes_ml.items()
    )


def check_reasons(worklist: WorklistModel, index: int) -> tuple[str, ...]:
    """Return why a case is flagged."""
    if worklist.entries[index].problem:
        return ("its files cannot be read",)
    return figures.check_reasons if (figures := worklist.figures(index)) else ()


def volume_ml(worklist: WorklistModel, index: int) -> float | None:
    """Return the volume that the list shows: that of the region it is sorted by, or the whole."""
    figures = worklist.figures(index)
    return figures.volumes_ml.get(shown_region(worklist)) if figures else None


def shown_region(worklist: WorklistModel) -> Region:
    """Return the region whose volumes the list shows."""
    return _REGION_OF.get(worklist.query.order, Region.WHOLE)


def describe_listed(worklist: WorklistModel, index: int, *, anonymous: bool) -> list[str]:
    """List all that is known of a case."""
    decision, figures, entry = (
        worklist.decision(index),
        worklist.figures(index),
        worklist.entries[index],
    )
    lines = [case_label(worklist, index, anonymous=anonymous)]
    if not anonymous and lines[0] != entry.id:
        lines.append(f"Folder: {entry.id}")
    if worklist.names and worklist.names[index] != entry.id:
        lines.append(f"Filed as {worklist.names[index]}")
    lines.append(describe_status(worklist, index))
    known = {r: ml for r, ml in figures.volumes_ml.items() if ml is not None} if figures else {}
    if known:
        lines.append(
            ", ".join(f"{region.capitalize()} {ml:.1f} mL" for region, ml in known.items())
        )
    lines += [f"Check: {why}" for why in check_reasons(worklist, index)]
    return lines + [f"Note: {decision.note}"] * bool(decision.note)


def describe_status(worklist: WorklistModel, index: int) -> str:
    """Give a case's status, with the time of the decision."""
    decision = worklist.decision(index)
    when = "" if worklist.is_unread(index) else f" on {decision.time[:16].replace('T', ' at ')}"
    return decision.status.capitalize() + when


def describe_progress(worklist: WorklistModel) -> str:
    """Say how many cases have been read."""
    counts = Counter(decision.status for decision in worklist.decisions.values())
    read, total = counts.total() - counts[ReadingStatus.UNREAD], len(worklist.entries)
    return f"{read:,} of {total:,} read"


def _passes(worklist: WorklistModel, index: int) -> bool:
    match only := worklist.query.only:
        case ListFilter.ALL:
            return True
        case ListFilter.FLAGGED:
            return bool(check_reasons(worklist, index))
        case ListFilter.NOTED:
            return bool(worklist.note(index))
    return worklist.decision(index).status.name == only.name


def _matches(worklist: WorklistModel, index: int, word: str) -> bool:
    if limit := _VOLUME_LIMIT.fullmatch(word):
        ml = volume_ml(worklist, index)
        return ml is not None and (
            ml > float(limit[2]) if limit[1] == ">" else ml < float(limit[2])
        )
    texts = (
        worklist.entries[index].id,
        worklist.patients.get(index, ""),
        worklist.names[index] if worklist.names else "",
        worklist.note(index),
    )
    return word in "\n".join(texts).casefold()


def _sort_key(worklist: WorklistModel) -> Callable[[int], Any]:
    """Return what gives each case's key. Cases whose key is None come last in either direction."""
    match worklist.query.order:
        case ListOrder.FLAG:
            return lambda index: not check_reasons(worklist, index)
        case ListOrder.NAME:
            return lambda index: (worklist.patients.get(index, "").casefold(), index)
        case ListOrder.STATUS:
            return lambda index: _STATUS_RANK[worklist.decision(index).status]
        case ListOrder.NOTE:
            return lambda index: worklist.note(index).casefold() or None
    return lambda index: None if (ml := volume_ml(worklist, index)) is None else -ml
