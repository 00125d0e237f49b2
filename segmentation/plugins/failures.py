"""Turning whatever another author's code raises into an error that names the method."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gliomap.core.errors import Cancelled, InputError
from gliomap.core.progress import Progress
from gliomap.segmentation.parameters import MethodFailed

logger = logging.getLogger(__name__)

_MAX_MESSAGE_CHARACTERS = 1000
_GLIOMAP = Path(__file__).parents[2]


@contextmanager
def failing_by_name(name: str, progress: Progress | None = None) -> Iterator[None]:
    """Raise `MethodFailed` for any exception or exit in the block, except the user's own stop."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if progress and progress.cancelled:
            raise Cancelled from None
        opening = f"The method {name}"
        lead = f"{opening} failed: " if isinstance(error, InputError) else ""
        raise MethodFailed(lead + explain(opening, error)) from error


def explain(subject: str, error: BaseException) -> str:
    """Say how something failed, and log the traceback. An `InputError` speaks for itself."""
    if isinstance(error, InputError):
        return str(error)
    logger.info("%s", "".join(traceback.format_exception(error)).rstrip())
    if isinstance(error, SystemExit):
        return f"{subject} tried to exit, with {error.code!r}."
    text = " ".join(str(error).split())[:_MAX_MESSAGE_CHARACTERS].rstrip(".")
    frames = traceback.extract_tb(error.__traceback__)
    # The first frame outside gliomap is the author's; later ones are often a library's.
    theirs = next((frame for frame in frames if _is_theirs(frame.filename)), None)
    place = f" (in {theirs.name}, line {theirs.lineno})" if theirs else ""
    return f"{subject} failed with {type(error).__name__}{': ' * bool(text)}{text}{place}."


def _is_theirs(file: str) -> bool:
    path = Path(file)
    is_ours = any(path.is_relative_to(_GLIOMAP / name) for name in ("core", "segmentation", "app"))
    return not (is_ours or "importlib" in file or path.name == "contextlib.py")
