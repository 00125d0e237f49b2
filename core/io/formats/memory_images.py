"""Images of nibabel and SimpleITK, and arrays, opened as their files would be.

Neither library is imported to recognize its images: whoever has one has imported it.
"""

import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gliomap.core.errors import InputError, wrong_argument
from gliomap.core.geometry.volume import Array
from gliomap.core.io.formats.nifti import nifti_volume, record_among, scaled
from gliomap.core.io.formats.nifti_header import VolumeHeader, decode_header
from gliomap.core.io.formats.stored_volume import StoredVolume, not_real_error

IMAGE_KINDS = "a nibabel or SimpleITK image, or an array with `affine`"
_AFFINE = "the 4 x 4 matrix from voxel indices to RAS+ millimeters, as in nibabel"


def is_image(given: object) -> bool:
    """Check whether something is a nibabel image, a SimpleITK image or an array."""
    return isinstance(given, np.ndarray) or _is_nibabel(given) or _is_sitk(given)


def check_affine_is_used(affine: object, *given: object) -> None:
    """Refuse an affine that would be ignored, since none of the arguments is an array."""
    if affine is not None and not any(isinstance(one, np.ndarray) for one in given):
        raise InputError(
            "`affine` places arrays, but none is given, and an image has its own. Leave it out."
        )


def open_image(image: Any, name: str, affine: object = None) -> StoredVolume:
    """Check the image that was given as the argument `name`. Reading it makes a copy."""
    path = Path(f"`{name}`")
    if _is_sitk(image):
        from gliomap.core.io.formats.itk import open_itk_image

        volume = open_itk_image(path, image)
    elif _is_nibabel(image):
        volume = _open_nibabel(path, image)
    elif isinstance(image, np.ndarray):
        dtype, matrix = _voxel_type(path, image.dtype), _checked_affine(path, affine)
        header = VolumeHeader(image.shape, dtype, 0, 1, 0, matrix, is_oriented=True)
        volume = nifti_volume(path, header, lambda: _copied(path, image))
    else:
        raise wrong_argument(name, image, f"a path, {IMAGE_KINDS}")
    return replace(volume, in_memory=True)


def _is_nibabel(given: object) -> bool:
    module = sys.modules.get("nibabel.spatialimages")
    return module is not None and isinstance(given, module.SpatialImage)


def _is_sitk(given: object) -> bool:
    module = sys.modules.get("SimpleITK")
    return module is not None and isinstance(given, module.Image)


def _checked_affine(path: Path, affine: Any) -> Array:
    if affine is None:
        raise InputError(
            f"{path} is an array, which does not tell the size of its voxels or left from right. "
            f"Give `affine`, {_AFFINE}, or give a nibabel or SimpleITK image."
        )
    error = InputError(f"`affine` is not {_AFFINE}. Give one whose last row is 0, 0, 0, 1.")
    try:
        matrix = np.array(affine, np.float64)
    except (TypeError, ValueError) as cause:
        raise error from cause
    if matrix.shape != (4, 4) or not np.allclose(matrix[3], (0, 0, 0, 1)):
        raise error
    return matrix


def _voxel_type(path: Path, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type in which a file would hold such values, in this machine's byte order."""
    if dtype.kind not in "biuf":
        raise not_real_error(path)
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")


def _copied(path: Path, voxels: Array) -> Array:
    """Copy voxels in a file's memory order, so that even sums are rounded as for the file."""
    return np.array(voxels, _voxel_type(path, voxels.dtype), order="F")


def _open_nibabel(path: Path, image: Any) -> StoredVolume:
    import nibabel

    try:
        header = _nibabel_header(path, image)
    except (ValueError, OverflowError, nibabel.spatialimages.HeaderDataError) as error:
        raise InputError(f"{path} has a header that cannot be used ({error}). Mend it.") from error
    comments, description = b"", b""
    if isinstance(image, nibabel.Nifti1Pair):
        comments = b"\0".join(one.content for one in image.header.extensions)
        description = image.header["descrip"].item()
    volume = nifti_volume(
        path,
        header,
        lambda: scaled(_nibabel_voxels(path, image.dataobj), header.slope, header.intercept),
        record_among(comments),
    )
    return replace(volume, metadata={"text": (description + b"\0" + comments).decode("latin-1")})


@np.errstate(all="ignore")
def _nibabel_header(path: Path, image: Any) -> VolumeHeader:
    """Return the header that saving the image would write."""
    import nibabel

    dtype = _voxel_type(path, np.dtype(getattr(image.dataobj, "dtype", np.float64)))
    if isinstance(image, nibabel.Nifti1Pair):
        # A new image brings its own copy of the header up to date, but resets the scaling.
        fields: Any = type(image)(image.dataobj, image.affine, image.header).header
        for name in ("scl_slope", "scl_inter"):
            fields[name] = image.header[name]
        fields.set_data_dtype(dtype)
        if header := decode_header(fields.binaryblock, is_pair=True):
            return header
    if image.affine is None:
        raise InputError(f"{path} has no affine. Make it with {_AFFINE}.")
    is_oriented = not isinstance(image, nibabel.AnalyzeImage)
    affine = np.array(image.affine, np.float64)
    return VolumeHeader(image.shape, dtype, 0, 1, 0, affine, is_oriented=is_oriented)


def _nibabel_voxels(path: Path, data: Any) -> Array:
    from nibabel.arrayproxy import ArrayProxy

    is_proxy = type(data) is ArrayProxy  # a subclass may scale in its own way
    try:
        if is_proxy:  # nibabel would scale in another precision
            return scaled(_copied(path, data.get_unscaled()), data.slope, data.inter)
        return _copied(path, np.asarray(data))
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(
            f"The voxels of {path} cannot be read: the file that nibabel loaded is missing or "
            "damaged. Load it again."
        ) from error
