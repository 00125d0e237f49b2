"""What a reader adds to a report: arrows, key images and an impression."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from gliomap.app.rendering.compositing import DEFAULT_OPACITY
from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.slabs import Projection
from gliomap.app.rendering.windowing import Window
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Point
from gliomap.core.metrics.diameters import Line
from gliomap.core.tissues import Tissue

ARROW_COLOR = "#ffb3f0"  # which no tissue, ruler or diameter has
# In characters: what fits beside an arrow, below a picture, on a line, and on about five pages.
MAX_ARROW_TEXT, MAX_CAPTION, MAX_READER, MAX_IMPRESSION = 120, 300, 120, 20_000
MAX_KEY_IMAGES = 60  # seven pages of them


def check_length(name: str, text: str, limit: int) -> None:
    """Raise `InputError` if a text has more characters than `limit`."""
    if len(text) > limit:
        raise InputError(f"{name} has {len(text):,} characters. Shorten it to {limit:,}.")


def _check_finite(name: str, numbers: Iterable[float]) -> None:
    if not all(map(math.isfinite, numbers)):
        raise InputError(f"{name} has a number that is not finite. Give millimeters.")


@dataclass(frozen=True)
class Arrow:
    """An arrow in a slice, with a text at its tail.

    Parameters
    ----------
    tip, tail
        Where it points to and from, in RAS+ millimeters.
    text
        Plain text of up to 120 characters.

    Examples
    --------
    >>> from gliomap.app.rendering.key_images import Arrow
    >>> Arrow((30, -20, 14), (60, 20, 14), "New nodule").line.length_mm
    50.0
    """

    tip: Point
    tail: Point
    text: str = ""

    def __post_init__(self) -> None:
        _check_finite("An arrow", (*self.tip, *self.tail))
        check_length("An arrow's text", self.text, MAX_ARROW_TEXT)

    @property
    def line(self) -> Line:
        """The line from its tip to its tail."""
        return Line(self.tip, self.tail)


class LabelStyle(StrEnum):
    """How a key image shows the segmentation. Workspaces store the values."""

    NONE = "none"
    FILLED = "filled"
    OUTLINED = "outlined"


@dataclass(frozen=True)
class KeyImage:
    """A view for the report. It shows the segmentation, rulers and arrows as they are by then.

    Parameters
    ----------
    plane
        The plane of the slice.
    center_mm
        A point in the slice, in RAS+ millimeters.
    span_mm
        The side of the square around that point. By default the whole brain is shown.
    sequence
        The name of a sequence, or of one of the case's other images. By default FLAIR, if any.
    window
        The intensities from black to white. By default they are fitted to the brain.
    labels
        Whether the segmentation is ``"filled"``, ``"outlined"`` or ``"none"``.
    opacity
        That of the fill, from 0 to 1.
    hidden_tissues
        Those that are not drawn.
    diameters
        Whether the RANO diameters in the slice are drawn.
    caption
        Plain text of up to 300 characters, printed below the picture.
    projection, slab_mm
        ``"MIP"`` or ``"MinIP"`` projects a slab of this thickness around the slice.

    Examples
    --------
    >>> from gliomap.app.rendering.key_images import KeyImage
    >>> from gliomap.app.rendering.planes import Plane
    >>> KeyImage(Plane.CORONAL, (30, -20, 14), 80, "T1c", caption="The rim").title
    'T1c, coronal'
    """

    plane: Plane
    center_mm: Point
    span_mm: float | None = None
    sequence: str | None = None
    window: Window | None = None
    labels: LabelStyle = LabelStyle.OUTLINED
    opacity: float = DEFAULT_OPACITY
    hidden_tissues: frozenset[Tissue] = frozenset()
    diameters: bool = True
    caption: str = ""
    projection: Projection | None = None
    slab_mm: float = 15.0

    def __post_init__(self) -> None:
        ends = self.window.ends if self.window else ()
        _check_finite("A key image", (*self.center_mm, self.slab_mm, *ends))
        check_length("A key image's caption", self.caption, MAX_CAPTION)
        if not (self.span_mm is None or self.span_mm >= 1):
            raise InputError(f"A key image spans {self.span_mm} mm. Give 1 mm or more.")
        if not 0 <= self.opacity <= 1:
            raise InputError(f"A key image's opacity is {self.opacity}. Give one from 0 to 1.")
        if self.window and self.window.width <= 0:
            raise InputError("A key image's window has no width. Give one above 0.")
        for value, choices in ((self.labels, LabelStyle), (self.projection, Projection)):
            if value is not None and value not in tuple(choices):
                raise InputError(f"A key image cannot be {value}. Choose: {', '.join(choices)}.")

    @property
    def title(self) -> str:
        """Its sequence, projection and plane."""
        return ", ".join(filter(None, (self.sequence, self.projection, self.plane.name.lower())))


@dataclass(frozen=True)
class ReportDraft:
    """The reader's part of an exam's report. `write_case_report` explains the fields."""

    key_images: tuple[KeyImage, ...] = ()
    automatic_images: bool = True
    impression: str = ""

    def __post_init__(self) -> None:
        check_length("The impression", self.impression, MAX_IMPRESSION)
        if len(self.key_images) > MAX_KEY_IMAGES:
            raise InputError(f"A report holds up to {MAX_KEY_IMAGES} key images. Remove some.")
