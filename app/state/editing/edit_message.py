"""What a correction changed, in words."""

from itertools import groupby

from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.segmentation.editing.edit_summary import EditSummary

_MOST_RUNS = 4  # of slices; more are given as a count and a span


def describe_edit(summary: EditSummary, plane: Plane, slicer: Slicer) -> str:
    """Give the changed volumes, and the slices as the plane's view numbers them."""
    volumes = {
        "added": summary.added_ml,
        "removed": summary.removed_ml,
        "relabeled": summary.relabeled_ml,
    }
    what = ", ".join(f"{_volume(ml)} {verb}" for verb, ml in volumes.items() if ml)
    numbers = sorted(slicer.slice_index((i, i, i)) + 1 for i in summary.slices[slicer.axis])
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    slices = f"{plane.name.lower()} slice{'s' * (len(numbers) > 1)}"
    if len(runs) > _MOST_RUNS:
        return f"{what}, on {len(numbers)} {slices} from {numbers[0]} to {numbers[-1]}."
    spans = (f"{run[0]}\N{EN DASH}{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"{what}, on {slices} {', '.join(spans)}."


def _volume(ml: float) -> str:
    return "<0.01 mL" if ml < 0.01 else f"{ml:.{2 if ml < 1 else 1}f} mL"
