"""Bringing a workspace of version 1 up to version 2."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_OTHER_BRAIN = "Its brain does not match the other exam's well: these may be different patients."
_OF_THE_CASE = ("case", "layers", "brain", "motions", "rulers")


def upgraded(content: Mapping[str, Any]) -> dict[str, Any]:
    """Return the content as version 2 has it. An earlier exam makes it a timeline of two."""
    exam = {name: content[name] for name in _OF_THE_CASE}
    exam |= {"shown": content["layer"], "compared": content["other"]}
    if "after_surgery" in content:
        exam["after_surgery"] = content["after_surgery"]
    exams = [_exam(0) | exam]
    if earlier := content["earlier"]:
        doubts = [] if earlier["same_anatomy"] else [_OTHER_BRAIN]
        kept = {"case": earlier["case"], "layers": [earlier["layer"]], "motion": earlier["motion"]}
        exams.insert(0, _exam(1) | kept | {"shown": 0, "doubts": doubts})
    course = dict.fromkeys(("baseline", "radiotherapy_end", "disease", "targets"))
    return {
        "exams": exams,
        "open_exam": 0,
        "course": {**course, "basis": "products"},
        "view": {**content["view"], "side_by_side": [], "against": None, "subtracting": False},
    }


def _exam(key: int) -> dict[str, Any]:
    """Return an exam on which nothing has been done."""
    visit = ("date", "steroids", "clinical", "confirmed", "proposed_when_confirmed")
    return {
        "key": key,
        "motion": np.eye(4).tolist(),
        "visit": dict.fromkeys(visit),
        "is_dated_by_images": True,
        "motions": {},
        "manual_moves": 0,
        **dict.fromkeys(("compared", "brain")),
        **dict.fromkeys(("doubts", "rulers", "lesion_numbers"), ()),
    }
