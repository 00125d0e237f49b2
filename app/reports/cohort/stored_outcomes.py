"""Reading outcomes back: from the JSON that a batch stores, and from `results.csv`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from gliomap.app.reports.cohort.outcomes import (
    COLUMNS,
    MEASURES,
    RANO_MEASURES,
    SEPARATOR,
    Outcome,
    table_row,
)
from gliomap.app.reports.cohort.rano_summary import RanoSummary
from gliomap.core import InputError, Region, RegionScores
from gliomap.core.io.files.comments import CHECKSUM_KEY
from gliomap.core.io.tables.csv_rows import read_rows
from gliomap.segmentation.parameters import Value, number_or_text
from gliomap.segmentation.registry import METHODS

_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")


def outcome_to_json(outcome: Outcome) -> dict[str, Any]:
    """Return an outcome as values that `json.dumps` takes."""
    return {field.name: getattr(outcome, field.name) for field in fields(outcome)} | {
        "error": outcome.error and str(outcome.error),
        "scores": {region: found and vars(found) for region, found in outcome.scores.items()},
        "unscored": sorted(outcome.unscored),
        "rano": vars(outcome.rano),
        "reference_rano": vars(outcome.reference_rano),
    }


def outcome_from_json(content: Mapping[str, Any]) -> Outcome:
    """Read what `outcome_to_json` returned. What is missing has its default."""

    def by_region(values: Mapping[str, Any]) -> dict[Region, Any]:
        return {Region(name): value for name, value in values.items()}

    scores = by_region(content["scores"])
    values = {field.name: content[field.name] for field in fields(Outcome) if field.name in content}
    values |= {
        "error": InputError(content["error"]) if content.get("error") else None,
        "volumes_ml": by_region(content["volumes_ml"]),
        "scores": {region: found and RegionScores(**found) for region, found in scores.items()},
        "check_reasons": tuple(content["check_reasons"]),
        "notes": tuple(content["notes"]),
        "agreement": {run: by_region(dice) for run, dice in content.get("agreement", {}).items()},
        "unscored": frozenset(map(Region, content.get("unscored", ()))),
        **{name: RanoSummary(**content.get(name, {})) for name in ("rano", "reference_rano")},
    }
    return Outcome(**values)


@dataclass(frozen=True)
class TableRow:
    """A row of `results.csv`: its cells that are not empty, and the outcome that they tell."""

    cells: Mapping[str, str]
    outcome: Outcome

    def shows(self, outcome: Outcome) -> bool:
        """Tell whether the row holds nothing but what a batch writes for an outcome."""
        written = table_row(outcome)
        for name, cell in self.cells.items():
            value = written.get(name)
            if cell != str(round(value, 6) if isinstance(value, float) else value).strip():
                return False
        return True


def read_table(path: Path) -> list[TableRow]:
    """Read the table of a batch, also as a spreadsheet saved it, or raise `InputError`."""
    for delimiter in ",;\t":
        with_header = [row.cells for row in read_rows(path, delimiter)[0]]
        if with_header and set(with_header[0]).issuperset(COLUMNS[:3]):
            header, *rows = with_header
            try:
                return [_table_row(dict(zip(header, row, strict=False))) for row in rows]
            except (ValueError, KeyError) as error:
                raise InputError(f"{path} has a row that no batch wrote.") from error
    raise InputError(f"{path} is not the table of a batch.")


def _table_row(row: Mapping[str, str]) -> TableRow:
    cells = {
        k: _FORMULA_GUARD.sub("", cell) for k, cell in row.items() if cell and k != CHECKSUM_KEY
    }

    def number(name: str) -> Any:
        if name not in cells:
            return None
        return int(cells[name]) if cells[name].isdigit() else float(cells[name].replace(",", "."))

    def texts(name: str) -> tuple[str, ...]:
        return tuple(cells[name].split(SEPARATOR)) if name in cells else ()

    scores = {
        region: RegionScores(**{name: number(f"{region}_{name}") for name in MEASURES})
        for region in Region
        if f"{region}_dice" in cells
    }
    method = METHODS.get(cells.get("method", ""))
    parameters: dict[str, Value] = {
        parameter.name: type(parameter.default)(cells[parameter.name].replace(",", "."))
        for parameter in (method.parameters if method else ())
        if parameter.name in cells
    }
    if "method_digest" in cells:  # of a method that is not built in, and may not be installed now
        own = (name for name in cells if name == "seed" or name not in COLUMNS)
        parameters = {name: number_or_text(cells[name]) for name in own}
    outcome = Outcome(
        cells["case"],
        cells["run"],
        InputError(cells["error"]) if "error" in cells else None,
        number("seconds"),
        {region: number(f"{region}_volume_ml") for region in Region},
        scores,
        texts("check_reasons"),
        texts("notes"),
        cells.get("method", ""),
        parameters,
        is_numbered=bool(re.fullmatch(r"case-\d{4,}", cells["case"])),
        lesion_rules=cells.get("lesion_rules", ""),
        in_training={"yes": True, "no": False}.get(cells.get("in_training", "")),
        version=cells.get("version", ""),
        rano=RanoSummary(*map(number, RANO_MEASURES)),
        reference_rano=RanoSummary(*(number(f"reference_{name}") for name in RANO_MEASURES)),
        patient_group=number("patient_group"),
    )
    return TableRow(cells, outcome)
