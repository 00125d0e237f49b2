from pathlib import Path

import pytest

from gliomap.app.state.case.case_decision import CaseDecision, OutlineFigures, ReadingStatus
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.models.worklist_model import ListFilter, ListOrder, ListQuery
from gliomap.app.state.worklist.list_rows import arrange, next_to_read
from gliomap.core import CaseEntry, Region


@pytest.fixture
def worklist():
    def figures(whole, core, *reasons):
        return OutlineFigures({Region.WHOLE: whole, Region.CORE: core}, reasons)

    model = ViewerState().worklist
    model.set_entries(tuple(CaseEntry(name, Path(name), ()) for name in "abcde"))
    model.batch_figures = {0: figures(10, 9), 1: figures(1, 1), 2: figures(60, 2, "vague")}
    model.computed = {4: figures(0, None, "nothing found")}
    model.decisions = {
        0: CaseDecision(ReadingStatus.REJECTED, note="Motion"),
        1: CaseDecision(ReadingStatus.CORRECTED, figures(30, 20), work="w"),
    }
    model.drafts = {3: "ask"}
    return model


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (ListQuery(), "ceabd"),
        (ListQuery(ListOrder.NAME, reverse=True), "edcba"),
        (ListQuery(ListOrder.STATUS), "cdeba"),
        (ListQuery(ListOrder.WHOLE), "cbaed"),
        (ListQuery(ListOrder.WHOLE, reverse=True), "eabcd"),
        (ListQuery(ListOrder.CORE), "bacde"),
        (ListQuery(ListOrder.NOTE), "dabce"),
        (ListQuery(only=ListFilter.UNREAD), "ced"),
        (ListQuery(only=ListFilter.FLAGGED), "ce"),
        (ListQuery(only=ListFilter.CORRECTED), "b"),
        (ListQuery(only=ListFilter.NOTED), "ad"),
        (ListQuery(search="MOTION"), "a"),
        (ListQuery(search=">5 <59.5"), "ab"),
    ],
)
def test_rows_are_filtered_and_sorted(worklist, query, expected):
    arrange(worklist, query)
    assert "".join("abcde"[index] for index in worklist.rows) == expected


def test_the_next_to_read_is_unread_and_goes_round(worklist):
    arrange(worklist)
    assert [next_to_read(worklist, after) for after in (None, 2, 4, 3)] == [2, 4, 3, 2]
