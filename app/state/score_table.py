"""The table of scores and volumes, as text."""

from gliomap.app.palette import REGION_NAMES
from gliomap.app.state.model import Scores
from gliomap.app.state.open_case import Finding
from gliomap.core.labels import Region

CANNOT_TELL = "cannot tell"
_PENDING = "…"
# Heading, attribute of `RegionScores`, decimals.
_AGAINST_REFERENCE = (
    ("Reference (mL)", "reference_volume_ml", 1),
    ("Dice", "dice", 3),
    ("HD95 (mm)", "hd95", 1),
)


def score_table(finding: Finding, scores: Scores | None) -> list[list[str]]:
    """A row of headings, then a row for each region. `scores` is None until they are known."""
    columns = _AGAINST_REFERENCE if finding.case.reference else ()
    rows = [["", "Volume (mL)", *(heading for heading, _, _ in columns)]]
    for region in Region:
        row = [REGION_NAMES[region], _figure(finding.volumes_ml[region], 1)]
        known = scores[region] if scores else None
        for _, name, decimals in columns:
            value = getattr(known, name) if known else None
            row.append(_PENDING if scores is None else _figure(value, decimals))
        rows.append(row)
    return rows


def _figure(value: float | None, decimals: int) -> str:
    return CANNOT_TELL if value is None else f"{value:.{decimals}f}"
