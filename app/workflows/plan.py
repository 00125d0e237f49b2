"""What a batch does to each case, and where the results go."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from os import PathLike, fspath
from pathlib import Path

from gliomap.app.reports.cohort.analysis.analysis_options import AnalysisOptions, baselines_of
from gliomap.app.reports.cohort.cohort_files import TABLES
from gliomap.core.errors import InputError, SchemeNeeded
from gliomap.core.metrics.lesion_rules import LesionChoice, choose_lesion_rules
from gliomap.core.metrics.response.terms import Basis
from gliomap.core.schemes import find_scheme
from gliomap.segmentation.parameters import (
    Method,
    MethodOrigin,
    Parameter,
    Value,
    name_setting,
    number_or_text,
)
from gliomap.segmentation.registry import FOREST, MethodLike, find_method

PREDICTIONS = "predictions"
REFERENCE = "reference"  # stands for a run's name where the references are followed
MAX_RUNS = 500  # a mistyped range is refused at once

_NAMED = re.compile(r"([\w.+-]+)=(.+)", re.DOTALL)
_BEFORE_SETTING = re.compile(r"[:,]\s*(?=[\w-]+=)")
_RANGE = re.compile(r"(\d{1,10})\.\.(\d{1,10})")
_FOLDER_NAME = re.compile(r'[^./\\:*?"<>|\0-\x1f][^/\\:*?"<>|\0-\x1f]{0,199}')


@dataclass(frozen=True)
class Run:
    """A method with its settings, or a folder of another tool's predictions.

    Attributes
    ----------
    name
        The run's name in the table, and that of its folder of labels.
    method
        The method's name, or ``"predictions"``.
    settings
        The parameters that were given. The others keep their defaults.
    predictions
        The folder or zip file of predictions, if the run is one.
    scheme
        The label scheme of these predictions. It outranks their own metadata.
    definition
        The method, if it is not built in. Without it, the method is looked up by its name.
    digest
        A digest of such a method's code, which `run_batch` sets.
    """

    name: str
    method: str
    settings: Mapping[str, Value | PathLike[str]] = field(default_factory=dict)
    predictions: Path | None = None
    scheme: str | None = None
    definition: Method | None = field(default=None, repr=False, compare=False)
    digest: str = field(default="", repr=False)

    @property
    def model(self) -> str | None:
        """The path of the trained method's model, if it is a run of that method."""
        return str(self.settings["model"]) if self.method == FOREST.name else None

    def find_method(self) -> Method:
        """Return the description of the run's method."""
        return self.definition or find_method(self.method)

    def files(self) -> dict[str, str]:
        """Return the path of each of the method's parameters that is a file."""
        method = self.find_method()
        values = method.settings(self.settings)
        files = (p.name for p in method.parameters_with(self.settings) if p.is_file)
        return {name: str(values[name]) for name in files if values[name]}

    @classmethod
    def of_method(cls, method: MethodLike, settings: Mapping[str, Value], name: str = "") -> "Run":
        """Make a method's run, named after the method and its settings unless `name` is given."""
        definition = find_method(method)
        values = definition.settings(settings)
        for parameter in definition.parameters:
            parameter.check(values[parameter.name])  # a file has no default that would do
        own = definition if definition.origin else None
        name = name or definition.run_name(settings)
        return cls(name, definition.name, dict(settings), definition=own)

    @classmethod
    def of_predictions(cls, folder: str | PathLike[str], name: str = "") -> "Run":
        """Make the run that scores a folder, named after the folder unless `name` is given."""
        path = Path(folder).expanduser().absolute()
        return cls(
            name or path.resolve().name.lstrip(".").removesuffix(".zip"),
            PREDICTIONS,
            predictions=path,
        )


class RunSchemeNeeded(SchemeNeeded):
    """The label scheme of a folder of predictions is ambiguous. Give `prediction_scheme`.

    Attributes
    ----------
    run_name
        The name of the run that scores the folder.
    """

    keyword = "prediction_scheme"
    run_name = ""


