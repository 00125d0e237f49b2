"""What the searches for a bone flap and for a cavity both take a lesion to be."""

LESION_MM = 4.0  # a blur in which sulci and vessels fade, and a tumor or a cavity does not
BELOW_CORTEX = 0.9  # of `NormalizedScan.interior`: 4 mm deep, clear of the fluid around the brain
