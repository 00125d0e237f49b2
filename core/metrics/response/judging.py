"""The response in each exam of a history."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gliomap.core.metrics.response.categories import propose_category
from gliomap.core.metrics.response.comparison import Comparison
from gliomap.core.metrics.response.confirmation import may_be_pseudoprogression, why_preliminary
from gliomap.core.metrics.response.sizes import ExamSizes
from gliomap.core.metrics.response.terms import Basis, Category, Disease, LesionKind
from gliomap.core.metrics.response.thresholds import has_progressed
from gliomap.core.metrics.response.visits import Response

_LEVELED_OFF = "The targets rose soon after radiotherapy and little since, as in pseudoprogression."


def judge_history(
    exams: Sequence[ExamSizes],
    disease: Disease,
    targets: tuple[int, ...],
    basis: Basis = Basis.PRODUCTS,
    radiotherapy_end: datetime.date | None = None,
) -> list[Response]:
    """Propose a category for each exam after the first, which is the baseline.

    `targets` are numbers of the baseline's lesions. An exam that cannot be evaluated, by the rules
    or by the reader, is no nadir and confirms nothing.
    """
    earlier, responses = [exams[0]], []
    for exam in exams[1:]:
        cases = {by: Comparison(exam, tuple(earlier), disease, targets, by) for by in Basis}
        judged = {by: propose_category(case) for by, case in cases.items()}
        proposals = {by: proposal for by, (proposal, _) in judged.items()}
        doubts = judged[basis][1]
        products, volume = (proposals[by].category for by in (Basis.PRODUCTS, Basis.VOLUME))
        if products is not volume:
            doubts.append(f"The products imply {products}, but the volumes {volume}.")
        if proposals[basis].category is not Category.NOT_EVALUABLE:
            doubts += _doubts_of_exams(cases[basis])
        if _has_leveled_off(cases[basis], radiotherapy_end):
            doubts.append(_LEVELED_OFF)
        confirmed = exam.visit.confirmed
        responses.append(Response(proposals, basis, tuple(dict.fromkeys(doubts)), confirmed))
        if not cases[basis].lack and confirmed is not Category.NOT_EVALUABLE:
            earlier.append(exam)

    for by in Basis:
        visits = [exam.visit for exam in exams[1:]]
        outcomes = [
            (response.confirmed or response.proposals[by].category, visit)
            for response, visit in zip(responses, visits, strict=True)
        ]
        for index, response in enumerate(responses):
            proposal = response.proposals[by]
            why = why_preliminary(
                proposal.category, visits[index], outcomes, index, radiotherapy_end
            )
            proposals = {**response.proposals, by: replace(proposal, preliminary=why)}
            responses[index] = replace(response, proposals=proposals)
    return responses


def _has_leveled_off(case: Comparison, radiotherapy_end: datetime.date | None) -> bool:
    """Return whether the targets are PD only by a rise that may have been pseudoprogression."""
    found = case.sum_of(case.targets)
    if not (found and has_progressed(found.value, found.nadir, case.basis)):
        return False
    early = (
        one for one in case.earlier[1:] if may_be_pseudoprogression(one.visit, radiotherapy_end)
    )
    sums = (exam.total(case.targets, case.basis) or 0.0 for exam in early)
    rise = next((one for one in sums if has_progressed(one, found.nadir, case.basis)), None)
    return rise is not None and not has_progressed(found.value, rise, case.basis)


def _doubts_of_exams(case: Comparison) -> Iterator[str]:
    """Yield the doubts about the exams that a category rests on."""
    named = [("this exam", case.exam), ("the baseline", case.baseline)]
    nadirs = (case.nadir_exam(case.targets_of(kind)) for kind in LesionKind)
    named += [("the nadir", nadir) for nadir in nadirs if nadir is not case.baseline]
    for name, exam in named:
        if exam.check_reasons:
            yield f"The outline of {name} is flagged: {'; '.join(exam.check_reasons)}."
        for doubt in exam.doubts:
            yield doubt if exam is case.exam else f"In {name}: {doubt}"
