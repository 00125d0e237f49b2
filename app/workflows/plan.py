"""What a batch does to each case, and where the results go."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gliomap.core.errors import InputError
from gliomap.segmentation.methods import Value, find_method


@dataclass(frozen=True)
class Run:
    """A method with its settings."""

    name: str
    method: str
    settings: Mapping[str, Value]


@dataclass(frozen=True)
class Plan:
    """`scheme` numbers the results, and reads a reference whose own scheme cannot be told.

    `reference_scheme` reads every reference. `take_grid` is as in `load_case`.
    """

    output: Path
    runs: tuple[Run, ...]
    scheme: str | None = None
    reference_scheme: str | None = None
    take_grid: bool = False

    @property
    def table(self) -> Path:
        return self.output / "results.csv"

    def folder(self, run: Run) -> Path:
        return self.output / run.name


def plan_runs(methods: Iterable[str], given: Mapping[str, Value]) -> tuple[Run, ...]:
    """One run for each method. A setting goes to those of the methods that have it."""
    runs = []
    for method in map(find_method, dict.fromkeys(methods)):
        own = {p.name: given[p.name] for p in method.parameters if p.name in given}
        runs.append(Run(method.run_name(own), method.name, own))
    if unused := [name for name in given if not any(name in run.settings for run in runs)]:
        raise InputError(
            f"No chosen method ({', '.join(run.method for run in runs)}) has the parameter "
            f"{' or '.join(unused)}. Leave it out, or add a method that has it."
        )
    return tuple(runs)
