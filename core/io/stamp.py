"""The line that gliomap leaves in the header of each label or confidence file it writes."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from gliomap.core.io.compression import GZIP_MAGIC, InflateError, inflate_start
from gliomap.core.tissues import Region

# Every format that is written has the line this early, so no format's library is needed to see it.
_HEADER_BYTES = 2048
_PATTERN = re.compile(rb"gliomap (labels|reference|confidence)(?: scheme=(\w+) regions=([a-z,]*))?")


class Content(StrEnum):
    LABELS = "labels"
    REFERENCE = "reference"
    CONFIDENCE = "confidence"


@dataclass(frozen=True)
class Stamp:
    content: Content
    scheme: str | None = None
    regions: frozenset[Region] = frozenset(Region)

    def __str__(self) -> str:
        """At most 80 characters, the size of NIfTI's description field."""
        regions = ",".join(region for region in Region if region in self.regions)
        details = f" scheme={self.scheme} regions={regions}" if self.scheme else ""
        return f"gliomap {self.content}{details}"


def read_stamp(path: Path) -> Stamp | None:
    """None also for a file that cannot be read: opening it reports why."""
    try:
        with path.open("rb") as file:
            start = file.read(_HEADER_BYTES)
        if start.startswith(GZIP_MAGIC):
            start = inflate_start(start, _HEADER_BYTES)
    except (OSError, InflateError):
        return None
    found = _PATTERN.search(start)
    if found is None:
        return None
    content, scheme, regions = (group.decode() for group in found.groups(b""))
    told = frozenset(region for region in Region if region in regions.split(","))
    return Stamp(Content(content), scheme or None, told)


def is_own_output(path: Path) -> bool:
    stamp = read_stamp(path)
    return stamp is not None and stamp.content is not Content.REFERENCE
