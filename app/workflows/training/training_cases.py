"""The cases of a training, read anew for each pass so that memory does not grow with them."""

import copy
import logging
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from gliomap.app.privacy import Redactor, hidden_cases, numbered_name
from gliomap.app.workflows.reference_schemes import ReferenceScheme
from gliomap.core import Case, CaseEntry, InputError, LabelMap, Modality, Progress
from gliomap.core.errors import Cancelled
from gliomap.segmentation import prepare_case
from gliomap.segmentation.forest.model_channels import shows_edema
from gliomap.segmentation.parallel import WORKERS

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_MOST_CASES_AT_ONCE = 4  # bounds the memory, as each thread holds a case's images


@dataclass(frozen=True)
class Skipped:
    """A case that was left out of a training, and why."""

    case: str
    error: InputError


class TrainingCases:
    """Cases by their place in the folder. One that fails is `skipped` from then on."""

    def __init__(
        self,
        entries: Sequence[CaseEntry],
        references: Sequence[ReferenceScheme],
        on_skip: Callable[[Skipped], None] | None,
        *,
        take_grid: bool,
        keep_roles: bool,
        number_cases: bool | None,
    ) -> None:
        self.entries = entries
        self._references, self._on_skip = references, on_skip
        self._take_grid, self._keep_roles = take_grid, keep_roles
        self._skipped: dict[int, Skipped] = {}
        self._private = hidden_cases(entries, number_cases)

    @property
    def skipped(self) -> list[Skipped]:
        """The cases skipped so far, in the folder's order."""
        return [self._skipped[index] for index in sorted(self._skipped)]

    def name(self, index: int) -> str:
        """Return a case's name, or a number in its place if the name may be a patient's."""
        return numbered_name(index + 1) if index in self._private else self.entries[index].id

    def visit(
        self,
        stage: str,
        work: Callable[[int, Case, LabelMap], Result],
        progress: Progress,
        only: Collection[int] | None = None,
        *,
        prepared: bool = True,
    ) -> dict[int, Result]:
        """Load each remaining case, and collect `work` of its index, case and reference.

        Only a case that is `prepared` has its roles checked, and its reference where it belongs.
        """

        def attempt(index: int) -> Result | InputError:
            progress.check()
            try:
                case = self._load(index, progress.silent())
                if case.reference is None:
                    raise InputError("It has no reference labels. Add them, as in case_seg.nii.gz.")
                reference = case.reference
                if prepared:
                    case = prepare_case(case, progress.silent(), keep_roles=self._keep_roles)
                return work(index, case, case.reference or reference)
            except Cancelled:
                raise
            except Exception as error:  # even a bug in one odd case must not cost a long training
                return self._reportable(index, error)

        chosen = range(len(self.entries)) if only is None else only
        indices = [index for index in chosen if index not in self._skipped]
        results = {}
        logger.info("%s: %d cases", stage, len(indices))
        progress.stage(stage, 0.0)
        pool = ThreadPoolExecutor(min(WORKERS, _MOST_CASES_AT_ONCE))
        try:
            attempts = zip(indices, pool.map(attempt, indices), strict=True)
            for done, (index, result) in enumerate(attempts, 1):
                if isinstance(result, InputError):
                    self.skip(index, result)
                else:
                    results[index] = result
                progress.stage(stage, done / len(indices))
        finally:
            pool.shutdown(cancel_futures=True)
        if not results:
            raise self._nothing_left()
        return results

    def skip(self, index: int, error: InputError) -> None:
        """Leave a case out from now on, and report it."""
        self._skipped[index] = Skipped(self.name(index), error)
        if self._on_skip:
            self._on_skip(self._skipped[index])

    def _load(self, index: int, progress: Progress) -> Case:
        entry = self.entries[index]
        return self._references[index].load_case(
            entry, take_grid=self._take_grid, progress=progress
        )

    def _reportable(self, index: int, error: Exception) -> InputError:
        """Make a new, redacted error: the old one's traceback would keep the images in memory."""
        entry, private = self.entries[index], index in self._private
        if not isinstance(error, InputError):
            # A library may quote a name in ways that no redaction foresees.
            detail = "" if private else f": {error}"
            return InputError(f"Unexpected {type(error).__name__}{detail}. Segment it for details.")
        text = str(error).removeprefix(f"{entry.id}: ")
        error = copy.copy(error)
        error.args = (Redactor.for_entry(entry, self.name(index))(text) if private else text,)
        return error

    def _nothing_left(self) -> InputError:
        (reason, _), *_ = Counter(str(skipped.error) for skipped in self.skipped).most_common(1)
        return InputError(f"No case is left to train on: {len(self.skipped)} skipped. {reason}")


def commonest_sequences(found: Collection[frozenset[Modality]]) -> frozenset[Modality]:
    """Pick the set of sequences that most cases have exactly; of equals, the larger set.

    A set that shows no edema comes last, since it trains no model.
    """
    counts = Counter(found)
    return max(counts, key=lambda one: (shows_edema(one), counts[one], len(one)))


def check_sequences(sequences: Collection[Modality]) -> None:
    """Raise `InputError` unless a model can be trained on these sequences."""
    if not shows_edema(sequences):
        raise InputError(
            f"A model cannot be trained on {' and '.join(m for m in Modality if m in sequences)} "
            "alone. It needs FLAIR, or T2 with T1 or T1c, to show edema. The method asc segments "
            "T1c alone without training."
        )
