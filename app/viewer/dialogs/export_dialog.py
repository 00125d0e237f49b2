"""Asking how labels are to be exported."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from gliomap.app.viewer.dialogs.message_dialogs import FormDialog, show_dialog
from gliomap.app.viewer.dialogs.numbering_dialog import NumberingField
from gliomap.app.viewer.widgets.controls import ChoiceBox
from gliomap.app.workflows.export import EXPORTS, Export
from gliomap.core import SCHEMES, Case, Modality
from gliomap.core.schemes.edition_table import DEFAULT_SCHEME


def ask_export(
    parent: QWidget,
    case: Case,
    name: str,
    last_kind: str,
    on_answers: Callable[[Export, str, Modality | None], object],
) -> None:
    """Ask how to export labels.

    `on_answers` gets the kind of export, the label scheme, and the sequence whose grid to use.
    """
    dialog = FormDialog(parent, "Export labels", f"Export “{name}”.")

    def allow_ok() -> None:
        dialog.ok.setEnabled(scheme.answer is not None or not scheme.isEnabled())

    own, grid = case.scheme or DEFAULT_SCHEME, ChoiceBox("Grid")
    schemes = list(dict.fromkeys((*SCHEMES, own)))
    scheme = NumberingField("Label scheme", schemes, (), allow_ok, default=own)

    def show_kind(kind: str) -> None:
        chosen = EXPORTS[kind]
        grids = {
            on: f"{on}, as it was acquired" if on else "The images as shown"
            for on in chosen.grids(case)
            if on is None or chosen.needs_dicom or on in case.scan.originals
        }
        grid.set_options(grids, next(iter(grids)))
        grid.setEnabled(len(grids) > 1)
        scheme.setEnabled(chosen.takes_scheme)
        allow_ok()

    kinds = {
        kind.name: kind.label + f" ({kind.suffix})" * bool(kind.suffix)
        for kind in EXPORTS.values()
        if not kind.why_unavailable(case)
    }
    kind = ChoiceBox("Format", show_kind)
    kind.set_options(kinds, last_kind if last_kind in kinds else next(iter(kinds)))
    show_kind(kind.value)
    for title, field in (("Format", kind), ("Label scheme", scheme), ("Grid", grid)):
        dialog.add(title, field)
    dialog.accepted.connect(
        lambda: on_answers(EXPORTS[kind.value], scheme.answer or own, grid.value)
    )
    show_dialog(dialog)
