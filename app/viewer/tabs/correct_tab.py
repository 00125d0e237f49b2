"""The Correct tab: the tissue to draw, and the chosen tool's settings."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QSlider, QTabWidget

from gliomap.app.rendering.palette import TISSUE_NAMES
from gliomap.app.state.models.modes import Overlay, Tool
from gliomap.app.state.models.tools_model import BRUSH_LIMITS_MM
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import RESHAPINGS, TISSUES, TOOLS, Actions, Command
from gliomap.app.viewer.tabs.correct_forms import ReshapeForm, ThresholdForm, number_box
from gliomap.app.viewer.widgets.controls import (
    ChoiceBox,
    Paragraphs,
    button_for,
    checkbox_for,
    column,
    label,
    row,
    section,
    widget_of,
)
from gliomap.app.viewer.widgets.icons import swatch
from gliomap.app.viewer.widgets.panel import Panel
from gliomap.core.tissues import TISSUE_COLORS, Tissue

_NOT_TUMOR = "Not tumor"
_HINTS = {
    Tool.STROKE: "Draw a rough line inside what is wrong. The boundary is redrawn in 3-D.",
    Tool.PIECE: "Click a piece of similar voxels to add it, or to remove it if it is this tissue.",
    Tool.SEED: "Click inside a tumor that was missed. It is outlined with its tissues.",
    Tool.BRUSH: "Drag to paint. A right click moves the crosshair.",
    Tool.ERASER: "Drag to erase. A right click moves the crosshair.",
    Tool.POLYGON: "Click corners or drag an outline. End at the start, or press Enter.",
    Tool.FILL: "Click a connected piece of one tissue, or a hole in an outline.",
    Tool.PICK: "Click a voxel to draw with its tissue.",
    Tool.DELETE_LESION: "Click a lesion to remove all of it.",
}
_START = "Choose a tool. The first correction makes a copy, so the method's result is kept."
_BRAIN = "You are changing the brain mask."
_PAINT_OVER = {
    frozenset(Tissue): "Anything",
    frozenset({Tissue.BACKGROUND}): "Unlabeled only",
    frozenset(Tissue) - {Tissue.BACKGROUND}: "Labeled only",
    **{frozenset({t}): f"{TISSUE_NAMES[t]} only" for t in TISSUES if t},
}


class CorrectTab(Panel):
    """The tools' hints and settings, and the tissue to draw."""

    def __init__(self, state: ViewerState, actions: Actions) -> None:
        tools, overlay = state.tools, state.overlay
        super().__init__(tools.changed, overlay.mode_changed)
        self._tools, self._overlay = tools, overlay
        self._tool, self._hint = label(role="title"), Paragraphs("muted")
        tissues = QGridLayout()
        tissues.setSpacing(4)
        for number, (tissue, command) in enumerate(TISSUES.items()):
            name = TISSUE_NAMES[tissue].removesuffix(" tumor") if tissue else _NOT_TUMOR
            choice = button_for(actions[command], name, "choice")
            choice.setIcon(swatch(TISSUE_COLORS.get(tissue, (0, 0, 0))))
            tissues.addWidget(choice, *divmod(number, 2))

        self._size = number_box("Brush size", tools.set_brush, BRUSH_LIMITS_MM, " mm")
        self._slider = QSlider(Qt.Orientation.Horizontal)
        self._slider.setRange(*(round(2 * mm) for mm in BRUSH_LIMITS_MM))
        self._slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._slider.valueChanged.connect(lambda halves: tools.set_brush(halves / 2))
        self._over = ChoiceBox("Paint over", self._set_paint_over)
        self._interpolate = button_for(actions[Command.INTERPOLATE])
        assisted = [
            button_for(actions[TOOLS[tool]], text)
            for tool, text in ((Tool.STROKE, "Stroke"), (Tool.PIECE, "Piece"), (Tool.SEED, "Start"))
        ]
        by_hand = column(
            row(label("Brush", "muted"), self._slider, self._size),
            checkbox_for(actions[Command.IN_3D]),
            row(label("Paint over", "muted"), self._over.shrinkable()),
            ThresholdForm(state, actions),
            self._interpolate,
        )
        # Both forms together would not fit a laptop's screen.
        self._forms = QTabWidget()
        self._forms.tabBar().setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for title, form in (("By hand", by_hand), ("Reshape", column(ReshapeForm(state, actions)))):
            form.setContentsMargins(12, 8, 12, 4)
            form.addStretch(1)
            self._forms.addTab(widget_of(form), title)
        self.setLayout(
            column(
                section("Assisted", row(*assisted), self._tool, self._hint),
                section("Tissue", tissues),
                self._forms,
                spacing=0,
            )
        )
        self._forms.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        tools.active_changed.connect(self._show_by_hand)
        for command in RESHAPINGS.values():
            actions[command].triggered.connect(lambda: self._forms.setCurrentIndex(1))

    def _show_by_hand(self) -> None:
        if self._tools.active in _HINTS:
            self._forms.setCurrentIndex(0)

    def refresh(self) -> None:
        """Show the chosen tool's hint and settings."""
        self._tool.setText(TOOLS[self._tools.active].text)
        self._tool.setVisible(self._tools.active in _HINTS)
        brain = [_BRAIN] * (self._overlay.mode is Overlay.BRAIN)
        self._hint.show_lines([*brain, _HINTS.get(self._tools.active, _START)])
        with QSignalBlocker(self._size), QSignalBlocker(self._slider):
            self._size.setValue(self._tools.brush_mm)
            self._slider.setValue(round(2 * self._tools.brush_mm))
        self._over.set_options(_PAINT_OVER, self._tools.paint_over)
        self._interpolate.setText(
            f"Interpolate between {self._tools.drawn_plane.name.lower()} slices"
        )

    def _set_paint_over(self, tissues: frozenset[Tissue]) -> None:
        self._tools.paint_over = tissues
