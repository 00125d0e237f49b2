"""Three segmentation methods for gliomap, to copy from. None is meant to be accurate.

A full description names the module of its function, which is then imported only when the method
runs. That keeps a large library, such as PyTorch, from slowing down the viewer.
"""

from gliomap.segmentation import Method, Parameter

HOTSPOTS = Method(
    "hotspots",
    "Hot spots (bright in FLAIR and T1c)",
    "gliomap_example.hotspots",
    (
        Parameter("deviations", "Deviations", "SDs above the brain's mean", 2.5, limits=(0, 10)),
        Parameter("smooth", "Smooth", "whether to blur the images first", True),
    ),
    scheme="1=edema,2=enhancing",
)
