"""The viewer's tables, as rows of text. The first row is the heading."""

from collections.abc import Mapping, Sequence
from itertools import islice

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.app.reports.case_tables import count_specks, format_diameters
from gliomap.app.state.case.layer import Layer, measurements_of
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.metrics.diameters import Diameters
from gliomap.core.metrics.measurements import Lesion
from gliomap.core.tissues import Region

Rows = list[list[str]]

PENDING, NOT_AVAILABLE = "…", "n/a"
MAX_LESION_ROWS = 100
SPECKS_MARK = "+"  # in place of a lesion's number
_SHORT_NAMES = {Region.WHOLE: "Whole", Region.CORE: "Core", Region.ENHANCING: "Enh."}
# Each field of `RegionScores` with its name and its number of decimals.
SCORES = {
    "dice": ("Dice", 3),
    "hd95": ("HD95 (mm)", 1),
    "surface_dice": ("Surface Dice", 3),
    "lesion_dice": ("Lesion-wise Dice", 3),
    "lesion_hd95": ("Lesion-wise HD95 (mm)", 1),
    "sensitivity": ("Sensitivity", 3),
    "precision": ("Precision", 3),
    "volume_ml": ("Volume (mL)", 2),
}


def result_table(state: ViewerState) -> Rows:
    """Tabulate the shown segmentation's volumes, with its scores if there is a reference."""
    layer, reference = state.segmentations.shown, state.current.reference
    if layer is None:
        return []
    if reference is None or reference is layer:
        return [["", "mL"], *([REGION_NAMES[r], _volume(layer, r)] for r in Region)]
    return [
        ["", "mL", "Ref. mL", "Dice", "HD95"],
        *(
            [
                r.capitalize(),
                *(_volume(one, r) for one in (layer, reference)),
                *(_score(layer, r, name) for name in ("dice", "hd95")),
            ]
            for r in Region
        ),
    ]


def score_table(layers: Sequence[Layer], name: str) -> Rows:
    """Tabulate one of the `SCORES` for each layer and region."""
    rows = [[layer.name, *(_score(layer, r, name) for r in Region)] for layer in layers]
    return [["", *_SHORT_NAMES.values()], *rows] if rows else []


def pairwise_table(layers: Sequence[Layer], dice: Mapping[frozenset[Layer], float | None]) -> Rows:
    """Tabulate the Dice of each pair of layers. Columns are headed by the rows' numbers."""

    def cell(one: Layer, other: Layer) -> str:
        pair = frozenset((one, other))
        return "" if one is other else _number_text(dice[pair], 3) if pair in dice else PENDING

    rows = [
        [f"{number}  {one.name}", *(cell(one, other) for other in layers)]
        for number, one in enumerate(layers, start=1)
    ]
    return [["", *(str(n + 1) for n in range(len(rows)))], *rows] if len(rows) > 1 else []


def tissue_table(layer: Layer | None) -> Rows:
    """Tabulate the volume of each tissue and region."""
    if layer is None or (measured := measurements_of(layer)) is None:
        return []
    rows = [[layer.title_of(t), _milliliters(ml)] for t, ml in measured.tissues_ml.items()]
    sums = [[REGION_NAMES[r], _volume(layer, r)] for r in (Region.CORE, Region.WHOLE)]
    return [["", "mL"], *(rows if layer.regions != {Region.WHOLE} else ()), *sums]


def lesion_table(layer: Layer | None) -> Rows:
    """Tabulate each lesion's side, volumes and diameters. Further diameters get rows below it.

    The enhancing volume stands beside the diameters. Specks are summed in the last row.
    """
    if (measured := measurements_of(layer)) is None or not measured.lesions:
        return []
    known = [region for region in Region if region in measured.regions]
    parts = [region for region in known if region in (known[0], Region.ENHANCING)]

    def volumes(lesions: Sequence[Lesion]) -> list[str]:
        return [_milliliters(measured.sum_ml(part, lesions) or 0) for part in parts]

    rows = [["", "Side", *(f"{_SHORT_NAMES[part]}\nmL" for part in parts), "RANO\nmm"]]
    for number, one in islice(measured.listed_lesions.items(), MAX_LESION_ROWS):
        first, *others = [*map(_diameters_text, one.listed_diameters)] or [""]
        rows.append([str(number), (one.side or "").capitalize(), *volumes([one]), first])
        rows += [["", "", *[""] * len(parts), text] for text in others]
    if measured.specks:
        rows.append([SPECKS_MARK, "", *volumes(measured.specks), count_specks(measured)])
    return rows


def _milliliters(ml: float) -> str:
    return "< 0.01" if 0 < ml < 0.005 else f"{ml:.2f}"


def _diameters_text(diameters: Diameters) -> str:
    text = format_diameters(diameters)
    return f"{diameters.remark}\n{text if diameters.measurable else f'({text})'}".strip()


def _volume(layer: Layer, region: Region) -> str:
    return (
        _number_text(layer.analysis.measurements.regions_ml[region], 2)
        if layer.analysis
        else PENDING
    )


def _score(layer: Layer, region: Region, name: str) -> str:
    if layer.analysis is None or layer.analysis.scores is None:
        return PENDING
    scores = layer.analysis.scores[region]
    return _number_text(getattr(scores, name) if scores else None, SCORES[name][1])


def _number_text(value: float | None, decimals: int) -> str:
    return NOT_AVAILABLE if value is None else f"{value:.{decimals}f}"
