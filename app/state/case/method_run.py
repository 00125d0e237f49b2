"""Running a method for the viewer."""

from collections.abc import Mapping

from gliomap import segmentation
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.jobs import Job
from gliomap.core import Case, Progress
from gliomap.segmentation.parameters import Value
from gliomap.segmentation.registry import find_method


def run_method(
    case: Job[Case], method: str, settings: Mapping[str, Value], progress: Progress
) -> Layer:
    """Segment a case, and return the result as a layer."""
    result = segmentation.segment(case(progress), method, progress=progress, **settings)
    return Layer.from_run(find_method(method).run_title(settings), result)
