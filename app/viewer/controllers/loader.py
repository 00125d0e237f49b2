"""Reading a case, a workspace or labels, and asking the user what the files leave open."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from gliomap import core
from gliomap.app.state.case.case_link import ImagesNotFound
from gliomap.app.state.case.numbering_question import NumberingNeeded
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.display.thumbnails import thumbnails
from gliomap.app.state.jobs import Job, OnError, T
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.app.state.workspace.workspace_file import read_workspace
from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.dialogs.message_dialogs import (
    NO_DEFAULT,
    ask_action,
    ask_choices,
    message_of,
    show_error,
)
from gliomap.app.viewer.dialogs.numbering_dialog import ask_numbering
from gliomap.app.viewer.dialogs.roles_dialog import ask_roles
from gliomap.app.viewer.worker import Worker
from gliomap.core import CaseEntry, Misplaced, NotTumor, OtherExam, Progress, SchemeNeeded
from gliomap.core.errors import RolesNeeded

_WITHOUT_REFERENCE = "Open the case without its reference"
_TAKE_GRID = "Place it on the images, voxel for voxel"


@dataclass(frozen=True)
class LoadRequest:
    """What to load, with the answers that the user has given so far."""

    source: Path | CaseEntry
    roles: Mapping[str, str | Path] = field(default_factory=dict)
    scheme: str | None = None
    take_grid: bool = False
    with_reference: bool = True
    keep_roles: bool = False
    other_exam: bool = False

    @classmethod
    def again(cls, opened: OpenCase) -> "LoadRequest":
        """Make the request that opens a case as it was opened before."""
        origin = opened.case.origin
        assert origin is not None
        return cls(
            origin.path, origin.roles, origin.scheme, origin.take_grid, keep_roles=opened.keep_roles
        )

    def load(self, progress: Progress) -> OpenCase:
        """Read the case."""
        try:
            case = core.load_case(
                self.source,
                roles=self.roles,
                scheme=self.scheme,
                take_grid=self.take_grid,
                with_reference=self.with_reference,
                progress=progress,
            )
        except SchemeNeeded as error:
            raise NumberingNeeded.of(self._references(progress), error) from error
        return OpenCase.from_case(case, keep_roles=self.keep_roles)

    def _references(self, progress: Progress) -> list[Path]:
        candidates = core.list_candidates(self.source, progress, roles=self.roles)
        given = [one for one in candidates if one.key == str(self.roles.get("reference"))]
        return [one.path for one in given or candidates if given or one.role == "reference"]


def ask_how_to_read(
    parent: QWidget,
    subject: str,
    error: Exception,
    request: LoadRequest,
    again: Callable[[LoadRequest], object],
    others: Mapping[str, LoadRequest],
    on_cancel: Callable[[], object] = lambda: None,
) -> None:
    """Show why labels were not read, and try `again` in the way that the user chooses.

    `others` are further ways, by their text in the dialog.
    """
    if isinstance(error, Misplaced):
        others = {_TAKE_GRID: replace(request, take_grid=True), **others}
    answers = {text: partial(again, one) for text, one in others.items()}
    text = message_of(error)
    if isinstance(error, NumberingNeeded):

        def read_as(scheme: str) -> None:
            again(replace(request, scheme=scheme))

        schemes, values = error.schemes, error.values
        ask_numbering(parent, subject, text, schemes, values, read_as, answers, on_cancel)
    else:
        title, question = "How are the labels to be read?", ({t: t for t in answers}, NO_DEFAULT)
        ask_choices(parent, title, text, {subject: question}, lambda t: answers[t](), on_cancel)


class Loader:
    """Runs loads, each of which cancels the one before. `on_failure` hears of those that fail."""

    def __init__(
        self,
        window: QWidget,
        chooser: FileChooser,
        worker: Worker,
        on_failure: Callable[[], object] = lambda: None,
    ) -> None:
        self._window, self._chooser, self._worker = window, chooser, worker
        self._on_failure = on_failure

    def start(
        self, work: Job[T], then: Callable[[T], object], on_error: OnError | None = None
    ) -> None:
        """Run a job in place of the last one, and pass its result to `then`."""
        self._worker.cancel()
        self._worker.start(work, then, on_error or self._report)

    def case(
        self,
        request: LoadRequest,
        then: Callable[[OpenCase], object],
        prefetched: Job[OpenCase] | None = None,
    ) -> None:
        """Load a case, asking what its files leave open.

        `prefetched` is the request's own load, where that was started ahead.
        """
        self.start(prefetched or request.load, then, partial(self._ask, request, then))

    def roles(self, request: LoadRequest, then: Callable[[OpenCase], object], text: str) -> None:
        """Let the user say which image is which, then load."""

        def load(roles: Mapping[str, str | Path]) -> None:
            self.case(replace(request, roles=roles), then)

        show = partial(ask_roles, self._window, text, request.roles, load, self._on_failure)
        self.start(partial(thumbnails, request.source, request.roles), show)

    def numbering(
        self, request: LoadRequest, reference: Path, then: Callable[[OpenCase], object]
    ) -> None:
        """Let the user say what the reference's values stand for, then load."""
        self.start(lambda _: NumberingNeeded.of([reference]), partial(self._ask, request, then))

    def workspace(
        self,
        path: Path,
        use: Callable[[Workspace, Progress], T],
        then: Callable[[T], object],
        located: Path | None = None,
    ) -> None:
        """Read a workspace and `use` it in the worker, asking for its images if they have moved."""

        def work(progress: Progress) -> T:
            progress.stage("Opening the workspace", 0)
            return use(read_workspace(path, located), progress)

        def report(error: Exception) -> None:
            if not isinstance(error, ImagesNotFound):
                self._report(error)
                return
            again, title = partial(self.workspace, path, use, then), "Where are the images now?"
            answers = {
                "Locate their folder…": partial(self._chooser.existing_folder, title, again),
                "Locate a file…": partial(self._chooser.existing_file, title, again),
            }
            ask_action(self._window, "Cannot open", str(error), answers, self._on_failure)

        self.start(work, then, report)

    def _ask(
        self, request: LoadRequest, then: Callable[[OpenCase], object], error: Exception
    ) -> None:
        if isinstance(error, RolesNeeded):
            self.roles(request, then, str(error))
        elif isinstance(error, NumberingNeeded | Misplaced | OtherExam | NotTumor):
            others = {_WITHOUT_REFERENCE: replace(request, with_reference=False)}
            again = partial(self.case, then=then)
            ask_how_to_read(
                self._window, "Reference", error, request, again, others, self._on_failure
            )
        else:
            self._report(error)

    def _report(self, error: Exception) -> None:
        self._on_failure()
        show_error(self._window, "Cannot open", error)
