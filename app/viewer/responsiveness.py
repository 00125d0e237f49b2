"""Keeping the window's thread from waiting on the work behind it."""

import ctypes
import gc
import os
import sys
import time

# Short, since one frame takes the GIL back from a busy worker some hundred times.
_SWITCH_SECONDS = 0.0002
# How long delayed work waits.
_FRAME_SECONDS = 0.05
# Added to the worker threads' nice value.
_NICENESS = 10
# With no more cores than this, Qt's painting threads cost a frame more than they save.
_FEW_CORES = 2
# The number of this option in glibc's malloc.h.
_M_ARENA_MAX = -8
_NEW_MODULES_WORTH_FREEZING = 30
# How many modules were loaded at each freeze. While it is empty, nothing is frozen.
_frozen_modules: list[int] = []


def prioritize_gui_thread() -> None:
    """Tune the interpreter for short frames. It affects the whole process."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    if (os.cpu_count() or 1) <= _FEW_CORES:
        os.environ.setdefault("QT_NO_GUI_THREADPOOL", "1")
    if sys.platform == "linux":  # else each worker keeps a heap as large as its largest job
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    _frozen_modules.append(0)
    freeze_imports()


def freeze_imports() -> None:
    """Exempt what was imported from garbage collection, which would take several frames."""
    if _frozen_modules and len(sys.modules) > _frozen_modules[-1] + _NEW_MODULES_WORTH_FREEZING:
        _frozen_modules.append(len(sys.modules))
        gc.freeze()


def wait_for_frame() -> None:
    """Delay work that nobody waits for, and that begins just as the window has much to draw."""
    time.sleep(_FRAME_SECONDS)


def lower_thread_priority() -> None:
    """Lower the calling thread's priority. Elsewhere than on Linux it would be the window's too."""
    if sys.platform == "linux":
        os.nice(_NICENESS)
