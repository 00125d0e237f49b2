"""The names of the pipeline's stages."""

from enum import StrEnum


class Stage(StrEnum):
    """The stages that an ablation can leave out."""

    BIAS_FIELD = "bias field removal"
    POOLING = "pooling over the clustering"
    EXTENT = "extent by the scan's own classifier"
    LESION_DECISION = "judging each lesion"
    FINE_BOUNDARY = "fine boundary"
    JOINING = "enhancing tumor beyond the FLAIR lesion"
    RING_CLOSING = "ring closing"
    SOLID_CORE = "non-enhancing core"
    CAVITY = "resection cavity"