@dataclass(frozen=True)
class Plan:
    """The runs of a batch, how it reads labels, and where it writes.

    Attributes
    ----------
    output
        The folder for the labels, the table and the report.
    runs
        What to do on each case, as from `plan_runs`.
    scheme
        The label scheme of the results. It also reads a label file whose own cannot be told.
    reference_scheme
        The scheme in which every reference is read.
    take_grid
        As in `load_case`, for both references and predictions.
    prediction_scheme
        The scheme of the predictions that have no metadata, and whose `Run` has no scheme.
    number_cases
        Whether numbers take the place of all names, or of none. By default private cases get one.
    key_file
        Where to write which number is which case. No other output holds that.
    overwrite
        Also replace a table, report, key or label file that was changed, or that is not gliomap's.
        Such a label file is first copied to ``.gliomap/changed``.
    patterns
        Gives roles by the names of files or series, as in `find_cases`.
    case_table
        A CSV file that lists the cases and their files, as `read_case_table` takes it.
    keep_roles
        Use every image in the role that it was given, as in `prepare_case`.
    after_surgery
        Whether all exams are from after surgery, or none. By default each is judged by itself.
    follow
        Also follow each patient over time on each run's labels, and write `follow_up.csv`.
    visit_table
        A CSV file with the column case, and any of patient, date, steroids, clinical_status,
        radiotherapy_end and baseline. `case_table` may have these columns as well.
    follow_references
        Follow the references too, as a run called ``"reference"``.
    same_patient
        Follow a patient's exams even if their tags or their brains differ.
    basis
        The measure that gives the response.
    analysis
        The baseline run, the primary measure and the covariates of the statistics.
    lesions
        The rules of the lesion-wise scores, as in `score`. By default each case's edition has them.

    Raises
    ------
    InputError
        If there are no runs or too many, a run's name is taken or unfit for a folder, a scheme is
        not valid, or an option of following is given without `follow`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gliomap.app.workflows.plan import Plan, plan_runs
    >>> plan = Plan(Path("results"), plan_runs(["asc"]))
    >>> plan.labels(plan.runs[0], "p1").as_posix()
    'results/asc/p1.nii.gz'
    """

    output: Path
    runs: tuple[Run, ...]
    scheme: str | None = None
    reference_scheme: str | None = None
    take_grid: bool = False
    prediction_scheme: str | None = None
    number_cases: bool | None = None
    key_file: Path | None = None
    overwrite: bool = False
    patterns: Mapping[str, str] = field(default_factory=dict)
    case_table: Path | None = None
    keep_roles: bool = False
    after_surgery: bool | None = None
    follow: bool = False
    visit_table: Path | None = None
    follow_references: bool = False
    same_patient: bool = False
    basis: Basis = Basis.PRODUCTS
    analysis: AnalysisOptions = field(default_factory=AnalysisOptions)
    lesions: LesionChoice = None

    def __post_init__(self) -> None:
        choose_lesion_rules(self.lesions)
        schemes = (self.scheme, self.reference_scheme, self.prediction_scheme)
        for scheme in filter(None, (*schemes, *(run.scheme for run in self.runs))):
            find_scheme(scheme)
        if not 0 < len(self.runs) <= MAX_RUNS:
            raise _run_count_error(len(self.runs))
        if self.basis not in list(Basis):
            raise InputError(f"The basis cannot be {self.basis!r}. Give {' or '.join(Basis)}.")
        options = self.visit_table, self.follow_references, self.same_patient
        if not self.follow and (any(options) or self.basis != Basis.PRODUCTS):
            raise InputError("These options are for following patients. Also give `follow=True`.")
        taken = Counter([self.table.name, self.report.name, self.follow_up_table.name, *TABLES])
        taken.update([REFERENCE] * self.follow_references)
        taken.update(run.name.casefold() for run in self.runs)
        for run in self.runs:
            if not _FOLDER_NAME.fullmatch(run.name) or taken[run.name.casefold()] > 1:
                raise InputError(
                    f"A run cannot be called {run.name!r}: the name is taken, or unfit for a "
                    "folder. Give it another, as in NAME=METHOD or NAME=FOLDER."
                )

    @property
    def table(self) -> Path:
        """The path of `results.csv`."""
        return self.output / "results.csv"

    @property
    def report(self) -> Path:
        """The path of `report.html`."""
        return self.output / "report.html"

    @property
    def follow_up_table(self) -> Path:
        """The path of `follow_up.csv`."""
        return self.output / "follow_up.csv"

    @property
    def followed(self) -> tuple[str, ...]:
        """The names of the runs on whose labels patients are followed."""
        return (*(run.name for run in self.runs), *[REFERENCE] * self.follow_references)

    @property
    def state(self) -> Path:
        """The folder of what a batch needs to resume."""
        return self.output / ".gliomap"

    @property
    def baselines(self) -> tuple[Run, ...]:
        """The runs that each later one's Dice is taken with: all, or of many only the first."""
        return baselines_of(self.runs)

    def folder(self, run: Run) -> Path:
        """Return the folder of a run's label files."""
        return self.output / run.name

    def labels(self, run: Run, case: str) -> Path:
        """Return the path of a run's label file for a case."""
        return self.folder(run) / f"{case}.nii.gz"


