"""The workspace's file format. It links to the images, and holds everything else."""

from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.windowing import Window
from gliomap.app.state.case.saved_exam import SavedExam
from gliomap.app.state.models.camera_model import ZOOM_LIMITS
from gliomap.app.state.models.comparison_model import MAX_SIDE_BY_SIDE
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.overlay_model import OPACITY_LIMITS
from gliomap.app.state.models.series_model import SeriesChoices
from gliomap.app.state.workspace.exam_storage import read_exam, stored_exam
from gliomap.app.state.workspace.series_storage import read_choices, stored_choices
from gliomap.app.state.workspace.stored_values import (
    LARGEST_NUMBER,
    optional,
    read_count,
    read_date,
    read_number,
    read_point,
    stored_date,
)
from gliomap.app.state.workspace.version_1 import upgraded
from gliomap.app.state.workspace.view_settings import ViewSettings
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.io.files.bundle import Bundle, open_bundle, write_bundle
from gliomap.core.metrics.response.terms import Basis, Disease
from gliomap.core.tissues import Region, Tissue
from gliomap.segmentation.follow_up.timeline import Course

WORKSPACE_SUFFIX = ".gliomap"
WORKSPACE_VERSION = 2
_KIND = "workspace"
# Ten times as many as can be followed. A file that lists more is damaged.
_MOST_STORED_EXAMS = 1000


@dataclass(frozen=True)
class SavedFile:
    """A workspace's file as it was when it was read or written."""

    path: Path
    mtime_and_size: tuple[int, int] | None

    @classmethod
    def of(cls, path: Path) -> "SavedFile":
        """Note a file's present time and size."""
        try:
            return cls(path, ((status := path.stat()).st_mtime_ns, status.st_size))
        except OSError:
            return cls(path, None)

    @property
    def has_changed(self) -> bool:
        """Whether the file has been written since."""
        return SavedFile.of(self.path).mtime_and_size not in (self.mtime_and_size, None)


def write_workspace(workspace: Workspace, path: Path, *, overwrite: bool = False) -> None:
    """Write a workspace file, atomically. Raises `OverwriteNeeded` as any output does."""
    arrays: dict[str, Array] = {}
    content = {
        "exams": [stored_exam(exam, arrays, path.absolute().parent) for exam in workspace.exams],
        "open_exam": workspace.open_exam.key,
        "course": _stored_course(workspace.course),
        "view": _stored_view(workspace.view),
    }
    write_bundle(path, _KIND, Bundle(WORKSPACE_VERSION, content, arrays), overwrite=overwrite)


def read_workspace(path: Path, located: Path | None = None) -> Workspace:
    """Read and check a workspace file of any version, without its images.

    `located` is where the user says that the images are now.
    """
    base = path.absolute().parent
    with open_bundle(path, _KIND, WORKSPACE_VERSION) as bundle:
        content = upgraded(bundle.content) if bundle.version < 2 else bundle.content
        if len(content["exams"]) > _MOST_STORED_EXAMS:
            raise ValueError(f"it lists more than {_MOST_STORED_EXAMS} exams")
        exams: dict[int, SavedExam] = {}
        for record in content["exams"]:
            exam = read_exam(record, bundle.arrays, base, located, frozenset(exams))
            if exams.setdefault(exam.key, exam) is not exam:
                raise ValueError("two exams have the same key")
        open_exam = exams[content["open_exam"]]
        view = _read_view(content["view"], open_exam.link.geometry)
        return Workspace(tuple(exams.values()), open_exam, _read_course(content["course"]), view)


def _stored_course(course: Course) -> dict[str, Any]:
    return {
        "baseline": course.baseline,
        "radiotherapy_end": stored_date(course.radiotherapy_end),
        "disease": course.disease,
        "targets": course.targets,
        "basis": course.basis,
    }


def _read_course(record: Any) -> Course:
    return Course(
        baseline=optional(read_count, record["baseline"]),
        radiotherapy_end=read_date(record["radiotherapy_end"]),
        disease=optional(Disease, record["disease"]),
        targets=optional(lambda numbers: tuple(map(read_count, numbers)), record["targets"]),
        basis=Basis(record["basis"]),
    )


def _stored_view(view: ViewSettings) -> dict[str, Any]:
    return {
        "cursor": view.cursor,
        "center": view.center,
        "zoom": view.zoom,
        "channel": view.channel,
        "windows": {name: astuple(window) for name, window in view.windows.items()},
        "layout": view.layout,
        "plane": view.plane.name,
        "overlay": view.overlay,
        "region": view.region,
        "opacity": view.opacity,
        "hidden_tissues": sorted(view.hidden_tissues),
        "outlined": view.outlined,
        "side_by_side": sorted(view.side_by_side),
        "against": view.against,
        "subtracting": view.subtracting,
        "series": stored_choices(view.series),
    }


def _read_view(record: Any, grid: Geometry) -> ViewSettings:
    windows = {name: Window(*map(read_number, pair)) for name, pair in record["windows"].items()}
    side_by_side = [read_count(key) for key in record["side_by_side"]][:MAX_SIDE_BY_SIDE]
    return ViewSettings(
        cursor=grid.nearest_voxel(read_point(record["cursor"])),
        center=grid.nearest_voxel(read_point(record["center"])),
        zoom=ZOOM_LIMITS.clip(read_number(record["zoom"])),
        channel=str(record["channel"]),
        windows={name: one for name, one in windows.items() if one.width > 1 / LARGEST_NUMBER},
        layout=Layout(record["layout"]),
        plane=Plane[record["plane"]],
        overlay=Overlay(record["overlay"]),
        region=Region(record["region"]),
        opacity=OPACITY_LIMITS.clip(read_number(record["opacity"])),
        hidden_tissues=frozenset(map(Tissue, record["hidden_tissues"])) - {Tissue.BACKGROUND},
        outlined=bool(record["outlined"]),
        side_by_side=frozenset(side_by_side),
        against=optional(read_count, record["against"]),
        subtracting=bool(record["subtracting"]),
        series=optional(read_choices, record.get("series")) or SeriesChoices(),
    )
