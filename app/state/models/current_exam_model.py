"""The exam that is open, and the user's corrections to its preparation."""

from gliomap import segmentation
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.events import ChangeNotifier, ChangeSignal, EventedModel, Field
from gliomap.app.state.jobs import Job
from gliomap.core.case import Case
from gliomap.core.progress import Progress


class CurrentExamModel(EventedModel):
    """The open exam.

    Attributes
    ----------
    opened
        Its images. It is also replaced when the same exam has been registered.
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

    @property
    def image_reasons(self) -> tuple[str, ...]:
        """Why to check the images. A corrected brain mask is judged anew only by the next run."""
        is_corrected = self.brain is not None and self.brain.history.position
        return self.image_faults + (() if is_corrected else self.preparation_faults)

    def working_case(self, *, to_segment: bool = True) -> Job[Case]:
        """Make a job that gives the case as methods get it: prepared, and as corrected so far.

        What is done in the window afterward does not change the job's result. Unless it is
        `to_segment`, a case that cannot be prepared is given as it is shown.
        """
        assert self.opened is not None
        prepared = self.opened.prepared if to_segment else self.opened.prepared_if_possible
        mask = self.brain.snapshot() if self.brain and self.brain.edited else None
        after_surgery = self.after_surgery

        def job(progress: Progress) -> Case:
            case = prepared(progress).with_after_surgery(after_surgery)
            return segmentation.with_brain(case, mask.tissues != 0) if mask else case

        return job
