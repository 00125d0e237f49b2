"""Ties each command to what it does, to when it can be used, and to whether it is checked."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSpinBox, QApplication

from gliomap.app.rendering.slabs import Projection
from gliomap.app.state.display.navigation import go_to_next_lesion
from gliomap.app.state.display.panes import (
    active_pane,
    scroll,
    shown_channel,
    toggle_maximized,
    toggle_projection,
)
from gliomap.app.state.models.modes import Layout, Overlay, Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import (
    CHANNELS,
    LAYOUTS,
    OVERLAYS,
    RESHAPINGS,
    TISSUES,
    TOOLS,
    Actions,
    Command,
)
from gliomap.app.viewer.controllers.controller_set import ControllerSet
from gliomap.app.viewer.views.interactive_view import ZOOM_STEP
from gliomap.app.viewer.views.pane_grid import PaneGrid
from gliomap.core.tissues import Tissue

Handlers = Mapping[Command, Callable[[], object]]

_OPACITY_STEP = 0.1  # added at each key press
_BRUSH_STEP = 1.25  # a factor at each key press
_SLAB_STEP_MM = 2
_PROJECTIONS = {Command.MIP: Projection.MAXIMUM, Command.MINIP: Projection.MINIMUM}
_SLICE_STEPS = {
    Command.NEXT_SLICE: 1,
    Command.PREVIOUS_SLICE: -1,
    Command.TEN_SLICES_ON: 10,
    Command.TEN_SLICES_BACK: -10,
}
_WITHOUT_A_CASE = {
    *(Command.OPEN_FOLDER, Command.OPEN_FILE, Command.OPEN_SYNTHETIC, Command.QUIT),
    *(Command.HELP, Command.ABOUT, Command.NEUROLOGICAL, Command.CANCEL),
    *(Command.AUTOMATIC, Command.HIDE_PATIENT, Command.SCALE),
}


class CommandBinding:
    """Connects the actions to the state and the controllers, and keeps them up to date.

    `window_handlers` are those of the commands that the window carries out itself.
    """

    def __init__(
        self,
        state: ViewerState,
        actions: Actions,
        controllers: ControllerSet,
        panes: PaneGrid,
        window_handlers: Handlers,
    ) -> None:
        self._state, self._actions, self._controllers = state, actions, controllers
        handlers = {
            **_file_handlers(state, controllers, panes),
            **_list_handlers(controllers),
            **_edit_handlers(state, controllers),
            **_date_handlers(state, controllers),
            **_view_handlers(state, controllers, panes),
            **_series_handlers(state, controllers, panes),
            **window_handlers,
        }
        for command, handler in handlers.items():
            actions[command].triggered.connect(partial(self._run, handler))
        for command in _switches(state):
            actions[command].toggled.connect(partial(_set_switch, state, command))
        for command in (*_switches(state), *_choices(state)):
            actions[command].setCheckable(True)
        for command in (*_SLICE_STEPS, Command.NEXT_DATE, Command.PREVIOUS_DATE, Command.FINISH):
            # Elsewhere these keys belong to lists and number fields.
            actions[command].setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            panes.addAction(actions[command])
        self._connect_signals()
        self._update_checked()
        self._update_enabled()

    def _connect_signals(self) -> None:
        state, workers = self._state, self._controllers.workers
        for signal in (
            state.current.opened_changed,
            state.overlay.changed,
            state.tools.changed,
            state.camera.neurological_changed,
            state.contrast.channel_changed,
            state.contrast.smooth_changed,
            state.series.choices_changed,
            state.series.show_panel_changed,
            state.layout.active_pane_changed,
            state.comparison.subtracting_changed,
            state.layout.mode_changed,
            state.layout.show_method_changed,
            state.layout.show_sidebar_changed,
            state.worklist.automatic_changed,
            state.timeline.anonymous_changed,
        ):
            signal.connect(self._update_checked)
        for signal in (
            state.worklist.changed,
            state.current.changed,
            state.timeline.exams_changed,
            state.timeline.missing_changed,
            state.timeline.follow_up_changed,
            state.segmentations.changed,
            state.overlay.mode_changed,
            state.edited,
        ):
            signal.connect(self._update_enabled)
        workers.running.busy_changed.connect(self._update_enabled)
        workers.editing.busy_changed.connect(self._update_enabled)

    def _run(self, handler: Callable[[], object], _checked: bool = False) -> None:
        handler()
        self._update_checked()  # Qt unchecks a choice that is chosen again

    def _update_checked(self) -> None:
        for command, checked in (_switches(self._state) | _choices(self._state)).items():
            self._actions[command].setChecked(checked)

    def _update_enabled(self) -> None:
        state, actions, editor = self._state, self._actions, self._controllers.editor
        opened, worklist = state.current.opened, state.worklist.entries
        layer, compared = state.segmentations.shown, state.segmentations.compared
        images = opened.case.scan.images if opened else {}
        idle = not self._controllers.workers.running.busy
        pair = layer and compared and layer is not compared
        has_confidence = layer and layer.confidence is not None
        needs: dict[Command, object] = {
            **_date_needs(state),
            **dict.fromkeys(_WITHOUT_A_CASE, True),
            **{command: name in state.contrast.channels for name, command in CHANNELS.items()},
            **_list_needs(state),
            **dict.fromkeys((Command.EXPORT_LABELS, Command.EXPORT_MEASUREMENTS), layer),
            **dict.fromkeys((Command.STROKE_TOOL, Command.PIECE_TOOL, Command.SEED_TOOL), images),
            **dict.fromkeys((Command.CLUSTERS_OVERLAY, Command.SEQUENCES_LAYOUT), images),
            **dict.fromkeys((Command.SIDE_BY_SIDE_LAYOUT, Command.DIFFERENCE_OVERLAY), pair),
            **dict.fromkeys(
                (Command.CONFIDENCE_OVERLAY, Command.EXPORT_CONFIDENCE), has_confidence
            ),
            Command.CLOSE_CASE: opened or worklist,
            Command.ASSIGN_ROLES: opened and opened.case.origin,
            Command.KEEP_ROLES: opened and images and opened.case.origin,
            Command.NUMBER_REFERENCE: opened and opened.case.origin and opened.case.reference_file,
            Command.SEGMENT: opened and idle,
            **dict.fromkeys((Command.ADD_EXAM, Command.ADD_EXAM_FILES), images),
            Command.REPORT: layer and images,
            Command.GO_TO_TUMOR: layer,
            Command.UNDO: editor.can_undo,
            Command.REDO: editor.can_redo,
            **dict.fromkeys((Command.INTERPOLATE, *RESHAPINGS.values()), editor.shown),
            Command.BRAIN_OVERLAY: state.current.brain,
            Command.ALIGNMENT_OVERLAY: len(images) > 1,
        }
        for command, action in actions.items():
            action.setEnabled(bool(needs.get(command, opened)))
        if opened and not actions[OVERLAYS[state.overlay.mode]].isEnabled():
            state.overlay.mode = Overlay.TISSUES
        if opened and not actions[LAYOUTS[state.layout.mode]].isEnabled():
            state.layout.set_mode(Layout.PLANES)
        if not actions[Command.SUBTRACT_DATES].isEnabled():
            state.comparison.subtracting = False


def _list_needs(state: ViewerState) -> dict[Command, bool]:
    """Tell for each command on the worklist whether it can be used."""
    worklist, index = state.worklist, state.worklist.index
    of_the_list = (
        *(Command.NEXT_CASE, Command.PREVIOUS_CASE, Command.BATCH),
        *(Command.DECISIONS_FOLDER, Command.BATCH_OUTLINES, Command.WRITE_KEY),
    )
    return {
        **dict.fromkeys(of_the_list, bool(worklist.entries)),
        **dict.fromkeys((Command.REJECT, Command.NOTE), index is not None),
        Command.ACCEPT: index is not None and state.segmentations.shown is not None,
        Command.TAKE_BACK: bool(worklist.undo_stack),
        Command.MARK_UNREAD: index is not None and not worklist.is_unread(index),
    }


def _date_needs(state: ViewerState) -> dict[Command, bool]:
    """Tell for each command on the timeline whether it can be used."""
    keys, key = state.timeline.keys, state.timeline.open_key
    is_first, is_last = key is None or key == keys[0], key is None or key == keys[-1]
    undated = key is not None and state.timeline.open_exam.visit.date is None
    of_several = (
        *(Command.EXAMS_LAYOUT, Command.GROWTH_OVERLAY, Command.SUBTRACT_DATES),
        *(Command.NEXT_DATE, Command.PREVIOUS_DATE, Command.REMOVE_EXAM),
    )
    return {
        **dict.fromkeys(of_several, len(keys) > 1),
        Command.ADD_LISTED: bool(state.worklist.same_patient),
        Command.EXPORT_FOLLOW_UP: state.timeline.follow_up is not None,
        Command.LOCATE_EXAMS: bool(state.timeline.missing),
        Command.CARRY: not is_last and state.segmentations.shown is not None,
        Command.MOVE_EARLIER: undated and not is_first,
        Command.MOVE_LATER: undated and not is_last,
    }


def _switches(state: ViewerState) -> dict[Command, bool]:
    """Tell for each on-off command whether it is on."""
    return {
        Command.OVERLAY: state.overlay.visible,
        Command.OUTLINED: state.overlay.outlined,
        Command.REFERENCE: state.overlay.show_reference,
        Command.DIAMETERS: state.overlay.show_diameters,
        Command.CROSSHAIR: state.overlay.show_crosshair,
        Command.SMOOTH: state.contrast.smooth,
        Command.NEUROLOGICAL: state.camera.neurological,
        Command.SUBTRACT_DATES: state.comparison.subtracting,
        Command.IN_3D: state.tools.in_3d,
        Command.SHOW_METHOD: state.layout.show_method,
        Command.SERIES_PANEL: state.series.show_panel,
        Command.SIDEBAR: state.layout.show_sidebar,
        Command.AUTOMATIC: state.worklist.automatic,
        Command.HIDE_PATIENT: state.timeline.anonymous,
    }


def _set_switch(state: ViewerState, command: Command, on: bool) -> None:
    match command:
        case Command.OVERLAY:
            state.overlay.visible = on
        case Command.OUTLINED:
            state.overlay.outlined = on
        case Command.REFERENCE:
            state.overlay.show_reference = on
        case Command.DIAMETERS:
            state.overlay.show_diameters = on
        case Command.CROSSHAIR:
            state.overlay.show_crosshair = on
        case Command.SMOOTH:
            state.contrast.smooth = on
        case Command.NEUROLOGICAL:
            state.camera.neurological = on
        case Command.SUBTRACT_DATES:
            state.comparison.subtracting = on
        case Command.IN_3D:
            state.tools.in_3d = on
        case Command.SERIES_PANEL:
            state.series.show_panel = on
        case Command.SHOW_METHOD:
            state.layout.show_method = on
        case Command.SIDEBAR:
            state.layout.show_sidebar = on
        case Command.AUTOMATIC:
            state.worklist.automatic = on
        case Command.HIDE_PATIENT:
            state.timeline.anonymous = on


def _choices(state: ViewerState) -> dict[Command, bool]:
    """Tell for each command that chooses one of several values whether that is the chosen one."""
    projection = state.series.choices.projections.get(active_pane(state).slot(state))
    return {
        Command.THRESHOLD: state.tools.threshold is not None,
        Command.KEEP_ROLES: bool(state.current.opened and state.current.opened.keep_roles),
        **{command: tool is state.tools.active for tool, command in TOOLS.items()},
        **{command: tissue is state.tools.tissue for tissue, command in TISSUES.items()},
        **{command: layout is state.layout.mode for layout, command in LAYOUTS.items()},
        **{command: overlay is state.overlay.mode for overlay, command in OVERLAYS.items()},
        **{command: name == state.contrast.shown for name, command in CHANNELS.items()},
        **{command: one is projection for command, one in _PROJECTIONS.items()},
    }


def _file_handlers(state: ViewerState, controllers: ControllerSet, panes: PaneGrid) -> Handlers:
    cases, exporter = controllers.cases, controllers.exporter
    choose_file = controllers.chooser.existing_file
    export = controllers.export_when_prepared

    def copy_screenshot() -> None:
        QApplication.clipboard().setImage(panes.screenshot())
        state.message.emit("The views are on the clipboard.")

    return {
        Command.OPEN_FOLDER: cases.choose_folder,
        Command.OPEN_FILE: cases.choose_file,
        Command.OPEN_SYNTHETIC: cases.open_synthetic,
        Command.ASSIGN_ROLES: cases.assign_roles,
        Command.IMPORT_LABELS: lambda: choose_file(
            "Import a segmentation", controllers.segmenter.import_labels
        ),
        Command.IMPORT_NUMBERED: lambda: choose_file(
            "Import a segmentation", controllers.segmenter.import_numbered
        ),
        Command.KEEP_ROLES: cases.switch_keeping_roles,
        Command.NUMBER_REFERENCE: cases.number_reference,
        Command.SAVE: controllers.saver.save,
        Command.SAVE_AS: controllers.saver.save_as,
        Command.EXPORT_LABELS: partial(export, exporter.ask_labels),
        Command.EXPORT_CONFIDENCE: partial(export, exporter.ask_confidence),
        Command.EXPORT_MEASUREMENTS: partial(export, exporter.ask_measurements),
        Command.REPORT: partial(
            export, partial(exporter.ask_report, controllers.workers.previewing)
        ),
        Command.KEY_IMAGE: panes.add_key_image,
        Command.EXPORT_FOLLOW_UP: partial(export, exporter.ask_follow_up),
        Command.SCREENSHOT: lambda: exporter.ask_screenshot(panes.screenshot()),
        Command.COPY_SCREENSHOT: copy_screenshot,
        Command.CLOSE_CASE: cases.close_case,
    }


def _list_handlers(controllers: ControllerSet) -> Handlers:
    decider, folders = controllers.decider, controllers.folders
    return {
        Command.ACCEPT: decider.accept,
        Command.REJECT: decider.reject,
        Command.TAKE_BACK: decider.take_back,
        Command.MARK_UNREAD: decider.mark_unread,
        Command.NEXT_CASE: partial(controllers.cases.step, 1),
        Command.PREVIOUS_CASE: partial(controllers.cases.step, -1),
        Command.DECISIONS_FOLDER: folders.choose_folder,
        Command.BATCH_OUTLINES: folders.choose_batch,
        Command.WRITE_KEY: folders.write_key,
    }


def _date_handlers(state: ViewerState, controllers: ControllerSet) -> Handlers:
    adder, chooser, exam = controllers.exam_adder, controllers.chooser, controllers.exam_commands

    def move(steps: int) -> None:
        state.timeline.move(state.timeline.open_exam.key, steps)

    return {
        Command.ADD_EXAM: lambda: chooser.existing_folder(
            "The folder of an exam, or of several", adder.add
        ),
        Command.ADD_EXAM_FILES: lambda: chooser.existing_files(
            "Any one file of each exam, or their workspaces", adder.add
        ),
        Command.ADD_LISTED: partial(adder.add_listed, controllers.folders.work_path),
        Command.LOCATE_EXAMS: controllers.locator.ask,
        Command.NEXT_DATE: partial(state.step_exam, 1),
        Command.PREVIOUS_DATE: partial(state.step_exam, -1),
        Command.CARRY: _in_turn(controllers.finish_edits, exam.carry),
        Command.SET_DATE: exam.ask_date,
        Command.MOVE_EARLIER: partial(move, -1),
        Command.MOVE_LATER: partial(move, 1),
        Command.REMOVE_EXAM: _in_turn(controllers.finish_edits, exam.remove),
    }


def _edit_handlers(state: ViewerState, controllers: ControllerSet) -> Handlers:
    tools, editor, toolbox = state.tools, controllers.editor, controllers.toolbox

    def choose_tool(tool: Tool) -> None:
        tools.active = tool

    def choose_tissue(tissue: Tissue) -> None:
        tools.tissue = tissue

    def take_threshold() -> None:
        state.take_threshold(active_pane(state).sequence(state))

    def switch_threshold() -> None:
        if tools.threshold:
            tools.threshold = None
        else:
            take_threshold()

    return {
        Command.THRESHOLD: switch_threshold,
        Command.THRESHOLD_HERE: take_threshold,
        **{
            command: _in_turn(toolbox.release, _leave_number_field, partial(editor.reshape, how))
            for how, command in RESHAPINGS.items()
        },
        Command.UNDO: _in_turn(toolbox.release, editor.undo),
        Command.REDO: _in_turn(toolbox.release, editor.redo),
        Command.FINISH: toolbox.finish,
        Command.CANCEL: controllers.cancel,
        Command.INTERPOLATE: lambda: editor.interpolate(
            state.camera.slicer(tools.drawn_plane).axis
        ),
        Command.LARGER_BRUSH: lambda: tools.set_brush(tools.brush_mm * _BRUSH_STEP),
        Command.SMALLER_BRUSH: lambda: tools.set_brush(tools.brush_mm * (1 / _BRUSH_STEP)),
        **{command: partial(choose_tool, tool) for tool, command in TOOLS.items()},
        **{command: partial(choose_tissue, tissue) for tissue, command in TISSUES.items()},
    }


def _view_handlers(state: ViewerState, controllers: ControllerSet, panes: PaneGrid) -> Handlers:
    camera, contrast, layout, overlay = state.camera, state.contrast, state.layout, state.overlay

    def step_slice(steps: int) -> None:
        scroll(state, layout.active_plane if layout.mode is Layout.PLANES else layout.plane, steps)

    return {
        Command.NEXT_SEQUENCE: partial(contrast.step_channel, 1),
        Command.PREVIOUS_SEQUENCE: partial(contrast.step_channel, -1),
        Command.AUTO_WINDOW: lambda: contrast.reset_windows([shown_channel(state)]),
        Command.LESS_OPAQUE: lambda: overlay.set_opacity(overlay.opacity - _OPACITY_STEP),
        Command.MORE_OPAQUE: lambda: overlay.set_opacity(overlay.opacity + _OPACITY_STEP),
        Command.GO_TO_TUMOR: partial(go_to_next_lesion, state),
        Command.ZOOM_IN: partial(camera.zoom_by, ZOOM_STEP),
        Command.ZOOM_OUT: partial(camera.zoom_by, 1 / ZOOM_STEP),
        Command.RESET_VIEWS: panes.reset_views,
        Command.MAXIMIZE: lambda: toggle_maximized(state, layout.active_pane),
        **{command: partial(contrast.select_channel, name) for name, command in CHANNELS.items()},
        **{command: partial(layout.set_mode, mode) for mode, command in LAYOUTS.items()},
        **{
            command: _in_turn(controllers.toolbox.release, partial(overlay.toggle, mode))
            for mode, command in OVERLAYS.items()
        },
        **{command: partial(step_slice, steps) for command, steps in _SLICE_STEPS.items()},
    }


def _series_handlers(state: ViewerState, controllers: ControllerSet, panes: PaneGrid) -> Handlers:
    series, chooser, add = state.series, controllers.chooser, controllers.series.add
    return {
        Command.CHOOSE_IMAGE: panes.open_chooser,
        Command.ADD_SERIES: lambda: chooser.existing_file("A volume, or one file of a series", add),
        Command.ADD_DICOM_SERIES: lambda: chooser.existing_folder("The folder of a series", add),
        Command.THICKER_SLAB: lambda: series.set_slab(series.choices.slab_mm + _SLAB_STEP_MM),
        Command.THINNER_SLAB: lambda: series.set_slab(series.choices.slab_mm - _SLAB_STEP_MM),
        **{
            command: partial(toggle_projection, state, one) for command, one in _PROJECTIONS.items()
        },
    }


def _leave_number_field() -> None:
    """Have a number that is being typed taken, and the keys go to the window again."""
    if isinstance(field := QApplication.focusWidget(), QAbstractSpinBox):
        field.clearFocus()


def _in_turn(*steps: Callable[[], object]) -> Callable[[], None]:
    def run() -> None:
        for step in steps:
            step()

    return run
