"""Putting roles right where the images leave no doubt."""

from collections.abc import Iterator, Mapping
from itertools import product

from gliomap.core.case import Modality
from gliomap.core.errors import NoBrainMri
from gliomap.segmentation.preparation.checks.checked_scan import Correction, Roles
from gliomap.segmentation.preparation.checks.exam_samples import ExamSamples, VesselContrast
from gliomap.segmentation.preparation.checks.image_evidence import ImageEvidence

T1, T1C = Modality.T1, Modality.T1C

# In units of `ImageEvidence.fit`. An image that fits counts no more for fitting well, so that a
# role is changed only for being contradicted.
FITS = 1.0
CONTRADICTED = -1.5
_FITS_CLEARLY = 2.0  # as 19 in 20 real T1 images do
_COST_OF_MOVING = 0.75  # so two images that merely fit each other's role stay
_COST_OF_DROPPING = 2.5  # so an image goes only if it is clearly wrong and has no other role
# In the units of `VesselContrast`. Real pairs gain 1 and more, which is over half of their peak.
_LEAST_GAIN = 0.55
LEAST_SHARE_GAINED = 0.42
CLEAR_GAIN = 0.8  # what every real pair gains
_ALIKE = 0.75  # a correlation, which few real pairs reach
CLEARLY_MORE = 1.5  # a ratio of the two images' gains
_BEYOND_DOUBT = 2.0  # the same ratio; inflow and fat can be bright in T1 alone
ENHANCED_PEAK = 3.0  # arteries that are bright without contrast agent seldom reach this

LOOKS = {
    T1: "T1-weighted (dark fluid, bright white matter)",
    Modality.T2: "T2-weighted (bright fluid)",
    Modality.FLAIR: "like FLAIR (dark fluid, dark white matter)",
}


def shows_no_brain(exam: ExamSamples) -> bool:
    """Tell whether no image of an exam passes for an MR image of a brain."""
    return all(image.foreign or image.suspect for image in map(exam.evidence, exam.scan.images))


def correct_weightings(exam: ExamSamples) -> Correction:
    """Find the images that are no MRI or have another weighting. They need not be registered.

    Raises
    ------
    NoBrainMri
        If no image is an MR image of a brain.
    """
    images = {role: exam.evidence(role) for role in exam.scan.images}
    foreign = {role: image.foreign for role, image in images.items() if image.foreign}
    if shows_no_brain(exam):
        first, image = next(iter(images.items()))
        why = image.foreign or image.suspect
        raise NoBrainMri(
            f"This is no MRI of a brain: the image given as {first} {why}. Check that the right "
            "files were opened."
        )
    roles = _best_roles({role: image for role, image in images.items() if role not in foreign})
    notes, reasons = [], [_left_out(role, why) for role, why in foreign.items()]
    for given, role in roles.items():
        looks = f"looks {LOOKS[images[given].likeliest]}"
        if role is None:
            reasons.append(_left_out(given, looks))
        else:
            notes.append(f"The image given as {given} {looks}, and is used as {role}.")
    return Correction({**dict.fromkeys(foreign), **roles}, tuple(notes), tuple(reasons))


def _best_roles(images: Mapping[Modality, ImageEvidence]) -> Roles:
    """Choose the changes of role that fit the images best, for what each change costs."""
    excused = _excused_by_edema(images)
    fits = (image.fit(role) for role, image in images.items() if role not in excused)
    if sum(min(fit, 0) for fit in fits) > CONTRADICTED:
        return {}

    def options(given: Modality) -> Iterator[tuple[Modality | None, float]]:
        image = images[given]
        yield given, min(image.fit(given), FITS)
        if given in excused:
            return
        # T1 comes before T1c, so an image is not called enhanced while both are free.
        for role in Modality:
            if image.fit(role) > max(image.fit(given), -FITS):
                yield role, min(image.fit(role), FITS) - _COST_OF_MOVING
        yield None, -_COST_OF_DROPPING

    def possible(choice: tuple[tuple[Modality | None, float], ...]) -> bool:
        roles = {given: role for given, (role, _) in zip(images, choice, strict=True) if role}
        # An image that is not contradicted itself moves only in a direct exchange.
        return 0 < len(roles) == len(set(roles.values())) and all(
            roles.get(role) == given or images[given].fit(given) <= CONTRADICTED
            for given, role in roles.items()
        )

    choices = filter(possible, product(*map(options, images)))
    best = max(choices, key=lambda choice: sum(worth for _, worth in choice))
    return {given: role for given, (role, _) in zip(images, best, strict=True) if role != given}


