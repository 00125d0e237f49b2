"""What is known of a listed case, and what the reader has decided on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from gliomap.core.tissues import Region


class ReadingStatus(StrEnum):
    """How far a case has been read. A `CORRECTED` one was accepted after edits."""

    UNREAD = "unread"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    REJECTED = "rejected"

    @property
    def has_labels(self) -> bool:
        """Whether such a case's labels are among the accepted ones."""
        return self in (ReadingStatus.ACCEPTED, ReadingStatus.CORRECTED)


@dataclass(frozen=True)
class OutlineFigures:
    """An outline's volumes, and the reasons to check it. Any reason flags the case."""

    volumes_ml: Mapping[Region, float | None] = field(default_factory=dict)
    check_reasons: tuple[str, ...] = ()


@dataclass(frozen=True)
class CaseDecision:
    """The stored state of one case.

    Attributes
    ----------
    time
        When the status was set, in ISO 8601.
    method
        How the outline was made, in words.
    revision
        Random, and new whenever the status is set, so that a window can tell what it has not seen.
    work
        The name of the workspace that holds the work on the case, if there is one.
    labels_digest
        The SHA-256 of its accepted label file, while it has one.
    identifiers
        Digests of its files and of its images, of which any one tells it from a namesake.
    """

    status: ReadingStatus = ReadingStatus.UNREAD
    figures: OutlineFigures | None = None
    note: str = ""
    time: str = ""
    method: str = ""
    revision: str = ""
    work: str = ""
    labels_digest: str = ""
    identifiers: frozenset[str] = frozenset()

    @property
    def is_by_a_reader(self) -> bool:
        """Whether it holds anything but figures that can be computed again."""
        return bool(self.revision or self.note)
