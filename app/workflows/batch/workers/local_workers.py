"""A batch's worker processes on this computer."""

import os
import sys
from concurrent.futures import Future

from gliomap.app.workflows.batch.workers.worker_pool import Result, WorkerPool


def core_count() -> int:
    """Count the cores that this process may use."""
    return (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()) or 1


class LocalWorkers(WorkerPool):
    """A pool of worker processes, as a `WorkerBackend`."""

    def capacity(self) -> int:
        """Return the number of processes."""
        return self.size

    def result(self, future: Future[Result]) -> Result:
        """Return a finished job's result, or raise `WorkerDied`."""
        return future.result()
