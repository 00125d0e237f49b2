"""The category that one exam's measurements imply."""

from dataclasses import replace

from gliomap.core.metrics.response.comparison import Comparison
from gliomap.core.metrics.response.progression import signs_of_progression
from gliomap.core.metrics.response.targets import MOST_TARGETS
from gliomap.core.metrics.response.terms import Basis, Category, ClinicalStatus, Steroids
from gliomap.core.metrics.response.thresholds import CHANGES, at_least, has_progressed
from gliomap.core.metrics.response.visits import Proposal, TargetSum

# Less growth than this, of lesions that are no targets, is within the noise of two outlines.
_NOTABLE_GROWTH_ML = 0.5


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
    proposal = _by_size(case, found)
    if proposal.category is not Category.STABLE and (obstacle := _against_response(case)):
        rule = f"{proposal.rule} But {obstacle}, which rules out {proposal.category}."
        proposal = replace(proposal, category=Category.STABLE, rule=rule)
    return proposal, _doubts(case, proposal.category)


def _by_size(case: Comparison, found: TargetSum | None) -> Proposal:
    """Tell CR, PR, MR and SD apart in an exam that is not PD."""
    if case.remaining(case.baseline) and not case.remaining(case.exam):
        kinds = " or ".join(sorted(case.kinds))
        return Proposal(Category.COMPLETE_RESPONSE, f"No {kinds} lesion is left.", found)
    if found is None:
        measurable = any(case.baseline.lesions[n].measurable for n in case.remaining(case.baseline))
        why = "No target is chosen" if measurable else "The baseline has no measurable lesion"
        return Proposal(Category.STABLE, f"{why}, so there is no PR, and no rule for PD is met.")
    change = case.change_text(found.value, found.baseline, "baseline")
    for category in (Category.PARTIAL_RESPONSE, Category.MINOR_RESPONSE):
        limit = found.thresholds.get(category)
        if limit is not None and found.baseline and at_least(limit, found.value):
            least = -100 * CHANGES[case.basis][category]
            return Proposal(category, f"{change}: {category} from -{least:.0f} %.", found)
    if found.nadir < found.baseline:
        from_nadir = case.change_text(found.value, found.nadir, "nadir")
        change += f", and {from_nadir.partition(', ')[2].removeprefix('and ')}"
    return Proposal(Category.STABLE, f"{change}: neither a response nor PD.", found)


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
