"""Decoding once the tags that many files have in common."""

from collections.abc import Callable, Hashable, Set
from typing import Any, TypeVar

from pydicom import Dataset, FileMetaDataset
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
        subset = Dataset({each.tag: each for each in elements})
        subset.file_meta = FileMetaDataset({each.tag: each for each in meta})
        subset.set_original_encoding(*header.original_encoding, header.original_character_set)
        known[key] = decode(subset)
    result: T = known[key]
    return result


def _comparable(value: object) -> object:
    """Return a key for a tag's value; for a parsed sequence, one that equals no other."""
    return value if value is None or isinstance(value, (bytes, str)) else object()