def _excused_by_edema(images: Mapping[Modality, ImageEvidence]) -> set[Modality]:
    """Find the roles that stay because widespread edema could explain how their images look.

    Edema is as smooth as white matter, and has the opposite contrast in T1 and FLAIR. Where it
    fills much of the brain, the two seem to be exchanged: FLAIR looks T1-weighted only faintly, or
    while the T1 images hardly do. It makes no fluid bright, so it never excuses a T2.
    """
    flair = images.get(Modality.FLAIR)
    if not flair or flair.likeliest != T1:
        return set()
    fits = {
        role: images[role].fit(role)
        for role in (T1, T1C)
        if role in images and images[role].likeliest != Modality.T2
    }
    is_faint = flair.fit(Modality.FLAIR) > CONTRADICTED
    if is_faint or max(fits.values(), default=_FITS_CLEARLY) < _FITS_CLEARLY:
        return {Modality.FLAIR, *fits}
    return set()


def correct_pairs(exam: ExamSamples) -> Correction:
    """Find the doubles among registered images, and which of T1 and T1c has the contrast agent."""
    roles: dict[Modality, Modality | None] = {}
    reasons = []
    for pair in exam.doubles():
        if not roles.keys() & pair:
            image = exam.evidence(pair[0])
            worse, better = sorted(pair, key=image.fit)
            roles[worse] = None
            reasons.append(_left_out(worse, f"is the same as {better}"))
    doubles = Correction(roles, reasons=tuple(reasons))
    if {T1, T1C} <= exam.scan.images.keys() - roles.keys():
        return doubles.then(_correct_contrast(exam))
    return doubles


def _correct_contrast(exam: ExamSamples) -> Correction:
    after, before = exam.uptake(T1C, T1), exam.uptake(T1, T1C)
    # An image of another weighting would differ for other reasons.
    if not after or not before or min(exam.evidence(m).fit(m) for m in (T1, T1C)) <= CONTRADICTED:
        return Correction()
    if clearly_enhanced(exam) == T1:
        if is_brighter_inside(exam, T1C, T1):
            return Correction()  # what is bright in T1 is marrow at the mask's edge
        note = (
            "T1 and T1c were exchanged: vessels and sinuses are bright in the image given as T1, "
            "and not in the one given as T1c."
        )
        doubt = "the exchange of T1 and T1c is uncertain: each has bright spots of its own"
        is_sure = before.gain > _BEYOND_DOUBT * after.gain
        return Correction({T1: T1C, T1C: T1}, (note,), () if is_sure else (doubt,))
    if _shows_uptake(after) or _shows_uptake(before):
        return Correction()
    # A large hematoma is the brightest thing in both images too.
    if after.gain > _LEAST_GAIN and exam.likeness(T1, T1C) < _ALIKE:
        return Correction()
    if max(after.peak, before.peak) > ENHANCED_PEAK:
        why = "has the same bright vessels as T1c, so it is a copy or has contrast agent too"
        return Correction({T1: None}, reasons=(_left_out(T1, why),))
    why = "is nowhere brighter than T1, so it is a copy or has no contrast agent"
    return Correction({T1C: None}, reasons=(_left_out(T1C, why),))


def clearly_enhanced(exam: ExamSamples) -> Modality | None:
    """Tell which of T1 and T1c has bright vessels that the other lacks, if one clearly does."""
    for role, other in ((T1C, T1), (T1, T1C)):
        ours, theirs = exam.uptake(role, other), exam.uptake(other, role)
        if ours and theirs and _shows_uptake(ours) and ours.gain > CLEARLY_MORE * theirs.gain:
            return role
    return None


def is_brighter_inside(exam: ExamSamples, role: Modality, other: Modality) -> bool:
    """Tell whether vessels deep in the brain are clearly brighter in one image than in another."""
    ours, theirs = exam.uptake(role, other, deep=True), exam.uptake(other, role, deep=True)
    return bool(ours and theirs and ours.gain > max(CLEAR_GAIN, CLEARLY_MORE * theirs.gain))


def _shows_uptake(uptake: VesselContrast) -> bool:
    return uptake.gain > max(_LEAST_GAIN, LEAST_SHARE_GAINED * uptake.peak)


def _left_out(role: Modality, why: str) -> str:
    return f"the image given as {role} was left out: it {why}"
