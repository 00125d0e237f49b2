"""The category that one exam's measurements imply."""

from dataclasses import replace

from gliomap.core.metrics.response.comparison import Comparison
from gliomap.core.metrics.response.progression import signs_of_progression
from gliomap.core.metrics.response.targets import MOST_TARGETS
from gliomap.core.metrics.response.terms import (
    Basis,
    Category,
    ClinicalStatus,
    LesionKind,
    Steroids,
)
from gliomap.core.metrics.response.thresholds import CHANGES, at_least, has_progressed
from gliomap.core.metrics.response.visits import Proposal

# Less growth than this, of lesions that are no targets, is within the noise of two outlines.
_NOTABLE_GROWTH_ML = 0.5
_NOTABLE_FLAIR_ML = 5.0  # the same for the whole tumor, which grows on in a pseudoresponse
# Of the categories of a mixed tumor's two kinds, the one that comes first here is the exam's.
_PRECEDENCE = (
    Category.MINOR_RESPONSE,
    Category.PARTIAL_RESPONSE,
    Category.STABLE,
    Category.COMPLETE_RESPONSE,
)
_NO_PR = "so there is no PR, and no rule for PD is met."


def propose_category(case: Comparison) -> tuple[Proposal, list[str]]:
    """Apply the rules to one exam, and list what makes the answer uncertain."""
    found = case.sum_of(case.targets)
    signs = signs_of_progression(case)
    rules = [sign.rule for sign in signs]
    doubts = [signs[0].doubt] if signs and signs[0].doubt else []
    if case.exam.visit.clinical is ClinicalStatus.WORSE:
        rules, doubts = [*rules, "The clinical status is worse."], []
    if rules:
        return Proposal(Category.PROGRESSION, " ".join(rules), found), doubts
    if case.lack:
        return Proposal(Category.NOT_EVALUABLE, case.lack), []
    proposal = Proposal(*_by_size(case), found)
    if proposal.category is not Category.STABLE and (obstacle := _against_response(case)):
        rule = f"{proposal.rule} But {obstacle}, which rules out {proposal.category}."
        proposal = replace(proposal, category=Category.STABLE, rule=rule)
    return proposal, _doubts(case, proposal.category)


def _by_size(case: Comparison) -> tuple[Category, str]:
    """Tell CR, PR, MR and SD apart in an exam that is not PD.

    The kinds of a mixed tumor are judged apart. A PR or MR of one stands if the other is SD, and
    otherwise the lesser response does.
    """
    shown = {case.baseline.lesions[number].kind for number in case.remaining(case.baseline)}
    judged = [_by_size_of_kind(case, kind) for kind in sorted(shown & case.kinds)]
    found = {category for category, _ in judged}
    rule = " ".join(rule for _, rule in judged) or f"The baseline has no lesion, {_NO_PR}"
    if found == {Category.COMPLETE_RESPONSE} and (left := case.remaining(case.exam)):
        best = Category.PARTIAL_RESPONSE if case.targets else Category.STABLE
        return best, f"{rule} Lesion {left[0]} is, which leaves {best}."
    return next((one for one in _PRECEDENCE if one in found), Category.STABLE), rule


def _by_size_of_kind(case: Comparison, kind: LesionKind) -> tuple[Category, str]:
    if not any(size.present and size.kind is kind for size in case.exam.lesions.values()):
        return Category.COMPLETE_RESPONSE, f"No {kind} lesion is left."
    found = case.sum_of(case.targets_of(kind))
    if found is None:
        return Category.STABLE, f"There is no measurable {kind} target, {_NO_PR}"
    change = f"{case.sum_text(found.value, kind)}, {case.change_text(found.value, found.baseline)}"
    for category in (Category.PARTIAL_RESPONSE, Category.MINOR_RESPONSE):
        limit = found.thresholds.get(category)
        if limit and at_least(limit, found.value):
            least = -100 * CHANGES[case.basis][category]
            return category, f"{change}: {category} needs a fall of {least:.0f} %."
    if not at_least(found.nadir, found.baseline):
        change += f", and {case.change_text(found.value, found.nadir, 'nadir')}"
    return Category.STABLE, f"{change}: neither a response nor PD."


def _against_response(case: Comparison) -> str | None:
    if case.exam.visit.steroids is Steroids.INCREASED:
        return "steroids were increased"
    new = _new_since_baseline(case)
    return f"lesion {new[0]} is new since the baseline" if new else None


def _new_since_baseline(case: Comparison) -> list[int]:
    histories = ((number, case.history(number)) for number in case.remaining(case.exam))
    return [number for number, history in histories if history and not history[0].present]


def _doubts(case: Comparison, category: Category) -> list[str]:
    """List what the rules pass over in an exam that is not PD, though a reader would not."""
    doubts = [
        f"Lesion {number} is new since the baseline, but not measurable."
        for number in _new_since_baseline(case)
    ]
    for number in case.remaining(case.exam):
        now = case.exam.lesions[number].volume_ml
        least = min((size.volume_ml for size in case.history(number)), default=now)
        is_notable = now - least >= _NOTABLE_GROWTH_ML and has_progressed(now, least, Basis.VOLUME)
        if least and is_notable and number not in case.targets:
            doubts.append(
                f"Lesion {number}, no target, has grown from {least:.2f} to {now:.2f} mL."
            )
    before, after = case.baseline.whole_ml, case.exam.whole_ml
    if (
        before
        and after
        and after - before >= _NOTABLE_FLAIR_ML
        and has_progressed(after, before, Basis.VOLUME)
    ):
        doubts.append(f"The FLAIR abnormality has grown from {before:.0f} to {after:.0f} mL.")
    if case.exam.visit.steroids is Steroids.INCREASED:
        doubts.append("Steroids were increased, which can hide growth.")
    if category is Category.COMPLETE_RESPONSE:
        if case.exam.visit.steroids is Steroids.STABLE:
            doubts.append("CR allows steroids only at a replacement dose.")
        if not case.targets:
            doubts.append("There was no target, and some trials then allow no more than SD.")
    doubts += [
        f"Lesion {number} is a target, but was not measurable at the baseline."
        for number in case.targets
        if not case.baseline.lesions[number].measurable
    ]
    if len(case.targets) > (most := sum(MOST_TARGETS[case.disease].values())):
        doubts.append(f"There are {len(case.targets)} targets, and RANO allows {most}.")
    return doubts
