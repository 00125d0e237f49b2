"""The form for a method and its parameters, made from the table of methods."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.widgets.controls import (
    ChoiceBox,
    Paragraphs,
    button,
    column,
    label,
    row,
    widget_of,
)
from gliomap.app.viewer.widgets.fold import Fold
from gliomap.app.viewer.widgets.icons import icon
from gliomap.segmentation.parameters import ANY_WHOLE_NUMBER, Method, Parameter, Value
from gliomap.segmentation.registry import DEFAULT_METHOD, METHODS

_ADVANCED = "Advanced settings"


class MethodForm(QWidget):
    """A choice of method with its parameters. Each keeps its values while another is chosen.

    Parameters are folded away, except for a file, without which the method cannot run.
    """

    def __init__(self, chooser: FileChooser) -> None:
        super().__init__()
        self._chooser = chooser
        self.methods = ChoiceBox("Method", self._show_method).shrinkable()
        self.fields: dict[str, QWidget] = {}
        self._readers: dict[str, Callable[[], Value]] = {}
        self._kept: dict[str, dict[str, Value]] = {}
        self._method = DEFAULT_METHOD
        self.offer(METHODS)
        self._needed, self._optional = self._forms = QFormLayout(), QFormLayout()
        for form in self._forms:
            form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        restore = row(None, button("Restore the defaults", self.show_defaults))
        self._fold = Fold(_ADVANCED, widget_of(column(self._optional, restore)))
        self.setLayout(column(self.methods, self._needed, self._fold))
        self.show_defaults()

    def offer(self, methods: Mapping[str, Method]) -> None:
        """List these methods, among which must be the chosen one."""
        self._offered = methods
        self.methods.set_options({name: one.label for name, one in methods.items()}, self._method)

    def chosen(self) -> tuple[str, dict[str, Value]]:
        """Return the method's name and its settings."""
        return self._method, {name: read() for name, read in self._readers.items()}

    def show_defaults(self) -> None:
        """Reset the method's parameters."""
        self._fill({})

    def _show_method(self, name: str) -> None:
        self._kept.update([self.chosen()])
        self._method = name
        self._fill(self._kept.get(name, {}))

    def _fill(self, values: dict[str, Value]) -> None:
        for form in self._forms:
            while form.rowCount():
                form.removeRow(0)
        self.fields, self._readers = {}, {}
        for parameter in self._offered[self._method].parameters:
            name = parameter.name
            field, self._readers[name] = self._field(parameter, values.get(name, parameter.default))
            self.fields[name] = field
            field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            field.installEventFilter(self)
            field.setToolTip(parameter.help[:1].upper() + parameter.help[1:].replace("`", ""))
            field.setAccessibleName(parameter.label)
            form = self._needed if parameter.is_file else self._optional
            form.addRow(label(parameter.label, "muted"), field)
        if problem := self._offered[self._method].problem:
            self._needed.addRow(reason := Paragraphs())
            reason.show_lines([problem])
        self._fold.setVisible(bool(self._optional.rowCount()))
        self._count_changes()

    def _count_changes(self) -> None:
        """Tell in the heading of settings that are not the default, since they may be hidden."""
        method, settings = self.chosen()
        optional = (one for one in self._offered[method].parameters if not one.is_file)
        count = sum(settings[one.name] != one.default for one in optional)
        self._fold.heading.setText(_ADVANCED + f" ({count} changed)" * bool(count))

    def _field(self, parameter: Parameter, value: Value) -> tuple[QWidget, Callable[[], Value]]:
        if parameter.choices:
            choice = ChoiceBox(parameter.label).shrinkable()
            choice.set_options({one: one for one in parameter.choices}, value)
            choice.currentIndexChanged.connect(self._count_changes)
            return choice, choice.currentText
        if isinstance(value, str):
            text = QLineEdit(value)
            if parameter.is_file:
                browse = text.addAction(icon("folder"), text.ActionPosition.TrailingPosition)
                browse.triggered.connect(lambda: self._browse(parameter, text))
            text.textChanged.connect(self._count_changes)
            return text, text.text
        if isinstance(parameter.default, int):
            whole = QSpinBox()
            (low, high), (least, most) = parameter.limits, ANY_WHOLE_NUMBER
            whole.setRange(int(max(low, least)), int(min(high, most)))
            whole.setValue(int(value))
            whole.valueChanged.connect(self._count_changes)
            return whole, whole.value
        number = _Decimal()
        number.setDecimals(max(8, -int(Decimal(repr(parameter.default)).as_tuple().exponent)))
        number.setRange(*parameter.limits)
        number.setSingleStep(float(parameter.default) / 10 or 0.1)
        number.setValue(value)
        number.valueChanged.connect(self._count_changes)
        return number, number.value

    def _browse(self, parameter: Parameter, text: QLineEdit) -> None:
        def take(path: Path) -> None:
            text.setText(str(path))

        self._chooser.existing_file(parameter.label, take)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Ignore the wheel, so that scrolling the sidebar changes no setting under the pointer."""
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True


class _Decimal(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return super().textFromValue(value).rstrip("0").rstrip(self.locale().decimalPoint())
