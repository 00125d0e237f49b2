"""The exam that is open, and the user's corrections to its preparation."""

from gliomap.app.state.case.layer import Layer
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.events import ChangeNotifier, ChangeSignal, EventedModel, Field


class CurrentExamModel(EventedModel):
    """The open exam.

    Attributes
    ----------
    opened
        Its images. It is also replaced when the same exam has been registered, and when
        another of the timeline's exams is opened.
    brain
        The brain mask of an exam with its skull on, which the user may correct.
    after_surgery
        Whether the exam is from after surgery, or None to leave that to the images.
    manual_moves
        How often a sequence was moved by hand.
    image_notes, image_faults
        What the check of its images has put right, and what it found wrong with them.
    preparation_faults
        What the check found wrong with the alignment and the brain mask.
    roles_in_doubt
        Whether the check has changed a role or refused the images, so that the user may insist.
    switched
        Emitted when another case, or none, has been opened, after all the fields' signals.
        Changing date does not emit it.
    """

    opened = Field[OpenCase | None](None)
    brain = Field[Layer | None](None)
    after_surgery = Field[bool | None](None)
    manual_moves = Field(0)
    roles_in_doubt = Field(False)
    image_notes = Field[tuple[str, ...]](())
    image_faults = Field[tuple[str, ...]](())
    preparation_faults = Field[tuple[str, ...]](())

    opened_changed = opened.signal()
    brain_changed = brain.signal()
    after_surgery_changed = after_surgery.signal()

    def __init__(self, notifier: ChangeNotifier) -> None:
        super().__init__(notifier)
        self.switched = ChangeSignal()

    @property
    def reference(self) -> Layer | None:
        """The reference labels, if the exam has any."""
        return self.opened.reference if self.opened else None
