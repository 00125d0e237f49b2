"""From a covariate's cells to subgroups: a level for each category, or a split at the median."""

import re
from collections.abc import Mapping
from statistics import median

from gliomap.app.reports.cohort.analysis.distributions import Subgroup
from gliomap.core import InputError
from gliomap.core.io.tables.number_parsing import (
    find_decimal_mark,
    is_missing,
    to_number,
    without_unit,
)

OTHER, MISSING = "(other)", "(missing)"

_MAX_LEVELS = 20  # the smaller ones are pooled
_MAX_CODES = 5  # so few numbers, such as grades, are categories if they repeat
_NUMERIC_SHARE = 0.8  # of a numeric column's filled cells; the rest, such as ">89", are missing
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}\b.*|(?:19|20)\d\d[01]\d[0-3]\d")


def split_by(
    covariate: str, cells: Mapping[str, str], patients: Mapping[str, int]
) -> tuple[list[Subgroup], list[str]]:
    """Divide cases by their cells, and return notes too. Raises `InputError` if it gives none.

    A level that only one patient has may identify them, so it is never named.
    """
    # "None" is a treatment, and a dash a result if others have a plus.
    meant = {"none", *"-" * ("+" in cells.values())}
    filled = {c: cell for c, cell in cells.items() if not is_missing(cell) or cell.lower() in meant}
    if any(map(_DATE.fullmatch, filled.values())):
        raise InputError("dates")
    texts = without_unit(list(filled.values()))
    mark = find_decimal_mark([texts])[0] or "."
    parsed = zip(filled, (to_number(text, mark) for text in texts), strict=True)
    numbers = {case: number for case, number in parsed if number is not None}
    is_numeric = bool(numbers) and len(numbers) >= _NUMERIC_SHARE * len(filled)
    notes = []
    if is_numeric and len(set(numbers.values())) > min(_MAX_CODES, len(numbers) / 2):
        levels = _halves(numbers)
        if unread := len(filled) - len(numbers):
            notes.append(f"{unread} value(s) of {covariate} are no number, and count as missing.")
    else:
        levels = _categories(
            filled | {c: f"{n:g}" for c, n in numbers.items() if is_numeric}, patients
        )
    if len(levels) < 2:
        raise InputError("no two groups")
    levels[MISSING] = set(cells).difference(*levels.values())
    return [Subgroup(covariate, name, frozenset(own)) for name, own in levels.items() if own], notes


def _halves(numbers: Mapping[str, float]) -> dict[str, set[str]]:
    cut = median(numbers.values())
    is_highest = cut == max(numbers.values())  # then nothing lies above it
    low = {case for case, n in numbers.items() if n < cut or (n == cut and not is_highest)}
    below, above = ("<", ">=") if is_highest else ("<=", ">")
    return {f"{below} {cut:g}": low, f"{above} {cut:g}": set(numbers) - low} if low else {}


def _categories(cells: Mapping[str, str], patients: Mapping[str, int]) -> dict[str, set[str]]:
    spellings: dict[str, str] = {}
    members: dict[str, set[str]] = {}
    for case, cell in cells.items():
        members.setdefault(spellings.setdefault(cell.casefold(), cell), set()).add(case)
    shared = [name for name, own in members.items() if len({patients[c] for c in own}) > 1]
    largest = sorted(shared, key=lambda name: -len(members[name]))[:_MAX_LEVELS]
    levels = {name: members[name] for name in sorted(largest, key=str.casefold)}
    if rest := set(cells).difference(*levels.values()):
        levels.setdefault(OTHER, set()).update(rest)
    return levels
