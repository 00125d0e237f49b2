"""What a batch keeps of each finished result, so that the next one can reuse it."""

import base64
import json
import shutil
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.stored_outcomes import outcome_from_json
from gliomap.app.workflows.batch.fingerprints import file_fingerprint, fingerprint
from gliomap.app.workflows.plan import Plan
from gliomap.core import LabelMap, Region, atomic_path
from gliomap.core.geometry.boxes import bounding_box

# A record of another format fails its checksum, and its result is made anew.
_FORMAT = 1
_STORED_FIELDS = (
    "seconds",
    "volumes_ml",
    "scores",
    "lesion_rules",
    "rano",
    "reference_rano",
    "check_reasons",
    "notes",
)


@dataclass(frozen=True)
class ResultRecord:
    """The stored outcome of one run on one case.

    Its checksum covers the inputs, the label file and the record itself.
    """

    plan: Plan
    run: str
    case: str

    @property
    def path(self) -> Path:
        """The path of the record's JSON file."""
        return records_folder(self.plan) / self.run / f"{self.case}.json"

    def write(
        self,
        outcome: Outcome,
        picture: str,
        inputs: str,
        labels: Path | None,
        drawn: LabelMap | None = None,
    ) -> None:
        """Store an outcome with its picture, the digest of its inputs, and that of its labels.

        `drawn` is what the label file was written from. Its scheme may have lost a tissue.
        """
        content = {name: value for name, value in asdict(outcome).items() if name in _STORED_FIELDS}
        content["drawn"] = _encode_tissues(drawn) if drawn else None
        written = labels and file_fingerprint(labels)
        content = json.loads(json.dumps(content | {"picture": picture, "labels": written}))
        with atomic_path(self.path) as temporary:
            temporary.write_text(json.dumps(content | {"seal": _checksum(content, inputs)}))

    def load_if_current(self, inputs: str, labels: Path | None) -> Outcome | None:
        """Load the outcome, if it was made from these inputs and its label file is unchanged."""
        content = self._read()
        if content.pop("seal", None) != _checksum(content, inputs):
            return None
        if labels and not self.vouches_for(labels):
            return None
        outcome = self.load()
        return outcome and replace(outcome, reused=True)

    def load(self) -> Outcome | None:
        """Load the outcome, whatever it was made from; None if the record is missing or damaged."""
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            return outcome_from_json(self._read() | {"case": self.case, "run": self.run})
        return None

    def checksum(self) -> str:
        """Return the checksum as it is stored, or an empty string."""
        return str(self._read().get("seal", ""))

    def as_drawn(self, saved: LabelMap) -> LabelMap:
        """Restore what the method drew in the labels of a file that the record vouches for."""
        if not (drawn := self._read().get("drawn")):
            return saved
        tissues = np.zeros(saved.geometry.shape, np.uint8, order="F")
        part = tissues[tuple(slice(*ends) for ends in drawn["box"])]
        values = zlib.decompress(base64.b64decode(drawn["tissues"]))
        part[...] = np.frombuffer(values, np.uint8).reshape(part.shape)
        labels = LabelMap(tissues, saved.geometry, frozenset(map(Region, drawn["regions"])))
        return labels.with_record(saved.current_record())

    def vouches_for(self, labels: Path) -> bool:
        """Tell whether a label file is, byte for byte, the one that the batch wrote."""
        written = self._read().get("labels")
        return written is not None and written == digest_if_readable(labels)

    def back_up(self, labels: Path) -> tuple[str, ...]:
        """Copy a label file that someone may have corrected, and return a note that says where."""
        if (found := digest_if_readable(labels)) is None:
            return ()
        copy = self.plan.state / "changed" / self.run / f"{self.case}-{found:.8}.nii.gz"
        copy.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(copy) as temporary:
            shutil.copyfile(labels, temporary)
        place = copy.relative_to(self.plan.output).as_posix()
        return (f"The earlier label file had been changed, and is kept as {place}.",)

    def picture(self) -> str:
        """Return the result's picture as a JPEG in Base64, or an empty string."""
        return str(self._read().get("picture", ""))

    def _read(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.path.read_bytes()))
        except (OSError, ValueError, TypeError, RecursionError):
            return {}


def records_folder(plan: Plan) -> Path:
    """Return the folder that holds a folder of records for each run."""
    return plan.state / "records"


def _encode_tissues(labels: LabelMap) -> dict[str, Any]:
    box = bounding_box(labels.tissues)
    return {
        "box": [(int(side.start), int(side.stop)) for side in box],
        "tissues": base64.b64encode(zlib.compress(labels.tissues[box].tobytes())).decode(),
        "regions": sorted(labels.regions),
    }


def _checksum(content: dict[str, Any], inputs: str) -> str:
    return fingerprint(_FORMAT, content, inputs)


def digest_if_readable(path: Path) -> str | None:
    """Compute a file's digest; None if it is missing or cannot be read."""
    try:
        return file_fingerprint(path) if path.is_file() else None
    except OSError:
        return None
