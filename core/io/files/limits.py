"""How large input may be. Each limit is well above real scans, and is checked before reading."""

MAX_VOXELS = 2**28  # in one file or series: 1024 x 1024 x 256, twice 512 cubed
MAX_FILES = 200_000  # in one folder, one zip file or one DICOM study
MAX_ARCHIVE_BYTES = 2**39  # unpacked; a BraTS training set has a quarter of that
MAX_MEMBER_BYTES = 8 * MAX_VOXELS + 2**24  # of one file in a zip file: float64, and a header
MAX_DESCRIPTION_BYTES = 2**24  # of a dataset.json
MAX_STRUCTURE_SET_BYTES = 2**28  # of an RTSTRUCT: about ten million points
MAX_CONTOURS = 100_000  # in an RTSTRUCT; each speck of noise in a slice is one
MAX_ROIS = 255  # in an RTSTRUCT: as many as a label scheme has values
# Deflate, which gzip, zlib and zip files use, cannot pack more tightly.
MAX_PACKING_RATIO = 1032
