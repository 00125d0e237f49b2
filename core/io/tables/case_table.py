"""Reading a table that lists cases, and the image that has each role."""

import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

from gliomap.core.case import Modality
from gliomap.core.errors import InputError
from gliomap.core.io.discovery.case_search import cases_at, only_case
from gliomap.core.io.discovery.entries import CaseEntry, DicomStudy
from gliomap.core.io.files.paths import bare_name, existing_path, full_suffix, is_file, is_folder
from gliomap.core.io.formats.suffixes import READ_SUFFIXES, is_dicom
from gliomap.core.io.loading.candidate_search import split_volume_index
from gliomap.core.io.roles.file_names import NamedFile, role_of
from gliomap.core.io.roles.name_reading import LabelRole, Role
from gliomap.core.io.tables.csv_rows import CsvRow, read_rows
from gliomap.core.io.tables.number_parsing import is_missing
from gliomap.core.progress import Progress

_CASE_COLUMN = re.compile(r"(case|patient|subject|exam)(id|name)?|id")
_SERIES_KEY = re.compile(r"series-\d[\w-]*|(seg|rtstruct)-\d+")
_MAX_ID_LENGTH = 120  # characters, so that a file can be named after it

_Cells = Mapping[Role, str]


def read_case_table(
    table: str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> list[CaseEntry]:
    """Read a CSV table of cases, with the columns case, t1, t1c, t2, flair and reference.

    A cell holds a path, or a DICOM series' key such as series-5. A path is absolute, or relative
    to the case's folder or else to the table's. An empty cell leaves its role empty. For a role
    without a column, the names in the case's folder decide.

    Parameters
    ----------
    table
        The file, as a spreadsheet saves it. Other columns are ignored.
    folder
        Holds the cases' folders, which are named as in the column case. By default the table's.
    progress
        Can cancel the reading.

    Returns
    -------
    list of CaseEntry
        In the order of the rows. A row whose file is missing is listed like any other, and raises
        its error when it is loaded.

    Raises
    ------
    InputError
        If the table cannot be read, lacks its columns, or lists a case or a file twice.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from gliomap.core import Geometry, read_case_table, save_image
    >>> save_image(np.ones((4, 4, 4)), Geometry((4, 4, 4), np.eye(4)), "scan.nii")
    >>> _ = Path("cases.csv").write_text("case,flair" + chr(10) + "first,scan.nii")
    >>> [(entry.id, entry.path.name) for entry in read_case_table("cases.csv")]
    [('first', 'scan.nii')]
    """
    path, progress = existing_path(table), progress or Progress()
    roots = list(dict.fromkeys([existing_path(folder or path.parent), path.parent]))
    entries = []
    lines: dict[str | Path, int] = {}  # on which each case and each file was first listed
    try:
        for line, case, cells in _read_cases(path):
            progress.check()
            case_id = _case_id(case)
            try:
                entry = _entry(case_id, case, cells, roots, progress)
            except InputError as error:
                entry = _bad_entry(case_id, roots[0], cells, f"{path}, line {line}: {error}")
            files: list[str | Path] = [each for _, each in entry.roles if isinstance(each, Path)]
            for listed in [case_id.casefold(), *files]:
                if lines.setdefault(listed, line) != line:
                    kind = "file" if isinstance(listed, Path) else "case"
                    raise InputError(
                        f"lines {lines[listed]} and {line} list the same {kind}. Correct one."
                    )
            entries.append(entry)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return entries


def _read_cases(path: Path) -> list[tuple[int, str, _Cells]]:
    """Return each row's line, its case, and its cell for each role that has a column."""
    header, rows = _find_header(path)
    columns = _columns(header)
    cases: list[tuple[int, str, _Cells]] = []
    for row in rows:
        if row.cells == header.cells or row.cells[0].startswith("#"):
            continue
        if any(row.cells[len(header.cells) :]):
            raise InputError(
                f"line {row.line} has more cells than the header. "
                "Put quotes around a cell that holds the delimiter."
            )
        padded = [*row.cells, *[""] * len(header.cells)]
        cells = {role: padded[at] for role, at in columns.items() if role is not None}
        cells = {role: "" if is_missing(cell) else cell for role, cell in cells.items()}
        if not (case := padded[columns[None]]) and any(cells.values()):
            raise InputError(f"line {row.line} names no case. Fill in its first column.")
        if case:
            cases.append((row.line, case, cells))
    if not cases:
        raise InputError("it lists no case. Add a row for each.")
    return cases


def _find_header(path: Path) -> tuple[CsvRow, list[CsvRow]]:
    """Return the header and the rows below it. The delimiter is the one that gives a header."""
    for delimiter in ",;\t|":
        rows = read_rows(path, delimiter)[0]
        for at, row in enumerate(rows):
            if any(map(_is_case_column, row.cells)) and any(map(_column_role, row.cells)):
                return row, rows[at + 1 :]
    raise InputError(
        "it has no header with the column case and one of t1, t1c, t2, flair and reference. Add it."
    )


def _is_case_column(name: str) -> bool:
    return bool(_CASE_COLUMN.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


def _column_role(name: str) -> Role | None:
    role = LabelRole.REFERENCE if name.casefold().startswith("reference") else role_of(name[:200])
    return LabelRole.REFERENCE if isinstance(role, LabelRole) else role


def _columns(header: CsvRow) -> dict[Role | None, int]:
    """Find each role's column, and under None the case's. Its own name goes before a synonym."""
    found: dict[Role | None, list[int]] = {}
    for at, name in enumerate(header.cells):
        if (role := _column_role(name)) or _is_case_column(name):
            found.setdefault(role, []).append(at)
    columns = {}
    for role, places in found.items():
        own = [at for at in places if header.cells[at].casefold() == (role or "case").casefold()]
        if len(own or places) > 1:
            numbers = " and ".join(str(at + 1) for at in own or places)
            raise InputError(f"columns {numbers} could each be the {role or 'case'}. Keep one.")
        columns[role] = (own or places)[0]
    return columns


def _case_id(case: str) -> str:
    """Make an ID that can name a file. Of an absolute path, only the last part is kept."""
    parts = [part for part in re.split(r"[/\\]", case) if part.strip(".")]
    parts = parts[-1:] if re.match(r"[/\\]|.:", case) else parts
    return re.sub(r'[<>:"|?*\x00-\x1f]', "_", "_".join(parts))[-_MAX_ID_LENGTH:] or "case"


def _entry(
    case_id: str, case: str, cells: _Cells, roots: list[Path], progress: Progress
) -> CaseEntry:
    home = _locate(case, roots)
    home = home if home and is_folder(home) else None
    values = {role: _value(cell, [home, *roots] if home else roots) for role, cell in cells.items()}
    images = [value for role, value in values.items() if value and isinstance(role, Modality)]
    if not images and (home is None or set(cells) >= set(Modality)):
        raise InputError("the row gives no image. Fill it in, or delete it.")
    paths = [value for value in images if isinstance(value, Path)]
    series = next((path for path in paths if is_folder(path) or is_dicom(path)), None)
    if series and not (home and series.is_relative_to(home)):
        base = only_case(series, cases_at(series, progress))
    elif home and not (paths and not any(path.is_relative_to(home) for path in paths)):
        found = cases_at(home, progress)
        is_clear = len(found) == 1 or not paths
        base = only_case(home, found) if is_clear else CaseEntry(case_id, home, ())
    elif paths:
        base = CaseEntry(case_id, paths[0].parent, ())
    else:
        raise InputError("a series is given, but the case's folder does not exist. Check its name.")
    stated = [
        NamedFile(file, bare_name(file), role, layer=layer)
        for role, value in values.items()
        if isinstance(value, Path)
        for file, layer in [split_volume_index(value)]
        if is_file(file) and not is_dicom(file)
    ]
    taken = {file.path for file in stated}
    named = [
        file
        for file in base.files
        if file.path not in taken
        and (file.role if isinstance(file.role, Modality) else LabelRole.REFERENCE) not in values
    ]
    return replace(
        base,
        id=case_id,
        files=(*stated, *named),
        spare=tuple(path for path in base.spare if path not in taken),
        roles=tuple((str(role), value) for role, value in values.items()),
    )


def _bad_entry(case_id: str, folder: Path, cells: _Cells, problem: str) -> CaseEntry:
    """Make the entry of a bad row. It is private, as DICOM is, unless it lists only volumes."""
    suffixes = {full_suffix(Path(cell.partition("#")[0])) for cell in cells.values() if cell}
    study = None if suffixes and suffixes <= set(READ_SUFFIXES) else DicomStudy("", ())
    return CaseEntry(case_id, folder, (), problem=problem, study=study)


def _value(cell: str, folders: list[Path]) -> str | Path:
    """Turn a cell into what `load_case` takes for a role."""
    if not cell:
        return ""
    if path := _locate(cell, folders):
        return path
    if _SERIES_KEY.fullmatch(cell):
        return cell
    raise InputError(f"{cell} is not in {' or '.join(map(str, folders))}. Check the path.")


def _locate(cell: str, folders: list[Path]) -> Path | None:
    """Find a path in the first folder that has it. A table from Windows has backslashes."""
    # macOS stores accents apart from their letters.
    spellings = dict.fromkeys(
        [cell, unicodedata.normalize("NFC", cell), unicodedata.normalize("NFD", cell)]
    )
    for folder, spelling in product(folders, spellings):
        path = Path(os.path.normpath(folder / spelling.replace("\\", "/")))
        if is_folder(path) or is_file(split_volume_index(path)[0]):
            return path
    return None
