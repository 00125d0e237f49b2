"""The variants that make the synthetic case hard, and the shapes that they are painted as."""

from dataclasses import dataclass
from enum import StrEnum

from gliomap.core.geometry.volume import Array
from gliomap.core.tissues import Tissue

Signal = tuple[float, float, float, float]  # in T1, T1c, T2 and FLAIR; white matter is 1

FLUID: Signal = (0.3, 0.33, 3.0, 0.3)
FLOWING_BLOOD: Signal = (0.6, 1.9, 0.7, 0.6)


class Variant(StrEnum):
    """Something that `synthetic_case` can draw to make the case harder.

    These take the glioblastoma's place, and exclude each other:

    - `low_grade`: a faint tumor that is dark in T1, does not enhance, and reaches the surface.
    - `resection`: a cavity open to the surface, with a clot that is bright before contrast, thin
      enhancing dura, residual enhancing tumor and edema. Its fluid is dark in FLAIR.
    - `bright_resection`: the same, with fluid that is bright in FLAIR.

    These change the glioblastoma:

    - `dark_ring`: the ring and the necrosis are no brighter in FLAIR than normal brain.
    - `non_enhancing_core`: a solid part that does not enhance lies beside the ring.
    - `faint_edema`: the edema has half its contrast.

    These add to any brain, with or without a tumor:

    - `nodule`: enhancing tumor 10 mm across, in the other hemisphere.
    - `second_lesion`: a smaller ring with its own edema, in the other hemisphere.
    - `vessels`: enhancing veins that pass the tumor's core and go on to the surface.
    - `bright_cortex`: cingulate, insular, hippocampal and cerebellar cortex is bright in FLAIR.
    - `ventricle_caps`: bright caps lie at the horns of the lateral ventricles.
    - `white_matter_spots`: a dozen bright spots of 3 to 6 mm lie in the deep white matter.
    - `coil_shading`: the signal rises toward surface coils, to nearly twice that of the middle.

    Examples
    --------
    >>> from gliomap.core import Tissue
    >>> from gliomap.sample_data import Variant, synthetic_case
    >>> case = synthetic_case(spacing=4.0, variants=[Variant.RESECTION, "ventricle_caps"])
    >>> bool((case.reference.tissues == Tissue.CAVITY).any())
    True
    """

    LOW_GRADE = "low_grade"
    RESECTION = "resection"
    BRIGHT_RESECTION = "bright_resection"
    DARK_RING = "dark_ring"
    NON_ENHANCING_CORE = "non_enhancing_core"
    FAINT_EDEMA = "faint_edema"
    NODULE = "nodule"
    SECOND_LESION = "second_lesion"
    VESSELS = "vessels"
    BRIGHT_CORTEX = "bright_cortex"
    VENTRICLE_CAPS = "ventricle_caps"
    WHITE_MATTER_SPOTS = "white_matter_spots"
    COIL_SHADING = "coil_shading"


@dataclass(frozen=True, eq=False)
class PaintedShape:
    """A shape that is painted over what is there.

    Attributes
    ----------
    depth
        The shape's depth field on the voxel grid.
    signal
        Its signal in each sequence.
    tissue
        Its reference label. With None, the label beneath it stays.
    edge_mm
        The width of its edge, apart from the blur of the voxels.
    """

    depth: Array
    signal: Signal
    tissue: Tissue | None = None
    edge_mm: float = 0.5
