"""Digests of a method's code, by which a resumed batch notices that it has changed.

A digest may differ though the results would not, which only costs time. It misses the files that a
method opens by itself, and a library that changes under the same version.
"""

import hashlib
import inspect
import io
import pickle
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from gliomap.segmentation.parameters import Method
from gliomap.segmentation.plugins.guarded_run import package_release
from gliomap.segmentation.plugins.program_method import ProgramRun

_MAX_READ_BYTES = 2**22  # of a larger file, such as weights, this much of each end is read
# An argument with another suffix may be a log, which changes while the batch runs.
_PROGRAM_SUFFIXES = (".py", ".sh", ".r", ".m", ".jl", ".pl", ".sif", ".pt", ".pth", ".onnx", ".h5")
_PACKAGE_SUFFIXES = (*_PROGRAM_SUFFIXES, ".so", ".pyd", ".npy", ".npz", ".joblib", ".safetensors")
_BOOKKEEPING = ("__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__")


def installed_digest(method: Method) -> str:
    """Digest a package's release and files, or a program's settings and the scripts they name."""
    if isinstance(method.code, ProgramRun):
        program = replace(method.code.program, label="", timeout=0)
        paths = [Path(word.rpartition("=")[2]) for word in program.command]
        files = [paths[0], *(path for path in paths if path.suffix.lower() in _PROGRAM_SUFFIXES)]
        stated = repr(program)
    else:
        files, stated = _files_of(method.module), package_release(method.package)
    return hashlib.sha256(ascii([stated, *map(_file_digest, files)]).encode()).hexdigest()


def function_digest(function: object) -> tuple[str, list[ModuleType]]:
    """Digest a script's function with all that it refers to, and list the user's modules in that.

    If any of it cannot be read, the digest is a new one each time.
    """
    walker = _Walker()
    try:
        walker.dump(function)
    except Exception:
        return uuid.uuid4().hex, walker.modules
    return walker.digest.hexdigest(), walker.modules


def _files_of(module: str) -> list[Path]:
    """List the code and weights of a module's top-level package."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(module.partition(".")[0]):
            folders = map(Path, spec.submodule_search_locations or ())
            files = sorted(
                f for at in folders for f in at.rglob("*") if f.suffix in _PACKAGE_SUFFIXES
            )
            return files or [Path(spec.origin or "")]
    return []


def _file_digest(path: Path) -> str:
    with suppress(OSError, RuntimeError):
        if (path := path.expanduser()).is_absolute() and path.is_file():
            with path.open("rb") as file:
                start, size = file.read(_MAX_READ_BYTES), file.seek(0, io.SEEK_END)
                file.seek(max(size - _MAX_READ_BYTES, len(start)))
                return f"{size} {hashlib.sha256(start + file.read()).hexdigest()}"
    return ""


class _Walker(pickle.Pickler):
    """Pickles into a digest, with the user's code by its content and a library's by its version.

    Nothing is ever unpickled. cloudpickle's own bytes would differ from one process to the next.
    """

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self.modules: list[ModuleType] = []
        self._seen: set[object] = set()
        super().__init__(self, pickle.HIGHEST_PROTOCOL)

    def write(self, data: Any) -> None:
        self.digest.update(pickle.PickleBuffer(data).raw())

    def persistent_id(self, value: Any) -> Any:
        """Return what stands for a value, or None to pickle it as usual."""
        if isinstance(value, set | frozenset):  # its order differs between processes
            return sorted(value, key=repr)
        if isinstance(value, CodeType):  # without its lines, which any edit above it shifts
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, property | staticmethod | classmethod):
            return [getattr(value, name, None) for name in ("fget", "__func__")]
        if isinstance(value, ModuleType):
            return self._module(value)
        if hasattr(value, "cache_info") and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        if not isinstance(value, FunctionType | type):
            return None
        module = sys.modules.get(value.__module__ or "")
        name = f"{value.__module__}.{value.__qualname__}"
        if value in self._seen:
            return name
        self._seen.add(value)
        described = [name, module and self._module(module)]
        is_own = module is None or _is_own(module)
        if isinstance(value, FunctionType):
            return described + _parts_of(value) if is_own else [*described, _closure_of(value)]
        return described + _members_of(value) if is_own else described

    def _module(self, module: ModuleType) -> list[str]:
        name = module.__name__
        if not _is_own(module):
            top = sys.modules.get(name.partition(".")[0])
            return [name, str(vars(top).get("__version__", "")) if top else ""]
        # A script also holds the batch's own options, whose change must not redo the work.
        if name == "__main__" or module in self.modules:
            return [name]
        self.modules.append(module)
        return [name, *map(_file_digest, _files_of(name))]


def _parts_of(function: FunctionType) -> list[object]:
    used = function.__globals__.keys() & set(_names_in(function.__code__))
    referred = [(name, function.__globals__[name]) for name in sorted(used)]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, _closure_of(function), referred]


def _closure_of(function: FunctionType) -> list[object]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)


def _members_of(kind: type) -> list[object]:
    """List a class's bases, methods and constants, but not what Python adds to it."""
    members = [
        (name, member)
        for name, member in vars(kind).items()
        if name not in _BOOKKEEPING
        and not inspect.ismemberdescriptor(member)
        and (not name.startswith(("__", "_abc")) or name in ("__init__", "__call__"))
    ]
    return [kind.__bases__, members]


def _is_own(module: ModuleType) -> bool:
    """Tell whether a module is the user's: neither Python's, an installed one, nor gliomap's."""
    file = vars(module).get("__file__")
    if module.__name__ == "__main__":
        return True
    if not file or module.__name__.partition(".")[0] == "gliomap":
        return False
    return not any(map(Path(file).is_relative_to, _library_folders()))


@cache
def _library_folders() -> list[str]:
    return [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
