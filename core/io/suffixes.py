"""The file suffixes of the volume formats."""

from pathlib import Path

NIFTI_SUFFIXES = (".nii.gz", ".nii", ".hdr", ".hdr.gz")
READ_SUFFIXES = (*NIFTI_SUFFIXES, ".mha", ".mhd", ".nrrd", ".nhdr")
WRITE_SUFFIXES = (".nii.gz", ".nii", ".mha", ".nrrd")

# Formats that keep the voxels in a second file.
_HEADER_SUFFIXES = {
    ".img": (".hdr", ".HDR"),
    ".img.gz": (".hdr.gz", ".hdr"),
    ".raw": (".mhd", ".nhdr"),
    ".raw.gz": (".nhdr",),
    ".zraw": (".mhd",),
}


def full_suffix(path: Path) -> str:
    """The suffix in lower case, with the one before it if it is `.gz`."""
    inner = Path(path.stem).suffix if path.suffix.lower() == ".gz" else ""
    return (inner + path.suffix).lower()


def bare_name(path: Path) -> str:
    return path.name[: len(path.name) - len(full_suffix(path))]


def header_file(path: Path) -> Path:
    """The header that goes with a file of raw voxels; any other file is its own header."""
    suffixes = _HEADER_SUFFIXES.get(full_suffix(path), ())
    headers = (path.with_name(bare_name(path) + suffix) for suffix in suffixes)
    return next((header for header in headers if header.is_file()), path)
