"""The numbers that the rules of response work on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gliomap.core.metrics.response.terms import Basis, LesionKind
from gliomap.core.metrics.response.visits import Visit


@dataclass(frozen=True)
class LesionSize:
    """The size of a lesion in one exam. The default is that of one known to be absent.

    Attributes
    ----------
    kind
        Whether it is measured in T1c or in FLAIR.
    volume_ml
        Its volume.
    diameters_mm, measurable
        The long and short diameter of its solid part, and whether RANO measures it.
    fragments_mm2
        The products of its further pieces, if it has split.
    outer_mm
        The diameters across it, if it is a ring.
    is_wall
        Whether it is all thin wall, so that only its short diameter means something.
    """

    kind: LesionKind
    volume_ml: float = 0.0
    diameters_mm: tuple[float, float] = (0.0, 0.0)
    measurable: bool = False
    fragments_mm2: float = 0.0
    outer_mm: tuple[float, float] | None = None
    is_wall: bool = False

    @property
    def present(self) -> bool:
        """Whether there is any of it."""
        return self.volume_ml > 0

    def by(self, basis: Basis) -> float:
        """Return its product in square millimeters, or its volume in milliliters."""
        long, short = self.diameters_mm
        return self.volume_ml if basis is Basis.VOLUME else long * short + self.fragments_mm2


@dataclass(frozen=True)
class ExamSizes:
    """All that the rules know of one exam.

    Attributes
    ----------
    lesions
        By number. One that is left out is of unknown size, which is not the same as absent.
    visit
        The date, and what the reader says.
    missing
        For a kind of lesion that the exam does not show in full, what it lacks.
    check_reasons
        Why its outline is flagged. They make every response uncertain that rests on this exam.
    doubts
        Other sentences that do the same.
    whole_ml
        The volume of the whole tumor, if it is known.
    """

    lesions: Mapping[int, LesionSize]
    visit: Visit = field(default_factory=Visit)
    missing: Mapping[LesionKind, str] = field(default_factory=dict)
    check_reasons: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    whole_ml: float | None = None

    def total(self, numbers: tuple[int, ...], basis: Basis) -> float | None:
        """Add up some lesions' products or volumes; None if one's size is unknown."""
        if not self.lesions.keys() >= set(numbers):
            return None
        return sum((self.lesions[number].by(basis) for number in numbers), 0.0)
