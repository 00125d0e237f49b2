"""What a batch keeps of each followed patient, so that the next one can reuse and show it."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gliomap.app.reports.cohort.patient_outcomes import PatientOutcome
from gliomap.app.workflows.batch.fingerprints import fingerprint
from gliomap.app.workflows.batch.records import ResultRecord, digest_if_readable, records_folder
from gliomap.app.workflows.plan import Plan
from gliomap.core import atomic_path
from gliomap.core.io.files.atomic import report_write_errors

# A record of another format fails its checksum, and its patient is followed anew.
_FORMAT = 1


@dataclass(frozen=True)
class PatientRecord:
    """The stored outcome of one run on one patient.

    Attributes
    ----------
    outcome
        What was found.
    results
        For each case, the run whose result of it the outcome rests on.
    digest
        The `results_digest` of those results at that time.
    choices
        A digest of the visits and of the options.
    """

    outcome: PatientOutcome
    results: Mapping[str, str]
    digest: str
    choices: str

    def write(self, plan: Plan) -> None:
        """Store the record, in place of any of the same run and cases."""
        path = record_path(plan, self.outcome.run, self.outcome.cases)
        content = json.loads(json.dumps(asdict(self)))
        with report_write_errors(path):
            path.parent.mkdir(exist_ok=True)
        with atomic_path(path) as temporary:
            temporary.write_text(json.dumps(content | {"seal": fingerprint(_FORMAT, content)}))

    @classmethod
    def read(cls, path: Path) -> "PatientRecord | None":
        """Read a record; None if it is missing, damaged or of another format."""
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            content = json.loads(path.read_bytes())
            if content.pop("seal") == fingerprint(_FORMAT, content):
                found = PatientOutcome(**content.pop("outcome"))
                outcome = replace(found, cases=tuple(found.cases), exams=tuple(found.exams))
                return cls(outcome, **content)
        return None


def record_path(plan: Plan, run: str, cases: Collection[str]) -> Path:
    """Return the path of the record of a run on the patient who has these cases."""
    return _folder(plan) / f"{fingerprint(run, set(cases)):.32}.json"


def stored_patients(plan: Plan) -> Iterator[tuple[Path, PatientRecord]]:
    """Yield each intact record of the output folder, with its path."""
    for path in _folder(plan).glob("[!.]*.json"):
        if record := PatientRecord.read(path):
            yield path, record


def results_digest(plan: Plan, results: Mapping[str, str]) -> str:
    """Compute a digest of some cases' results and label files, without reading any image.

    A result's checksum covers the case's images and reference, the method and gliomap's code.
    """
    return fingerprint(
        {
            case: (
                ResultRecord(plan, run, case).checksum(),
                digest_if_readable(plan.output / run / f"{case}.nii.gz"),
            )
            for case, run in results.items()
        }
    )


def _folder(plan: Plan) -> Path:
    return records_folder(plan) / ".patients"  # no run's name begins with a dot
