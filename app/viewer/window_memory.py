"""Keeping the window's place and arrangement from one run to the next."""

from contextlib import suppress

from PySide6.QtCore import QByteArray
from PySide6.QtWidgets import QWidget

from gliomap.app.rendering.planes import Plane
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace import user_settings

_SCREEN_SHARE = 0.94  # of each side, for a window with no usable place stored
# The others need a second segmentation or date, which the next case may not have.
_KEPT_LAYOUTS = (Layout.PLANES, Layout.SEQUENCES, Layout.LIGHTBOX)


class WindowMemory:
    """Restores a window's arrangement, and stores it when it changes.

    A window stores only what has changed in it, so closing one undoes no choice made in another.
    """

    def __init__(self, window: QWidget, state: ViewerState) -> None:
        self._window, self._state = window, state
        self._restore_state(user_settings.window_settings())
        self._stored = self._choices()
        state.camera.neurological_changed.connect(self._store_convention)
        layout = state.layout
        for signal in (layout.mode_changed, layout.plane_changed, state.overlay.outlined_changed):
            signal.connect(self._store)

    def restore_place(self) -> None:
        """Give the window its last size and place. Qt moves it off a screen that is gone."""
        window, stored = self._window, user_settings.window_settings().get("geometry")
        if not window.restoreGeometry(QByteArray.fromBase64(str(stored).encode(errors="ignore"))):
            window.resize(window.screen().availableSize() * _SCREEN_SHARE)

    def store_all(self) -> None:
        """Store the size and place too, which change too often to be stored each time."""
        self._store(geometry=bytes(self._window.saveGeometry().toBase64().data()).decode())

    def _restore_state(self, kept: dict[str, object]) -> None:
        state = self._state
        state.camera.neurological = user_settings.prefers_neurological()
        with suppress(KeyError):
            state.layout.plane = Plane[str(kept.get("plane")).upper()]
        if (layout := kept.get("layout")) in _KEPT_LAYOUTS:
            state.layout.set_mode(Layout(str(layout)))
        state.overlay.outlined = kept.get("outlined") is True
        if isinstance(opacity := kept.get("opacity"), float) and 0 < opacity <= 1:
            state.overlay.set_opacity(opacity)

    def _choices(self) -> dict[str, object]:
        layout, overlay = self._state.layout, self._state.overlay
        return {
            **({"layout": layout.mode} if layout.mode in _KEPT_LAYOUTS else {}),
            "plane": layout.plane.name.lower(),
            "outlined": overlay.outlined,
            "opacity": overlay.opacity,
        }

    def _store(self, **more: object) -> None:
        if changes := dict(self._choices().items() - self._stored.items()) | more:
            self._stored |= changes
            user_settings.update_window_settings(changes)

    def _store_convention(self) -> None:
        user_settings.prefer_neurological(self._state.camera.neurological)
