"""The open exam's proposed category with its reasons, for the reader to confirm or change."""

from dataclasses import replace

from gliomap.app.reports.follow_up.follow_up_record import doubts_of
from gliomap.app.reports.follow_up.follow_up_tables import (
    CATEGORY_NAMES,
    proposal_lines,
    response_heading,
)
from gliomap.app.state.display.follow_up_rows import target_table
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.tabs.follow_up.follow_up_page import FollowUpPage
from gliomap.app.viewer.widgets.controls import (
    ChoiceBox,
    Paragraphs,
    button,
    column,
    row,
    widget_of,
)
from gliomap.app.viewer.widgets.table_widget import TableWidget
from gliomap.core.metrics.response.terms import Category

_CHOICES = {None: "Not confirmed"} | {one: f"{one}, {name}" for one, name in CATEGORY_NAMES.items()}
_NO_DIAGNOSIS = "This is what the measurements imply, and no diagnosis. Check the outlines."
_BASELINE = "This exam is the baseline, with which the later ones are compared."
_BEFORE_BASELINE = "This exam is from before the baseline, so it has no category."


class ResponsePage(FollowUpPage):
    """The category by products and by volume, with rules, numbers and doubts."""

    def __init__(self, state: ViewerState) -> None:
        super().__init__(state)
        self._heading, self._changed = Paragraphs("strong"), Paragraphs("warning")
        self._rules, self._doubts = Paragraphs(), Paragraphs("warning")
        self._note = Paragraphs("muted")
        self.numbers = TableWidget("Targets")
        self._choice = ChoiceBox("Reader's category", self._choose).shrinkable()
        self._confirm = button("Confirm", self._confirm_proposal, "primary")
        self._decision = widget_of(row(self._choice, self._confirm))
        texts = self._changed, self._rules, self._doubts, self.numbers, self._note
        self.setLayout(column(self._heading, self._decision, *texts))

    def refresh(self) -> None:
        """Show the open exam's response, or why it has none."""
        follow_up, exam = self._timeline.follow_up, self._followed
        if follow_up is None or exam is None:
            return
        response = exam.response
        self._heading.show_lines([response_heading(response)] if response else [])
        self._rules.show_lines(proposal_lines(response) if response else [])
        self.numbers.show_rows(target_table(response) if response else [])
        self._doubts.show_lines(doubts_of(exam))
        self._decision.setVisible(response is not None)
        if response is None:
            is_baseline = exam is follow_up.exams[follow_up.baseline]
            self._note.show_lines([_BASELINE if is_baseline else _BEFORE_BASELINE])
            self._changed.show_lines([])
            return
        proposed, then = response.proposed.category, exam.superseded_proposal
        text = f"When you chose {response.category}, the proposal was {then}. Now it is {proposed}."
        self._changed.show_lines([text] if then else [])
        self._note.show_lines([_NO_DIAGNOSIS])
        self._choice.set_options(_CHOICES, self._timeline.open_exam.visit.confirmed)
        self._confirm.setText(f"Keep {response.category}" if then else f"Confirm {proposed}")
        self._confirm.setVisible(bool(then) or response.confirmed is None)

    def _confirm_proposal(self) -> None:
        if (exam := self._followed) and exam.response:
            self._choose(exam.response.category)

    def _choose(self, category: Category | None) -> None:
        if (exam := self._followed) and exam.response:
            key, proposed = exam.exam.key, category and exam.response.proposed.category
            visit = self._timeline.exam(key).visit
            visit = replace(visit, confirmed=category, proposed_when_confirmed=proposed)
            self._timeline.set_visit(key, visit)
