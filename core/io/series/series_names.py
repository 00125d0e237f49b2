"""Names for series that say what they are, and nothing of the patient."""

import re
from collections import Counter
from collections.abc import Sequence

from gliomap.core.io.roles.vocabulary import TERMS, Meaning

_TECHNICAL = {
    *(Meaning.T1, Meaning.T1C, Meaning.T2, Meaning.FLAIR, Meaning.T1_TECHNIQUE, Meaning.AGENT),
    *(Meaning.NATIVE, Meaning.BEFORE, Meaning.AFTER, Meaning.WITHOUT, Meaning.WITH, Meaning.SUB),
    Meaning.BY_PRODUCT,
}
_MAP_TERMS = """adc eadc dadc fa md ad rd colfa exp cbv rcbv relcbv cbf rcbf relcbf mtt relmtt ttp
    tmax ktrans kep ve vp k2 qsm map maps phase pha mip minip mnip"""
_MAPS = frozenset(_MAP_TERMS.split())
_OTHER_TERMS = re.compile(r"b\d{1,4}|ax|axial|tra|sag|sagittal|cor|coronal|mag|pd|ct|pet|corrected")
_WORD = re.compile(r"[^\W_]+")


def technical_words(text: str) -> str:
    """Keep of a description or file name only the known terms of imaging."""
    words = (word for word in _WORD.findall(text) if _is_technical(word.casefold()))
    return " ".join(dict.fromkeys(words))


def _is_technical(word: str) -> bool:
    return word in _MAPS or TERMS.get((word,)) in _TECHNICAL or bool(_OTHER_TERMS.fullmatch(word))


def names_a_map(text: str) -> bool:
    """Tell whether a name is that of an image that was computed from others."""
    return not _MAPS.isdisjoint(_WORD.findall(text.casefold()))


def names_labels(text: str) -> bool:
    """Tell whether a name is that of labels or a mask, be it of the brain."""
    meanings = {TERMS.get((word.removeprefix("brain"),)) for word in _WORD.findall(text.casefold())}
    return not meanings.isdisjoint((Meaning.MASK, Meaning.REFERENCE))


def volume_names(b_values: Sequence[float | None], echoes: Sequence[float] = ()) -> list[str]:
    """Tell the volumes of one series apart: by b-value or echo time, and else by number."""
    if len(b_values) == 1:
        return [""]
    names = [""] * len(b_values)
    if len(set(b_values)) > 1:
        names = ["" if value is None else f"b={value:g}" for value in b_values]
    elif len(set(echoes)) > 1:
        names = [f"TE={echo:g}" for echo in echoes]
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name} #{number}".strip()
        for number, name in enumerate(names, 1)
    ]
