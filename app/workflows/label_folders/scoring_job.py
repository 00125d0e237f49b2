"""Scoring one case's predictions, and its raters against one another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.rano_summary import RanoSummary, summarize_rano
from gliomap.app.reports.cohort.rater_agreement import CONSENSUS, PairScores
from gliomap.app.workflows.batch.predictions.prediction_files import Prediction
from gliomap.app.workflows.label_folders.consensus import (
    TWO_MAPS,
    file_of,
    present,
    read_consensus,
)
from gliomap.app.workflows.label_folders.paired_folders import LabelCase
from gliomap.app.workflows.plan import PREDICTIONS, Plan
from gliomap.app.workflows.reference_schemes import with_reason
from gliomap.core import InputError, LabelFile, Region, score, volumes
from gliomap.core.io.labels.label_comparison import read_pair
from gliomap.core.metrics.lesion_rules import NO_LESIONS, LesionRules, choose_lesion_rules


class _Pair(NamedTuple):
    """The names of the folder that is scored, and of the one that it is scored against."""

    first: str
    second: str


@dataclass(frozen=True)
class ScoringJob:
    """The work on one case. With several raters, `consensus` names the fusion of their labels."""

    case: LabelCase
    plan: Plan
    consensus: str
    rano: bool
    other_exam: bool

    def __call__(self) -> list[PairScores]:
        """Score each pair. An error becomes the outcome of the pairs that it stops."""
        work = _CaseScoring(self)
        found = []
        for pair in self._pairs():
            try:
                found.append(self._named(pair, work.outcome(pair)))
            except Exception as error:
                unscored = work.reference_regions(pair.second)
                failure = Outcome("", "", self.case.as_input_error(error), unscored=unscored)
                found.append(self._named(pair, failure))
        return found

    def failures(self, error: InputError) -> list[PairScores]:
        """Return the outcomes of a case that could not be done."""
        return [self._named(pair, Outcome("", "", error)) for pair in self._pairs()]

    def format_log(self, line: str) -> str:
        """Make a line of a worker's output fit for the log."""
        return self.case.format_log(line)

    def _pairs(self) -> Iterator[_Pair]:
        raters = list(present(self.case.raters))
        yield from (_Pair(second, first) for first, second in combinations(raters, 2))
        references = [*raters, CONSENSUS] if len(self.case.raters) > 1 else raters
        yield from (_Pair(run, one) for run in self.case.predictions for one in references)

    def _named(self, pair: _Pair, outcome: Outcome) -> PairScores:
        case = self.case
        outcome = replace(
            outcome,
            case=case.name,
            run=pair.first,
            method=PREDICTIONS,
            scheme={**case.raters, **case.predictions}[pair.first].reason,
            is_numbered=case.is_numbered,
        )
        return PairScores(outcome, pair.second, between_raters=pair.first in case.raters)


class _CaseScoring:
    """Scores the pairs of a case, and keeps what they share."""

    def __init__(self, job: ScoringJob) -> None:
        self._job, self._case = job, job.case
        self._files = {**job.case.raters, **job.case.predictions}
        self._references: dict[str, LabelFile] = {}
        self._rano: dict[str, RanoSummary] = {}
        self._rules: list[LesionRules | None] = []

    def outcome(self, pair: _Pair) -> Outcome:
        job, given = self._job, self._files[pair.first]
        file = file_of(given)
        rater = self._files.get(pair.second)
        read, true, notes = read_pair(
            file,
            file_of(rater) if rater else self._reference(CONSENSUS).labels,
            scheme=given.scheme,
            reference_scheme=rater.scheme if rater else None,
            take_grid=job.plan.take_grid,
            other_exam=job.other_exam,
        )
        if rater:
            notes = list(with_reason(notes, rater.scheme, rater.reason))
        else:
            notes.append(f"The reference is the consensus of {', '.join(self._raters())}.")
            notes += [TWO_MAPS] * (len(self._raters()) == 2)
        if not self._rules:  # the same for all pairs, so that their scores can be compared
            names = [self._case.entry.id, self._case.entry.files[0].name]
            self._rules.append(choose_lesion_rules(job.plan.lesions, names, true.scheme))
        scores = score(read.labels, true.labels, lesions=self._rules[0] or NO_LESIONS)
        if not any(scores.values()):
            raise InputError("The two have no region in common. Name the scheme of each.")
        own = read.labels.current_record()
        told = (*with_reason(read.notes, given.scheme, given.reason), *own.notes, *notes)
        known = {region: found.volume_ml for region, found in scores.items() if found}
        is_whole = len(known) == len(Region) and read.labels.ignored is true.labels.ignored is None
        return Outcome(
            "",
            "",
            volumes_ml=known if is_whole else volumes(read.labels),
            scores=dict(scores),
            check_reasons=tuple(map(self._case.redact, own.check_reasons)),
            notes=tuple(map(self._case.redact, told)),
            rano=self._measured(pair.first, read),
            reference_rano=self._measured(pair.second, true),
            lesion_rules=str(self._rules[0] or ""),
        )

    def reference_regions(self, name: str) -> frozenset[Region]:
        """Return the regions that a reference could have scored; none if it cannot be read."""
        try:
            return self._reference(name).labels.regions
        except Exception:
            return frozenset()

    def _raters(self) -> dict[str, Prediction]:
        return present(self._case.raters)

    def _reference(self, name: str) -> LabelFile:
        if name not in self._references:
            job = self._job
            self._references[name] = read_consensus(
                list(self._raters().values()) if name == CONSENSUS else [self._files[name]],
                job.consensus,
                take_grid=job.plan.take_grid,
                other_exam=job.other_exam,
            )
        return self._references[name]

    def _measured(self, name: str, read: LabelFile) -> RanoSummary:
        if name not in self._rano:
            self._rano[name] = summarize_rano(read.labels) if self._job.rano else RanoSummary()
        return self._rano[name]
