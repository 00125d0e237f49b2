"""The bar above the views, and the strip of tools beside them."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import (
    QMenu,
    QPushButton,
    QSizePolicy,
    QSlider,
    QToolBar,
    QToolButton,
    QWidget,
)

from gliomap.app.rendering.planes import Plane
from gliomap.app.state.models.layout_model import LayoutModel
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.overlay_model import OPACITY_LIMITS, OverlayModel
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import (
    CHANNELS,
    LAYOUTS,
    OVERLAYS,
    STARTS_A_GROUP,
    Actions,
    Command,
)
from gliomap.app.viewer.widgets.controls import ChoiceBox, button_for, row
from gliomap.app.viewer.widgets.panel import Panel, StatePanel
from gliomap.app.viewer.widgets.series_menu import SeriesMenu, add_images, menu_text

_OTHER_WIDTH = 96


def _toolbar(name: str) -> QToolBar:
    bar = QToolBar(name)
    bar.setMovable(False)
    bar.setIconSize(QSize(20, 20))
    bar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
    return bar


def tool_strip(actions: Actions) -> QToolBar:
    """Make the strip of tools, with undo and redo."""
    strip = _toolbar("Tools")
    for command in (*(c for c in Command if c.menu == "Tools"), Command.UNDO, Command.REDO):
        if command in STARTS_A_GROUP or command is Command.UNDO:
            strip.addSeparator()
        strip.addAction(actions[command])
    return strip


def top_bar(state: ViewerState, actions: Actions) -> QToolBar:
    """Make the bar of files, layouts, images and overlay settings."""
    bar = _toolbar("Main")

    def add(*commands: Command) -> None:
        bar.addActions([actions[command] for command in commands])

    add(Command.OPEN_FOLDER, Command.SAVE, Command.EXPORT_LABELS, Command.SCREENSHOT)
    bar.addSeparator()
    add(*LAYOUTS.values())
    bar.addWidget(_PlaneChoice(state.layout))
    bar.addSeparator()
    add(*CHANNELS.values())
    bar.addWidget(_OtherImages(state))
    add(Command.SERIES_PANEL, Command.CONTRAST)
    bar.addSeparator()
    add(Command.OVERLAY, Command.OUTLINED)
    bar.addWidget(_OverlayControls(state.overlay, actions))
    gap = QWidget()
    gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    bar.addWidget(gap)
    bar.addWidget(button_for(actions[Command.SEGMENT], role="primary"))
    for command in CHANNELS.values():
        if isinstance(widget := bar.widgetForAction(actions[command]), QToolButton):
            widget.setMinimumHeight(30)
    return bar


class _PlaneChoice(Panel):
    def __init__(self, layout: LayoutModel) -> None:
        super().__init__(layout.plane_changed)
        self._layout = layout
        self._choice = ChoiceBox("Plane", layout.set_plane)
        self._choice.setToolTip("The plane of the layouts that show one, and of Dice by slice")
        self.setLayout(row(self._choice))

    def refresh(self) -> None:
        self._choice.set_options(
            {plane: plane.name.capitalize() for plane in Plane}, self._layout.plane
        )


class _OtherImages(StatePanel):
    """A menu of all images, which names the shown one if that has no button."""

    def __init__(self, state: ViewerState) -> None:
        super().__init__(state, state.contrast.channel_changed, state.series.choices_changed)
        self._button = QPushButton()
        self._button.setAccessibleName("Other images")
        self._button.setToolTip("Show any series of the exam, such as ADC, DWI or SWI")
        self._button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._button.setFixedWidth(_OTHER_WIDTH)
        self._button.setMenu(SeriesMenu(self, state, self._fill))
        self.setLayout(row(self._button))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)

    def refresh(self) -> None:
        name = self._state.contrast.shown
        name = "Other" if name in CHANNELS else name
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, _OTHER_WIDTH - 34)
        self._button.setText(menu_text(short))

    def _fill(self, menu: QMenu) -> None:
        state = self._state
        add_images(menu, state, state.timeline.open_exam, state.contrast.shown, state.contrast.show)


class _OverlayControls(Panel):
    def __init__(self, overlay: OverlayModel, actions: Actions) -> None:
        super().__init__(overlay.changed)
        self._overlay = overlay
        self._actions = actions
        self._choice = ChoiceBox("Overlay", self._choose)
        self._opacity = QSlider(Qt.Orientation.Horizontal)
        self._opacity.setAccessibleName("Opacity")
        self._opacity.setToolTip("Opacity (A, D)")
        self._opacity.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._opacity.setFixedWidth(90)
        self._opacity.setRange(*(round(100 * limit) for limit in OPACITY_LIMITS))
        self._opacity.valueChanged.connect(lambda value: overlay.set_opacity(value / 100))
        self.setLayout(row(self._choice, self._opacity))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self._choice.setSizeAdjustPolicy(
            ChoiceBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self._choice.setMinimumContentsLength(9)
        for command in OVERLAYS.values():
            actions[command].enabledChanged.connect(self._schedule)

    def refresh(self) -> None:
        usable = {one: c.text for one, c in OVERLAYS.items() if self._actions[c].isEnabled()}
        self._choice.set_options(usable, self._overlay.mode)
        with QSignalBlocker(self._opacity):
            self._opacity.setValue(round(100 * self._overlay.opacity))

    def _choose(self, overlay: Overlay) -> None:
        self._actions[OVERLAYS[overlay]].trigger()
