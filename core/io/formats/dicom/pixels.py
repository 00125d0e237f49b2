"""Decoding the pixels of one DICOM file."""

from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.filereader import data_element_generator
from pydicom.pixels.decoders.base import Decoder, get_decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut

from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.io.files.paths import open_file
from gliomap.core.io.formats.dicom.frames import read_dataset, suppress_warnings
from gliomap.core.io.formats.dicom.shared_tags import encoded_like, tag_set

# Those that say how the pixels are stored, and what their values mean.
PIXEL_TAGS = tag_set(
    *("SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration", "NumberOfFrames"),
    *("Rows", "Columns", "BitsAllocated", "BitsStored", "PixelRepresentation", "PixelPresentation"),
    *("PixelPaddingValue", "PixelPaddingRangeLimit", "ModalityLUTSequence"),
    *("ExtendedOffsetTable", "ExtendedOffsetTableLengths"),
).union(range(0x00281101, 0x00281225))  # a palette


class Pixels(NamedTuple):
    """A file's gray `values`, not yet rescaled, and where they are only `padding`, if anywhere."""

    values: Array
    padding: NDArray[np.bool_] | None


class PixelPlace(NamedTuple):
    """Where a file's pixels start, so that its header need not be parsed again.

    `offset` is that of their element, which `is_implicit` if it states no type. `description` holds
    the `PIXEL_TAGS`, and is shared among files.
    """

    offset: int
    is_implicit: bool
    description: Dataset


def pixel_description(tags: Dataset) -> Dataset:
    """Decode the `PIXEL_TAGS` of a header. One that is damaged fails when the pixels are read."""
    for tag in list(tags.keys()):
        with suppress(Exception):
            tags[tag]
    return tags


def read_pixels(file: Path, shape: tuple[int, int, int], place: PixelPlace | None = None) -> Pixels:
    """Decode a file's pixels into the shape (frames, rows, columns).

    A modality lookup table or a palette is applied, and color becomes gray.
    """
    try:
        with suppress_warnings():
            image = _read_at(file, place) if place else read_dataset(file, with_pixels=True)
            if "TransferSyntaxUID" not in image.file_meta:
                is_implicit = image.original_encoding[0]
                image.file_meta.TransferSyntaxUID = (
                    uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
                )
            syntax = image.file_meta.TransferSyntaxUID
            if decoder := _decoder(syntax):
                plugin = "pydicom" if syntax == uid.RLELossless else ""
                stored, _ = decoder.as_array(image, decoding_plugin=plugin)
                values = _gray_values(stored, image).reshape(shape)
                padding = _padding(stored, image)
                return Pixels(values, None if padding is None else padding.reshape(shape))
    except MemoryError:
        raise
    except Exception:
        # Without the cause, whose text may quote a tag.
        raise InputError(f"{file} is damaged or cut off. Export it again.") from None
    name = syntax.name if syntax in uid.AllTransferSyntaxes else "a private or unknown encoding"
    raise InputError(
        f"{file} is stored as {name}, which cannot be decoded. Export it again, uncompressed."
    )


def _read_at(file: Path, place: PixelPlace) -> Dataset:
    """Read the element of the pixels, and join it to their description."""
    # Read from memory, a tag with a false length cannot allocate more than the file holds.
    with open_file(file) as stream:
        source = BytesIO(stream.read())
    source.seek(place.offset)
    description = place.description
    is_little_endian = bool(description.original_encoding[1])
    element = next(data_element_generator(source, place.is_implicit, is_little_endian))
    image = encoded_like(description, [*description.values(), element])
    image.file_meta = description.file_meta
    return image


@cache
def _decoder(syntax: uid.UID) -> Decoder | None:
    """Return a transfer syntax's decoder, if there is one."""
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        return get_decoder(syntax)
    from gliomap.core.io.formats.dicom.jpeg_plugin import decode_frame, is_available

    if not is_available(syntax):
        return None
    # Not pydicom's own, which would try whatever else is installed.
    decoder = Decoder(syntax)
    decoder.add_plugin("imagecodecs", (decode_frame.__module__, decode_frame.__name__))
    return decoder


def _gray_values(stored: Array, image: Dataset) -> Array:
    if image.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, image)[..., :3]
    elif image.SamplesPerPixel == 1:
        return apply_modality_lut(stored, image) if image.get("ModalityLUTSequence") else stored
    return np.asarray(stored.mean(axis=-1, dtype=np.float32))


def _padding(stored: Array, image: Dataset) -> NDArray[np.bool_] | None:
    ends = [image.get(keyword) for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    stated = [end for end in ends if isinstance(end, int)]
    if not stated or image.SamplesPerPixel > 1:
        return None
    # Writers mix up the signed and the unsigned form of these tags.
    values = np.array(stated).astype(stored.dtype)
    return np.asarray((values.min() <= stored) & (stored <= values.max()))
