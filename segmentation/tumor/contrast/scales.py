"""The lengths and the level that the steps of this folder share."""

CLOSE_MM = 2.0  # a blur that thins out vessels and dura, and keeps a nodule
AROUND_MM = 4.0  # a blur that takes in the tissue beside a voxel
WIDE_MM = 6.0  # reaches just beyond a nodule of 10 mm
FLUID = -0.4  # in the unit of the channels; fluid is darker than this in T1c, and edema is not