def plan_runs(
    methods: Iterable[MethodLike] | Mapping[str, MethodLike],
    given: Mapping[str, Value] | None = None,
    predictions: Iterable[str | PathLike[str]] = (),
) -> tuple[Run, ...]:
    """Make the runs of a batch from methods and folders of predictions.

    Parameters
    ----------
    methods
        Each is ``[NAME=]METHOD[:PARAMETER=VALUE,...]...``. Several values, or a range such as
        ``0..4``, give a run for each combination. A function, an estimator or a `Method` is taken
        as by `segment`. The keys of a mapping name the runs.
    given
        Settings that go to each method that has the parameter and does not set it itself.
    predictions
        Each is ``[NAME=]FOLDER``, a folder or zip file of another tool's label files.

    Returns
    -------
    runs
        The methods' runs and then the predictions', each once.

    Raises
    ------
    InputError
        If a method, parameter or value is not valid, or no method takes a setting in `given`.

    Examples
    --------
    >>> from gliomap.app.workflows.plan import plan_runs
    >>> [run.name for run in plan_runs(["asc:seed=0..2", "coarse=asc:clusters=16"])]
    ['asc', 'asc_seed-1', 'asc_seed-2', 'coarse']
    """
    given = given or {}
    named = methods.items() if isinstance(methods, Mapping) else (("", one) for one in methods)
    runs = _distinct_runs([run for name, one in named for run in _method_runs(name, one, given)])
    if unused := [name for name in given if not any(name in run.settings for run in runs)]:
        chosen = ", ".join(dict.fromkeys(run.method for run in runs)) or "none"
        raise InputError(
            f"No chosen method ({chosen}) has the parameter "
            f"{' or '.join(unused)}. Leave it out, or add a method that has it."
        )
    for text in dict.fromkeys(fspath(folder) for folder in predictions):
        name, folder = ("", text) if Path(text).exists() else _split_name(text)
        runs.append(Run.of_predictions(folder, name))
    return tuple(runs)


def _split_name(text: str) -> tuple[str, str]:
    named = _NAMED.fullmatch(text)
    return (named[1], named[2]) if named else ("", text)


def _method_runs(name: str, chosen: MethodLike, given: Mapping[str, Value]) -> Iterator[Run]:
    assignments: list[str] = []
    if isinstance(chosen, str):
        own_name, text = _split_name(chosen)
        name = name or own_name
        chosen, *assignments = _BEFORE_SETTING.split(text)
        if ":" in chosen:
            raise InputError(
                f"{text!r} sets no parameter. Write it as in asc:seed=1,2:clusters=24."
            )
    method = find_method(chosen)
    parameters = {parameter.name: parameter for parameter in method.parameters}
    own: dict[str, list[Value]] = {}
    for assignment in assignments:
        key, _, values = assignment.partition("=")
        key = key.replace("-", "_")
        if not method.takes(key):
            method.settings({key: values})  # refuses it, and lists the parameters there are
        own.setdefault(key, []).extend(_values(parameters.get(key), values))
    choices = {key: [value] for key, value in given.items() if method.takes(key)} | own
    if (count := prod(map(len, choices.values()))) > MAX_RUNS:
        raise _run_count_error(count)
    varied = [key for key, options in choices.items() if len(options) > 1]
    for combination in product(*choices.values()):
        settings = dict(zip(choices, combination, strict=True))
        full_name = name and "_".join([name, *(name_setting(key, settings[key]) for key in varied)])
        yield Run.of_method(method, settings, full_name)


def _values(parameter: Parameter | None, text: str) -> Iterator[Value]:
    if parameter and parameter.is_file:
        yield str(Path(text).expanduser()) if text else ""
        return
    for word in map(str.strip, text.split(",")):
        if (ends := _RANGE.fullmatch(word)) and (span := range(int(ends[1]), int(ends[2]) + 1)):
            if len(span) > MAX_RUNS:
                raise _run_count_error(len(span))
            yield from span
        else:
            yield parameter.parse(word) if parameter else number_or_text(word)


def _distinct_runs(runs: list[Run]) -> list[Run]:
    """Keep each run once. Those that differ only in a model are named after its file."""
    distinct = {_identity(run): run for run in runs}.values()
    uses = Counter(run.name for run in distinct)
    return [
        replace(run, name="_".join([run.name, *_file_stems(run)])) if uses[run.name] > 1 else run
        for run in distinct
    ]


def _identity(run: Run) -> tuple[object, ...]:
    method = run.find_method()
    # Two functions of a script may have one name, as any two lambdas do.
    code = id(method.code) if method.origin is MethodOrigin.SCRIPT else None
    return run.name, run.method, code, *method.settings(run.settings).items()


def _file_stems(run: Run) -> list[str]:
    return [Path(path).stem for path in run.files().values()]


def _run_count_error(count: int) -> InputError:
    return InputError(
        f"A batch cannot have {count:,} runs. Give from 1 to {MAX_RUNS}, counting each "
        "combination of parameters and each folder of predictions."
    )
