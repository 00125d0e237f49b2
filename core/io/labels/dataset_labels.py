"""The tissues that a dataset.json gives to label values."""

from dataclasses import replace
from pathlib import Path

from gliomap.core.io.discovery.datasets import description_for, holds_references
from gliomap.core.io.labels.scheme_choice import LabelMapping, scheme_mapping
from gliomap.core.schemes import SCHEMES, Scheme
from gliomap.core.schemes.scheme import TISSUE_OF_MEANING, stated_scheme
from gliomap.core.schemes.scheme_parsing import resolve_plain_tumor
from gliomap.core.schemes.tissue_words import TissueMeaning, meanings_of


def dataset_mapping(folder: Path) -> LabelMapping | None:
    """Return the mapping that a dataset.json gives to the label files in `folder`.

    It lacks the values whose names tell no tissue, and is None if all names are placeholders.
    """
    description = description_for(folder)
    if description is None:
        return None
    labels = {name: values - {0} for name, values in description.labels.items() if values - {0}}
    # nnU-Net's regions nest: a value is of the smallest that has it.
    nested = sorted(labels, key=lambda name: -len(labels[name]))
    names = {value: name for name in nested for value in labels[name] if 0 < value < 256}
    regions = [name for name in labels if name != "ignore"]
    order = description.class_order
    if len(order) == len(regions) and not holds_references(folder):
        # It paints its predictions with these values, which need not be those of the references.
        names |= {value: name for value, name in zip(order, regions, strict=True) if value > 0}
    named = resolve_plain_tumor([meanings_of(name) for name in names.values()])
    if all(label == (TissueMeaning.UNNAMED,) for label in named):
        return None
    scheme = stated_scheme(
        {
            value: (TissueMeaning.BACKGROUND,) if label == (TissueMeaning.OTHER,) else label
            for value, label in zip(names, named, strict=True)
            if label and label[0] in {*TISSUE_OF_MEANING, TissueMeaning.OTHER}
        }
    )
    edition = next((one for one in SCHEMES.values() if _is_edition(scheme, one)), None)
    mapping = scheme_mapping(edition or scheme, "as dataset.json names them")
    is_whole = scheme.labels and scheme.meanings.keys() == names.keys()
    return mapping if is_whole else replace(mapping, scheme=None)


def _is_edition(scheme: Scheme, edition: Scheme) -> bool:
    """Check whether names are an edition's, whose merged label datasets often name in part."""
    return (
        scheme.meanings.keys() == scheme.labels.keys() == edition.labels.keys()
        and scheme.regions == edition.regions
        and all(
            {*label} <= {*edition.meanings[value]}
            or (label == (TissueMeaning.CORE,) and len(edition.meanings[value]) > 1)
            or (
                label == (TissueMeaning.WHOLE,)
                and edition.meanings[value] == (TissueMeaning.EDEMA,)
            )
            for value, label in scheme.meanings.items()
        )
    )
