"""Proposing the kind of disease and the target lesions, from the baseline."""

from collections.abc import Sequence

from gliomap.core.metrics.response.sizes import ExamSizes
from gliomap.core.metrics.response.terms import Basis, Disease, LesionKind

# The kinds of lesion that count in each disease, and the most targets of each.
MOST_TARGETS = {
    Disease.ENHANCING: {LesionKind.ENHANCING: 3},
    Disease.NON_ENHANCING: {LesionKind.NON_ENHANCING: 3},
    Disease.MIXED: {LesionKind.ENHANCING: 2, LesionKind.NON_ENHANCING: 2},
}
# With this much enhancement, such as a thin ring's, what FLAIR shows around it is taken for edema.
_ENHANCING_TUMOR_ML = 1.0


def propose_disease(enhancing: Sequence[ExamSizes], has_tumor_in_flair: bool) -> Disease:
    """Choose the kinds of lesion that count.

    `enhancing` holds the enhancing lesions of the exams up to the baseline, since a tumor that
    enhanced before surgery is still an enhancing one.
    """
    for exam in enhancing:
        sizes = exam.lesions.values()
        enough = sum(size.volume_ml for size in sizes) >= _ENHANCING_TUMOR_ML
        if enough or any(size.measurable for size in sizes):
            return Disease.ENHANCING
    baseline = enhancing[-1]
    if not has_tumor_in_flair:
        only_flair = set(baseline.missing) == {LesionKind.ENHANCING}
        return Disease.NON_ENHANCING if only_flair else Disease.ENHANCING
    enhances = any(size.present for size in baseline.lesions.values())
    return Disease.MIXED if enhances else Disease.NON_ENHANCING


def propose_targets(baseline: ExamSizes, disease: Disease) -> tuple[int, ...]:
    """Choose the measurable lesions with the largest products."""
    sizes = baseline.lesions
    ranked = sorted(sizes, key=lambda number: (-sizes[number].by(Basis.PRODUCTS), number))
    chosen = []
    for kind, most in MOST_TARGETS[disease].items():
        chosen += [n for n in ranked if sizes[n].measurable and sizes[n].kind is kind][:most]
    return tuple(sorted(chosen))
