"""Finding the methods of installed packages and of the user's settings."""

import os
import site
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import EntryPoint, distributions
from typing import NamedTuple

from gliomap.core.errors import InputError
from gliomap.core.settings import read_commands, read_section
from gliomap.segmentation.parameters import Method, MethodOrigin
from gliomap.segmentation.plugins.descriptions import RESERVED_NAMES, check_name, describe
from gliomap.segmentation.plugins.failures import explain

GROUP = "gliomap.methods"

_SETTINGS = "settings"


class _Offer(NamedTuple):
    """A method that a package, or else the settings, offers under a name."""

    name: str
    package: str
    describe: Callable[[], Method]

    @property
    def origin(self) -> MethodOrigin:
        return MethodOrigin.PACKAGE if self.package else MethodOrigin.SETTINGS

    def load(self) -> Method:
        try:
            check_name(self.name)
            method = self.describe()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a module may exit as it is imported
            return self.refuse(self.name, explain("loading it", error))
        return replace(method, origin=self.origin, package=self.package)

    def refuse(self, name: str, cause: str) -> Method:
        return Method.broken(name, self.origin, cause, self.package)


def find_loaders(built_in: Collection[str]) -> dict[str, Callable[[], Method]]:
    """Return, by name, a function that describes each method which is not built in.

    Nothing is imported until one is called. None raises: a fault becomes the method's `problem`.
    """
    offers: defaultdict[str, list[_Offer]] = defaultdict(list)
    for offer in (*_of_packages(), *_of_settings()):
        offers[offer.name].append(offer)
    loaders: dict[str, Callable[[], Method]] = {}
    for name, rivals in sorted(offers.items()):
        if name.casefold() in {*built_in, *RESERVED_NAMES}:
            for offer in rivals:
                listed = f"{name}.{offer.package or _SETTINGS}"
                cause = f"the name {name} is one of gliomap's own. Give it another."
                loaders[listed] = partial(offer.refuse, listed, cause)
        elif len(rivals) > 1:
            owners = " and ".join(sorted(offer.package or "your settings" for offer in rivals))
            cause = f"{owners} have a method of this name. Rename or remove one."
            loaders[name] = partial(Method.broken, name, rivals[0].origin, cause)
        else:
            loaders[name] = rivals[0].load
    return loaders


def search_path() -> list[str]:
    """Return the folders of installed packages.

    `python -m` and notebooks put the working folder on Python's path. It may hold anybody's files,
    so it counts only if it would be there anyway.
    """
    meant = [*site.getsitepackages(), site.getusersitepackages()]
    meant += filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    hidden: set[str] = set()
    with suppress(OSError):  # the working folder is gone
        hidden = {os.path.realpath(os.curdir)} - set(map(os.path.realpath, meant))
    return [entry for entry in sys.path if entry and os.path.realpath(entry) not in hidden]


def _of_packages() -> Iterator[_Offer]:
    seen = {"gliomap"}  # the registry has its own methods, whatever an old install says
    for distribution in distributions(path=search_path()):
        with suppress(Exception):  # damaged metadata, which may be of any package
            if points := distribution.entry_points.select(group=GROUP):
                package = distribution.name
                if (key := package.lower().replace("_", "-")) not in seen:
                    seen.add(key)
                    yield from (_Offer(one.name, package, partial(_load, one)) for one in points)


def _load(point: EntryPoint) -> Method:
    method = describe(point.load(), point.name)
    return replace(method, module=method.module or point.module)


def _of_settings() -> Iterator[_Offer]:
    try:
        section = read_commands()
    except InputError as error:
        yield from (_Offer(name, "", partial(_raise, error)) for name in _names_in_settings())
    else:
        for name, table in section.items():
            yield _Offer(name, "", partial(_of_table, name, table))


def _of_table(name: str, table: object) -> Method:
    from gliomap.segmentation.plugins.program_method import ProgramRun
    from gliomap.segmentation.plugins.program_settings import read_program

    program = read_program(name, table)
    return Method(name, program.label or name, "", code=ProgramRun(program))


def _names_in_settings() -> list[str]:
    try:
        return list(read_section("methods"))
    except InputError:
        return [_SETTINGS]


def _raise(error: InputError) -> Method:
    raise error
