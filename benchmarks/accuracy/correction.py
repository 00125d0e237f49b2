"""A simulated user corrects the default method's results with the assistant."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from cohort import DataFolder, dice, markdown, means, table
from copies import reference_of

from accuracy.simulated_user import ErrorRegion, deepest_voxel, largest_error, scribble, sloppy_line
from gliomap.core import CaseEntry, LabelMap, Region, load_case
from gliomap.core.geometry.volume import Array
from gliomap.segmentation import segment
from gliomap.segmentation.editing.assisted import Assistant, Mark
from gliomap.segmentation.editing.selection import Edit, Selection, paint

_STROKES = 5
USERS = {"scribbles": scribble, "sloppy lines": sloppy_line}


def _edited(labels: LabelMap, edit: Edit) -> LabelMap:
    tissues = labels.tissues.copy(order="K")
    tissues[edit.box] = edit.tissues
    return replace(labels, tissues=tissues)


def correct(
    assistant: Assistant,
    labels: LabelMap,
    reference: LabelMap,
    draw: Callable[[ErrorRegion, np.random.Generator], Selection],
) -> tuple[list[Mark], list[LabelMap]]:
    """Return a user's strokes, and the labels before each and at the end."""
    rng, states = np.random.default_rng(0), [labels]
    strokes: list[Mark] = []
    while len(strokes) < _STROKES and (error := largest_error(states[-1], reference)):
        # The assistant is told the stroke and its tissue, and nothing else of the reference.
        stroke = draw(error, rng), error.tissue
        states.append(_edited(states[-1], assistant.stroke(states[-1], *stroke, strokes)))
        strokes.append(stroke)
    return strokes, states


def _score_corrections(entry: CaseEntry) -> dict[str, Array]:
    case = load_case(entry)
    result, reference = segment(case), reference_of(case)
    assistant = Assistant(case.scan, result.clustering)
    outcomes = {"Before": result.labels}
    for name, draw in USERS.items():
        strokes, states = correct(assistant, result.labels, reference, draw)
        labels, painted = states[-1], result.labels
        for stroke in strokes:
            painted = _edited(painted, paint(painted.tissues, *stroke))
        outcomes[f"{_STROKES} assisted {name}"] = labels
        outcomes[f"The same {name}, only painted"] = painted
    empty = LabelMap(np.zeros_like(result.labels.tissues), case.scan.geometry)
    click = deepest_voxel(Selection.of(reference.mask(Region.WHOLE)), empty.geometry)
    outcomes["From empty labels, one click"] = _edited(empty, assistant.start_tumor(empty, click))
    return {name: dice(labels, case) for name, labels in outcomes.items()}


def assisted_correction(data: DataFolder) -> str:
    """Measure Dice before and after a few strokes."""
    cohort = data.cohort("brats")
    cases = cohort.map(_score_corrections)
    rows = [(name, means(np.array([case[name] for case in cases]))) for name in cases[0]]
    return markdown(
        f"On {len(cohort)} BraTS cases, a simulated user who sees the reference draws "
        "a stroke, 3 mm wide and up to 40 mm long, in the largest error of `asc`. A scribble stays "
        "inside the error; a sloppy line lies 1.5 mm aside and overshoots by 3 mm. The click is at "
        "the tumor's deepest point. **Expect less from real use:** the assistant's weights were "
        "fitted to such strokes on these cases, and no person's corrections have been measured.",
        table(("Correction", "Dice"), rows),
    )
