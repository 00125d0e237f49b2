"""Which image is shown, and the window and level of each."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from gliomap.app.rendering.windowing import Window
from gliomap.app.state.case.channels import Channel
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.events import ChangeNotifier, EventedModel, Field
from gliomap.app.state.models.comparison_model import ComparisonModel
from gliomap.app.state.models.current_exam_model import CurrentExamModel
from gliomap.app.state.models.series_model import SeriesModel
from gliomap.app.state.models.timeline_model import TimelineModel
from gliomap.core.case import Modality

_NARROWEST_WINDOW = 0.001  # of the automatic width, so that no drag turns a window inside out
# For a case without the sequence that was last shown. FLAIR shows the most tumor.
_FIRST_SHOWN = (Modality.FLAIR, Modality.T2, Modality.T1C, Modality.T1)


class ContrastModel(EventedModel):
    """How the gray images are displayed.

    Attributes
    ----------
    channel
        The name of the chosen sequence, or other image on the exam's grid. See also `shown`.
    windows
        Those that the user has set, by the image's name. Other images have their automatic one.
        They are in the open exam's intensities, and the other exams' windows follow them.
    smooth
        Whether pixels are interpolated.
    """

    channel = Field[str](Modality.FLAIR)
    windows = Field[Mapping[str, Window]]({})
    smooth = Field(True)

    channel_changed = channel.signal()
    smooth_changed = smooth.signal()

    def __init__(
        self,
        notifier: ChangeNotifier,
        current: CurrentExamModel,
        timeline: TimelineModel,
        comparison: ComparisonModel,
        series: SeriesModel,
    ) -> None:
        super().__init__(notifier)
        self._current, self._timeline, self._comparison = current, timeline, comparison
        self._series = series
        # The image that an exam lacked and the one shown in its place, to come back to the first.
        self._replaced: tuple[str, str] | None = None

    @property
    def channels(self) -> Mapping[str, Channel]:
        """The open exam's images by name."""
        return self.channels_of(self._timeline.open_exam) if self._current.opened else {}

    def channels_of(self, exam: ExamWork) -> Mapping[str, Channel]:
        """Return any exam's images by name, with the series and subtractions that are ready."""
        loaded = {name: one.channel for name, one in self._series.loaded.get(exam.key, {}).items()}
        return {**loaded, **exam.opened.channels, **self._comparison.subtractions.get(exam.key, {})}

    @property
    def shown(self) -> str:
        """The name of what the views show: a further series, or else `channel`."""
        return self._series.choices.shown or self.channel

    def show(self, name: str) -> None:
        """Show any image. A further series is loaded if need be."""
        if (opened := self._current.opened) and name in opened.channels:
            self.select_channel(name)
        else:
            self._series.choose(shown=name)

    def reset(self) -> None:
        """Make all windows automatic, and show an image that the open exam has."""
        with self.transaction():
            self.windows, self._replaced = {}, None
            self._show_nearest(self.channel)

    @contextmanager
    def changing_date(self) -> Iterator[None]:
        """Keep the sequence and the look of the windows while a block opens another exam."""
        before = {name: one for name in self.windows if (one := self._basis(name))}
        replaced = self._replaced
        wanted = replaced[0] if replaced and replaced[1] == self.channel else self.channel
        yield
        self.windows = {
            name: now.window_like(old, self.windows[name])
            for name, old in before.items()
            if (now := self._basis(name))
        }
        self._show_nearest(wanted)
        self._replaced = wanted, self.channel

    def select_channel(self, channel: str) -> None:
        """Show an image, if the open exam has it."""
        if (opened := self._current.opened) and channel in opened.channels:
            with self.transaction():
                self.channel, self._replaced = str(channel), None
                self._series.choose(shown=None)

    def step_channel(self, steps: int) -> None:
        """Show a later or earlier one of the open exam's images, wrapping around."""
        if opened := self._current.opened:
            loaded = self._series.loaded.get(self._timeline.open_exam.key, {})
            names = [*opened.channels, *loaded]
            at = names.index(self.shown if self.shown in names else self.channel)
            self.show(names[(at + steps) % len(names)])

    def window_of(self, channel: str, exam: ExamWork | None = None) -> Window:
        """Return the window of one of an exam's images, by default of the open exam's."""
        basis = self._basis(channel)
        assert basis is not None
        window = self.windows.get(channel) or self._automatic(channel)
        return self.channels_of(exam)[channel].window_like(basis, window) if exam else window

    def set_window(self, channel: str, window: Window) -> None:
        """Set an image's window, no narrower than a least width."""
        width = max(window.width, _NARROWEST_WINDOW * self._automatic(channel).width)
        self.windows = {**self.windows, channel: Window(window.level, width)}

    def shift_window(self, channel: str, wider: float, higher: float) -> None:
        """Change width and level by fractions of the automatic width, alike at any scale."""
        unit, now = self._automatic(channel).width, self.window_of(channel)
        self.set_window(channel, Window(now.level + higher * unit, now.width + wider * unit))

    def reset_windows(self, channels: Collection[str]) -> None:
        """Make these images' windows automatic."""
        self.windows = {name: one for name, one in self.windows.items() if name not in channels}

    def _automatic(self, channel: str) -> Window:
        """Return the first exam's automatic window, so that all dates look alike."""
        basis, first = self._basis(channel), self._first(channel)
        assert basis is not None
        assert first is not None
        return basis.window_like(first, first.automatic)

    def _basis(self, channel: str) -> Channel | None:
        """Return the image in whose intensities a window is given."""
        return self.channels.get(channel) or self._first(channel)

    def _first(self, channel: str) -> Channel | None:
        found = (self.channels_of(exam).get(channel) for exam in self._timeline.exams)
        return next(filter(None, found), None)

    def _show_nearest(self, channel: str) -> None:
        if opened := self._current.opened:
            preferred = (channel, *_FIRST_SHOWN, *opened.channels)
            self.channel = next(str(name) for name in preferred if name in opened.channels)
