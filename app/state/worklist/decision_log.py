"""The stored decisions: a file of JSON lines that only grows. A case's last line counts.

So a decision costs one short write however long the list is, and a kill can tear only the last
line, which is then passed over.
"""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from gliomap.app.state.case.case_decision import CaseDecision, OutlineFigures, ReadingStatus
from gliomap.core.errors import InputError
from gliomap.core.io.files.atomic import report_write_errors
from gliomap.core.tissues import Region

DECISIONS_VERSION = 1
_HEADER_KEY = "gliomap_decisions"
_MAX_BYTES = 2**28  # some 500,000 decisions
_TEXTS = tuple(field.name for field in fields(CaseDecision) if field.default == "")
_FILE_NAME = re.compile(r"[^/\\\0]*")
_DAMAGE_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


class DecisionLog:
    """The file of decisions, as far as it has been read. Its user holds the folder's lock.

    Attributes
    ----------
    decisions
        The latest of each case, by its name.
    size
        The bytes that have been read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.decisions: Mapping[str, CaseDecision] = {}
        self.size = 0

    @property
    def has_changed(self) -> bool:
        """Whether there may be more to read. It needs no lock."""
        return self._size_on_disk() != self.size

    def read(self) -> None:
        """Read the lines that were added since the last time."""
        if (size := self._size_on_disk()) < self.size:  # it was deleted or replaced
            self.decisions, self.size = {}, 0
        if size == self.size:
            return
        if size > _MAX_BYTES:
            raise self._damaged()
        with report_write_errors(self.path), self.path.open("rb") as file:
            file.seek(self.size)
            *lines, torn = (added := file.read()).split(b"\n")
        try:
            if lines and not self.size:
                self._check_version(json.loads(lines.pop(0))[_HEADER_KEY])
            read = dict(_decoded(json.loads(line)) for line in lines)
        except InputError:
            raise
        except _DAMAGE_ERRORS as error:
            raise self._damaged() from error
        self.decisions = {**self.decisions, **read}
        self.size += len(added) - len(torn)

    def append(self, name: str, decision: CaseDecision) -> None:
        """Add a line after those that were read, and see it onto the disk."""
        lines = [{_HEADER_KEY: DECISIONS_VERSION}] * (not self.size) + [_encoded(name, decision)]
        added = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        with report_write_errors(self.path), self.path.open("ab") as file:
            file.truncate(self.size)
            file.write(added)
            file.flush()
            os.fsync(file.fileno())
        self.decisions = {**self.decisions, name: decision}
        self.size += len(added)

    def cut_back(self, size: int, decisions: Mapping[str, CaseDecision]) -> None:
        """Return to an earlier state. That takes no room, so it works on a full disk."""
        self.size, self.decisions = size, decisions
        if self._size_on_disk() > size:
            with report_write_errors(self.path):
                os.truncate(self.path, size)

    def _size_on_disk(self) -> int:
        with report_write_errors(self.path):
            try:
                return self.path.stat().st_size
            except FileNotFoundError:
                return 0

    def _check_version(self, version: int) -> None:
        if version != DECISIONS_VERSION:
            raise InputError(
                f"{self.path} holds decisions in format {version}, from a later gliomap. "
                "Upgrade, or choose another folder."
            )

    def _damaged(self) -> InputError:
        return InputError(
            f"{self.path} is damaged, so the decisions are not known. Restore it from a backup, "
            "or choose another folder."
        )


def _encoded(name: str, decision: CaseDecision) -> dict[str, Any]:
    figures = decision.figures
    return {
        "case": name,
        "status": decision.status,
        **{field: getattr(decision, field) for field in _TEXTS},
        "figures": figures
        and {"volumes_ml": dict(figures.volumes_ml), "check_reasons": figures.check_reasons},
        "identifiers": sorted(decision.identifiers),
    }


def _decoded(line: Any) -> tuple[str, CaseDecision]:
    texts = {field: str(line[field]) for field in _TEXTS}
    # These become the names of files.
    if not all(map(_FILE_NAME.fullmatch, (line["case"], texts["work"], texts["revision"]))):
        raise ValueError("a name is a path")
    figures = None
    if stored := line["figures"]:
        volumes = {Region(r): ml and float(ml) for r, ml in stored["volumes_ml"].items()}
        if not all(ml is None or math.isfinite(ml) for ml in volumes.values()):
            raise ValueError("a volume is no number")
        figures = OutlineFigures(volumes, tuple(map(str, stored["check_reasons"])))
    identifiers = frozenset(map(str, line["identifiers"]))
    status = ReadingStatus(line["status"])
    return line["case"], CaseDecision(status, figures, identifiers=identifiers, **texts)
