"""How a workspace finds its images again, and knows that they are the right ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gliomap import core
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.case.stored_paths import find_moved, find_paths, rebased, store_path
from gliomap.core.case import Case, Origin
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Geometry
from gliomap.core.io.files.limits import MAX_VOXELS
from gliomap.core.io.files.paths import folder_of
from gliomap.core.io.loading.candidate_search import split_volume_index
from gliomap.core.progress import Progress
from gliomap.core.schemes import find_scheme
from gliomap.sample_data import synthetic_case

# Keys of DICOM series, which are no paths and so cannot name the patient.
_NAMELESS_KEY = re.compile(r"((series|seg|rtstruct)(-[0-9a-z]+)+)?")


class ImagesNotFound(InputError):
    """The images are not where the workspace left them, or others have taken their place."""


@dataclass(frozen=True, eq=False)
class CaseLink:
    """A workspace's link to a case's images.

    `origins` are the locations to try, in order. They are None for the synthetic case.
    `as_read` is the JSON data that it was read from, with that workspace's folder, so that a link
    to missing images can be saved again.
    """

    origins: tuple[Origin, ...] | None
    private: bool
    geometry: Geometry
    fingerprints: frozenset[str]
    scheme: str | None
    keep_roles: bool = False
    as_read: tuple[Any, Path] | None = None

    @classmethod
    def of(cls, opened: OpenCase) -> "CaseLink":
        """Make the link to an open case."""
        case = opened.case
        origins = (case.origin,) if case.origin else None
        return cls(
            origins,
            case.private,
            opened.geometry,
            opened.fingerprints,
            case.scheme,
            opened.keep_roles,
        )

    def stored(self, base: Path) -> dict[str, Any]:
        """Return the link as JSON data, for a workspace in the folder `base`."""
        record: dict[str, Any] = {
            "private": self.private,
            "shape": self.geometry.shape,
            "affine": self.geometry.affine.tolist(),
            "fingerprints": sorted(self.fingerprints),
            "scheme": self.scheme,
            "keep_roles": self.keep_roles,
        }
        if self.as_read:
            read, old_base = self.as_read
            record["path"] = rebased(read["path"], old_base, base)
            record["roles"] = {
                role: rebased(value, old_base, base) if isinstance(value, dict) else value
                for role, value in read["roles"].items()
            }
        elif self.origins:
            origin = self.origins[0]
            record["path"] = store_path(origin.path, base, private=self.private)
            record["roles"] = {
                role: self._stored_role(value, origin.path, base)
                for role, value in origin.roles.items()
            }
        return record

    def _stored_role(self, value: str | Path, case_path: Path, base: Path) -> Any:
        """Return a role's value as JSON data. A file's key is a path, and may name the patient."""
        if isinstance(value, str) and (not self.private or _NAMELESS_KEY.fullmatch(value)):
            return value
        path, layer = split_volume_index(folder_of(case_path) / value)
        return {**store_path(path, base, private=self.private), "layer": layer}

    @classmethod
    def from_stored(cls, record: Any, base: Path, located: Path | None = None) -> "CaseLink":
        """Read a link from JSON data. `located` is where the user says that the case is now."""
        x, y, z = (int(length) for length in record["shape"])
        geometry = Geometry((x, y, z), np.array(record["affine"], np.float64).reshape(4, 4))
        if min(x, y, z) < 1 or x * y * z > MAX_VOXELS or not np.isfinite(geometry.affine).all():
            raise ValueError("its grid is impossible")
        origins = as_read = None
        if "path" in record:
            as_read = {"path": dict(record["path"]), "roles": dict(record["roles"])}, base
            origins = _find_origins(*as_read, located)
        scheme = record["scheme"] and find_scheme(record["scheme"]).name
        fingerprints = frozenset(map(str, record["fingerprints"]))
        # Releases that did not store this made their labels on the roles as given.
        private, keep_roles = bool(record["private"]), bool(record.get("keep_roles", True))
        return cls(origins, private, geometry, fingerprints, scheme or None, keep_roles, as_read)

    def at(self, located: Path) -> "CaseLink":
        """Return a link that was read from a file, also leading to where the user says."""
        if self.as_read is None:
            return self
        return replace(self, origins=_find_origins(*self.as_read, located))

    def is_to(self, case: Case) -> bool:
        """Tell whether a case has the very images that were linked."""
        same_grid = self.geometry.matches(case.scan.geometry)
        return same_grid and bool(self.fingerprints & OpenCase.fingerprints_of(case))

    def load(self, progress: Progress) -> Case:
        """Read the case without its reference, which a workspace holds itself.

        Raises `ImagesNotFound` unless a location holds the very images that were linked.
        """
        if self.origins is None:
            case = replace(synthetic_case(), reference=None)
            if self.geometry.matches(case.scan.geometry):
                return case
        why = "they have been moved, renamed or deleted."
        for origin in self.origins or ():
            try:
                case = core.load_case(
                    origin.path,
                    roles=origin.roles,
                    with_reference=False,
                    preferred_grid=self.geometry,
                    progress=progress,
                )
            except InputError as error:
                why = str(error)
                continue
            if self.is_to(case):
                return replace(case, scheme=self.scheme)
            why = f"{origin.path} holds other images than those that the labels were drawn on."
        raise ImagesNotFound(f"The workspace's images cannot be opened: {why}")


def _find_origins(record: Any, base: Path, located: Path | None) -> tuple[Origin, ...]:
    paths = find_paths(record["path"], base)
    if located:
        paths = list(dict.fromkeys([*paths, *find_moved(record["path"], located), located]))
    return tuple(origin for path in paths for origin in _origins(path, record["roles"], base))


def _origins(path: Path, stored_roles: Any, base: Path) -> Iterator[Origin]:
    """Yield the origin at `path`, or nothing if a file that was given a role is gone."""
    roles: dict[str, str | Path] = {}
    for role, value in stored_roles.items():
        if role == "reference":
            continue
        if isinstance(value, str):
            roles[role] = value
        elif found := find_paths(value, base, folder_of(path)):
            roles[role] = Path(f"{found[0]}#{int(value['layer'])}") if value["layer"] else found[0]
        else:
            return
    yield Origin(path, roles)
