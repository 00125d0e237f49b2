"""The table of volumes and scores, as text."""

from gliomap.app.palette import REGION_NAMES
from gliomap.app.state.model import ViewerState
from gliomap.core.labels import Region

_PENDING = "…"


def score_table(state: ViewerState) -> list[list[str]]:
    """A row of headings, then a row for each region; no rows before there is a result."""
    if state.opened is None or state.finding is None:
        return []
    columns = {
        "": [REGION_NAMES[region] for region in Region],
        "Volume (mL)": [_figure(state.finding.volumes_ml[region], 2) for region in Region],
    }
    if reference := state.opened.reference_volumes_ml:
        columns["Reference (mL)"] = [_figure(reference[region], 2) for region in Region]
        if state.scores is None:
            columns["Dice"] = columns["HD95 (mm)"] = [_PENDING] * len(Region)
        else:
            scores = [state.scores[region] for region in Region]
            columns["Dice"] = [_figure(one.dice if one else None, 3) for one in scores]
            columns["HD95 (mm)"] = [_figure(one.hd95 if one else None, 1) for one in scores]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _figure(value: float | None, decimals: int) -> str:
    return "cannot tell" if value is None else f"{value:.{decimals}f}"
