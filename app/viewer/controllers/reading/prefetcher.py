"""Reading and outlining the list's next case while the reader looks at this one."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from gliomap.app.state.case.case_decision import OutlineFigures
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.worklist.first_outline import FirstOutline, figures_of
from gliomap.app.state.worklist.listed_opening import ListedOpening, OpeningPlan
from gliomap.app.viewer.controllers.loader import LoadRequest
from gliomap.app.viewer.controllers.reading.auto_outliner import AutoOutliner
from gliomap.app.viewer.controllers.reading.list_folders import ListFolders
from gliomap.app.viewer.worker import WorkerSet
from gliomap.core import InputError

_NOT_OUTLINED = OutlineFigures(check_reasons=("it could not be outlined ahead",))


class Prefetcher(QObject):
    """Keeps one case ready: the one that `expected` gives, if any. So memory is bounded.

    Its job pauses while any of the reader's own are running, unless the reader waits for it.
    """

    def __init__(
        self,
        parent: QObject,
        state: ViewerState,
        folders: ListFolders,
        outliner: AutoOutliner,
        workers: WorkerSet,
        expected: Callable[[], int | None],
    ) -> None:
        super().__init__(parent)
        self._worklist, self._folders, self._outliner = state.worklist, folders, outliner
        self._workers, self._expected = workers, expected
        self._ready: ListedOpening | None = None
        # Not at once, since the signals also come in the middle of a change of case.
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._update)
        for signal in (state.worklist.changed, state.current.switched):
            signal.connect(self._schedule)
        for worker in (workers.loading, workers.automatic):
            worker.busy_changed.connect(self._schedule)

    def take(self, index: int) -> ListedOpening:
        """Return the opening of a case, which is the one under way if that still holds."""
        opening, self._ready, plan = self._ready, None, self._plan(index)
        if opening is None or opening.plan != plan:
            self._workers.prefetching.cancel()
            opening = ListedOpening(plan, LoadRequest(plan.entry).load)
        opening.is_wanted = True
        return opening

    def _plan(self, index: int) -> OpeningPlan:
        sources = self._outliner.sources(self._worklist.batch_labels.get(index))
        return OpeningPlan(self._worklist.entries[index], self._folders.work_path(index), sources)

    def _schedule(self) -> None:
        self._timer.start()

    def _update(self) -> None:
        workers, entries = self._workers, self._worklist.entries
        if workers.loading.busy or workers.automatic.busy:  # they may be waiting for this worker
            return
        index = self._expected()
        plan = None if index is None else self._plan(index)
        if plan and self._ready and self._ready.plan == plan:
            return
        workers.prefetching.cancel()
        self._ready = None
        if index is None or plan is None:
            return
        self._ready = opening = ListedOpening(plan, LoadRequest(plan.entry).load)
        first = (*workers.cancelable, workers.exporting, workers.deciding)

        def note(figures: OutlineFigures | None) -> None:
            if figures and self._worklist.entries is entries:
                self._worklist.set_computed(index, figures)

        def done(made: FirstOutline) -> None:
            # The figures of a batch's outline that was refused are of other images.
            note(
                figures_of(made.layer) if made.layer else OutlineFigures() if made.refusal else None
            )

        workers.prefetching.start(
            opening.outline,
            done,
            # Opening it meets the error again, and reports it.
            lambda error: note(_NOT_OUTLINED if isinstance(error, InputError) else None),
            pause_while=lambda: not opening.is_wanted and any(one.busy for one in first),
        )
