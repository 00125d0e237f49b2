"""Decoding once the tags that many files have in common."""

from collections.abc import Callable, Hashable, Iterable, Set
from typing import Any, TypeVar

from pydicom import Dataset, FileMetaDataset
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.tag import Tag

T = TypeVar("T")
Decoded = dict[Hashable, Any]

_META_TAGS = frozenset({0x00020002, 0x00020010})  # the SOP class and the transfer syntax


def tag_set(*keywords: str) -> frozenset[int]:
    """Return the numbers of the tags with these keywords."""
    return frozenset(int(Tag(keyword)) for keyword in keywords)


def decode_once(
    decode: Callable[[Dataset], T], tags: Set[int], header: Dataset, known: Decoded
) -> T:
    """Decode some tags of a header, unless `known` has the result for the same bytes.

    `decode` is shown those tags alone, so its result holds for every file that has them.
    """
    elements = [each for each in header.values() if int(each.tag) in tags]
    meta = [each for each in header.file_meta.values() if int(each.tag) in _META_TAGS]
    key = (
        decode,
        header.original_encoding,
        str(header.original_character_set),
        *((int(each.tag), each.VR, _comparable(each.value)) for each in (*meta, *elements)),
    )
    if key not in known:
        subset = encoded_like(header, elements)
        subset.file_meta = FileMetaDataset({each.tag: each for each in meta})
        known[key] = decode(subset)
    result: T = known[key]
    return result


def encoded_like(source: Dataset, elements: Iterable[DataElement | RawDataElement]) -> Dataset:
    """Make a dataset whose elements are decoded as those of `source` are."""
    made = Dataset({each.tag: each for each in elements})
    is_implicit, is_little_endian = source.original_encoding
    made.set_original_encoding(is_implicit, is_little_endian, source.original_character_set)
    return made


def _comparable(value: object) -> object:
    """Return a key for a tag's value; for a parsed sequence, one that equals no other."""
    return value if value is None or isinstance(value, (bytes, str)) else object()
