"""What the user draws over the slices, and adds to the report."""

from gliomap.app.rendering.key_images import Arrow, ReportDraft
from gliomap.app.state.case.drawn_region import DrawnRegion
from gliomap.app.state.case.line_geometry import UnfinishedPath
from gliomap.app.state.events import ChangeNotifier, EventedModel, Field, TypedSignal
from gliomap.core.metrics.diameters import Line


class AnnotationsModel(EventedModel):
    """The open exam's annotations. RANO diameters belong to their layer.

    Attributes
    ----------
    rulers, arrows, drawn_regions
        In the order in which they were drawn.
    report
        The key images and the impression.
    unfinished_path
        The polygon or stroke being drawn.
    arrow_chosen
        Carries the index of an arrow whose text is to be asked for, and whether it is new.
    """

    rulers = Field[tuple[Line, ...]](())
    arrows = Field[tuple[Arrow, ...]](())
    report = Field(ReportDraft())
    unfinished_path = Field[UnfinishedPath | None](None)
    drawn_regions = Field[tuple[DrawnRegion, ...]](())

    drawn_regions_changed = drawn_regions.signal()
    rulers_changed = rulers.signal()
    arrows_changed = arrows.signal()
    report_changed = report.signal()

    def __init__(self, notifier: ChangeNotifier) -> None:
        super().__init__(notifier)
        self.arrow_chosen = TypedSignal[[int, bool]]()

    def put_arrow(self, index: int, arrow: Arrow | None) -> None:
        """Replace or delete an arrow, or add one after the last."""
        self.arrows = (*self.arrows[:index], *filter(None, [arrow]), *self.arrows[index + 1 :])
