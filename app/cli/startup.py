"""Running a short command quickly. It affects the whole process, so it is for commands only."""

import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# By their numbers in glibc's malloc.h: one heap for all threads, which serves arrays of up to
# 32 MiB and gives nothing back. Each fresh page costs a fault, and array work frees much.
_MALLOC_OPTIONS = {-8: 1, -3: 2**25, -1: 2**30}


@contextmanager
def quick_imports() -> Iterator[None]:
    """Keep the garbage collector off what imports make, now and at exit.

    That saves about a tenth of a second.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def tune_for_array_work() -> None:
    """Keep freed memory for the next array, and start no BLAS threads: gliomap has its own."""
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        import ctypes

        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
