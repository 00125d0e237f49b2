"""The terms of response assessment. Workspaces and JSON store the values, so none is renamed."""

from enum import StrEnum


class Category(StrEnum):
    """A RANO response category.

    Examples
    --------
    >>> from gliomap.core import Category
    >>> Category("PD") is Category.PROGRESSION
    True
    """

    COMPLETE_RESPONSE = "CR"
    PARTIAL_RESPONSE = "PR"
    MINOR_RESPONSE = "MR"
    STABLE = "SD"
    PROGRESSION = "PD"
    NOT_EVALUABLE = "NE"


class Basis(StrEnum):
    """The measure by which lesions are compared.

    Examples
    --------
    >>> from gliomap.core import Basis
    >>> Basis("volume") is Basis.VOLUME
    True
    """

    PRODUCTS = "products"
    VOLUME = "volume"


class LesionKind(StrEnum):
    """Whether a lesion is measured in T1c or in FLAIR.

    Examples
    --------
    >>> from gliomap.core import LesionKind
    >>> LesionKind("non-enhancing") is LesionKind.NON_ENHANCING
    True
    """

    ENHANCING = "enhancing"
    NON_ENHANCING = "non-enhancing"


class Disease(StrEnum):
    """The kinds of lesion by which a patient is judged.

    Examples
    --------
    >>> from gliomap.core import Disease
    >>> Disease("mixed") is Disease.MIXED
    True
    """

    ENHANCING = "enhancing"
    NON_ENHANCING = "non-enhancing"
    MIXED = "mixed"


class Trend(StrEnum):
    """How a lesion has changed since the exam before.

    Examples
    --------
    >>> from gliomap.core import Trend
    >>> Trend("gone") is Trend.GONE
    True
    """

    NEW = "new"
    GROWING = "growing"
    STABLE = "stable"
    SHRINKING = "shrinking"
    GONE = "gone"


class Steroids(StrEnum):
    """The dose of corticosteroids, against that at the baseline.

    Examples
    --------
    >>> from gliomap.core import Steroids
    >>> Steroids("increased") is Steroids.INCREASED
    True
    """

    NONE = "none"
    STABLE = "stable"
    INCREASED = "increased"


class ClinicalStatus(StrEnum):
    """The patient's state against the baseline. `WORSE` is a decline that the tumor caused.

    Examples
    --------
    >>> from gliomap.core import ClinicalStatus
    >>> ClinicalStatus("worse") is ClinicalStatus.WORSE
    True
    """

    STABLE = "stable"
    WORSE = "worse"
