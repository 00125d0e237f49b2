"""Choosing files and folders."""

import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QHeaderView, QTreeView, QWidget

from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.viewer.dialogs.message_dialogs import show_dialog

_DIALOG_SIZE = QSize(900, 560)  # of Qt's own dialog, whose default is cramped
_OnPath = Callable[[Path], object]


class FileChooser:
    """Shows file dialogs, and remembers their folders.

    Reading starts where it last ended. So does writing, but never in a folder that was read: that
    may be another patient's.
    """

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self.folder = self.output_folder = Path.cwd()

    def existing_folder(self, title: str, on_chosen: _OnPath) -> None:
        """Ask for a folder to read."""
        self._show(self._dialog(title, QFileDialog.FileMode.Directory), on_chosen)

    def output_place(self, title: str, on_chosen: _OnPath) -> None:
        """Ask for a folder to write into."""
        self._show(self._dialog(title, QFileDialog.FileMode.Directory), on_chosen, writing=True)

    def existing_file(self, title: str, on_chosen: _OnPath) -> None:
        """Ask for a file to read."""
        self._show(self._dialog(title, QFileDialog.FileMode.ExistingFile), on_chosen)

    def existing_files(self, title: str, on_chosen: Callable[..., object]) -> None:
        """Ask for files to read, which `on_chosen` gets as its arguments."""
        self._show(self._dialog(title, QFileDialog.FileMode.ExistingFiles), on_chosen)

    def new_file(
        self,
        title: str,
        stem: str,
        suffix: str,
        on_chosen: _OnPath,
        on_cancel: Callable[[], object] = lambda: None,
    ) -> None:
        """Ask for a file to write, proposing a name. The caller asks before it replaces one."""
        dialog = self._dialog(title, QFileDialog.FileMode.AnyFile)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        # The dialog of macOS cannot be kept from asking too.
        dialog.setOption(QFileDialog.Option.DontUseNativeDialog, sys.platform == "darwin")
        dialog.setNameFilter(f"*{suffix}")
        dialog.setDefaultSuffix(suffix)
        dialog.rejected.connect(on_cancel)
        self._show(dialog, on_chosen, writing=True, name=stem + suffix)

    def _dialog(self, title: str, mode: QFileDialog.FileMode) -> QFileDialog:
        dialog = QFileDialog(self._window, title)
        dialog.setFileMode(mode)
        dialog.resize(_DIALOG_SIZE)
        if files := dialog.findChild(QTreeView):  # a native dialog has none
            files.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            files.header().setResizeContentsPrecision(0)  # by the rows in sight alone
        return dialog

    def _show(
        self, dialog: QFileDialog, on_chosen: _OnPath, *, writing: bool = False, name: str = ""
    ) -> None:
        def finish(accepted: int) -> None:
            chosen = dialog.selectedFiles()
            # Qt would store the folders it has shown, whose names may be those of patients.
            dialog.setDirectory(str(Path.home()))
            dialog.setHistory([])
            if accepted:
                path = Path(chosen[0])
                if writing:
                    self.output_folder = path.parent if name else path
                else:
                    self.folder = path.parent
                on_chosen(*map(Path, chosen))

        dialog.setDirectory(str(self.output_folder if writing else self.folder))
        dialog.selectFile(name)
        dialog.finished.connect(finish)
        show_dialog(dialog)

    def forget_within(self, folder: Path) -> None:
        """Move the output folder out of `folder`, so that no file goes with the last case."""
        if self.output_folder.is_relative_to(folder):
            self.output_folder = folder.parent


def file_stem(opened: OpenCase) -> str:
    """Return how proposed file names start: never a patient's name, nor the same for two cases."""
    return f"case-{min(opened.fingerprints)[:6]}" if opened.case.private else opened.case.id


def dropped_paths(event: QDropEvent) -> list[Path]:
    """Return the local paths that a drag carries."""
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
