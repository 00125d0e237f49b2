"""Threads for array work, which releases the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = min(os.cpu_count() or 1, 8)

# OpenBLAS's limit is the whole process's: the first to enter sets it, and the last lifts it.
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `work` to each item in threads, and return the results in order."""
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(work, items))


def together(*jobs: Callable[[], Result]) -> list[Result]:
    """Run independent jobs in threads, and return their results. Put the longest first."""
    return in_threads(lambda job: job(), jobs)


@contextmanager
def meanwhile(job: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Run a job in another thread during the block, whose end waits for it."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(job)


@contextmanager
def each_meanwhile(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Iterator[Result]]:
    """Map a function in another thread during the block, whose end drops what has not begun."""
    pool = ThreadPoolExecutor(1)
    try:
        yield pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS to one thread, as a context manager or a decorator.

    BLAS's own threads spin against ours, and would tie results to the number of cores. Uses may
    overlap, in any threads.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_limit_from_own_thread())
        _blas_users += 1
    try:
        with _limit():  # for those libraries whose limit is each thread's own
            yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


@contextmanager
def _limit_from_own_thread() -> Iterator[None]:
    """Hold the limit in a thread for that alone: only the thread that set it can lift it."""
    with ThreadPoolExecutor(1) as holder:
        held = ExitStack()
        try:
            holder.submit(held.enter_context, _limit()).result()
            yield
        finally:
            holder.submit(held.close).result()


@contextmanager
def _limit() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
