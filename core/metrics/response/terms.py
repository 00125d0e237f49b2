"""The terms of response assessment. Workspaces and JSON store the values, so none is renamed."""

from enum import StrEnum


class Category(StrEnum):
    """A RANO response category."""

    COMPLETE_RESPONSE = "CR"
    PARTIAL_RESPONSE = "PR"
    MINOR_RESPONSE = "MR"
    STABLE = "SD"
    PROGRESSION = "PD"
    NOT_EVALUABLE = "NE"


class Basis(StrEnum):
    """The measure by which lesions are compared."""

    PRODUCTS = "products"
    VOLUME = "volume"


class LesionKind(StrEnum):
    """Whether a lesion is measured in T1c or in FLAIR."""

    ENHANCING = "enhancing"
    NON_ENHANCING = "non-enhancing"


class Disease(StrEnum):
    """The kinds of lesion by which a patient is judged."""

    ENHANCING = "enhancing"
    NON_ENHANCING = "non-enhancing"
    MIXED = "mixed"


class Trend(StrEnum):
    """How a lesion has changed since the exam before."""

    NEW = "new"
    GROWING = "growing"
    STABLE = "stable"
    SHRINKING = "shrinking"
    GONE = "gone"


class Steroids(StrEnum):
    """The dose of corticosteroids, against that at the baseline."""

    NONE = "none"
    STABLE = "stable"
    INCREASED = "increased"


class ClinicalStatus(StrEnum):
    """The patient's state against the baseline. `WORSE` is a decline that the tumor caused."""

    STABLE = "stable"
    WORSE = "worse"
