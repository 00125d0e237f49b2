"""Evented models: plain attributes that emit a signal when they change.

A model declares each attribute as a `Field`, and a signal for those that have listeners of their
own. Both are ordinary attributes, so a type checker finds a wrong name, value or listener.

Examples
--------
>>> class Point(EventedModel):
...     x = Field(0)
...     y = Field(0)
...     x_changed = x.signal()
>>> point = Point(ChangeNotifier())
>>> point.x_changed.connect(lambda: print(point.x, point.y))
>>> with point.transaction():
...     point.x = 1
...     point.y = 2
1 2
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from psygnal import SignalInstance

P = ParamSpec("P")
T = TypeVar("T")


class TypedSignal(Generic[P]):
    """A psygnal signal whose arguments a type checker knows.

    A listener that is a bound method is held weakly, so its object must be kept elsewhere.
    """

    def __init__(self) -> None:
        self._signal = SignalInstance((), check_nargs_on_connect=False)

    def connect(self, listener: Callable[P, object]) -> None:
        """Call `listener` at every emission."""
        self._signal.connect(listener)

    def emit(self, *args: P.args, **kwargs: P.kwargs) -> None:
        """Call the listeners, in the order in which they were connected."""
        self._signal.emit(*args)


# It carries no value: a listener reads the models, which may have changed again meanwhile.
ChangeSignal = TypedSignal[[]]


class Field(Generic[T]):
    """An attribute of an `EventedModel`. Its value must be replaced, never changed in place."""

    def __init__(self, default: T) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, model: "EventedModel", value: T) -> None:
        old, vars(model)[self.name] = vars(model)[self.name], value
        model._notifier.record(model, self, old)

    # Without `__get__`, Python reads the instance's own dictionary: a frame reads many fields.
    if TYPE_CHECKING:

        def __get__(self, model: "EventedModel", owner: type) -> T: ...

    def signal(self) -> "FieldSignal":
        """Declare, in the model's class, the signal that tells of this field's changes."""
        return FieldSignal(self)

    def differs(self, model: "EventedModel", value: T) -> bool:
        """Tell whether the model's value differs from `value`."""
        current = vars(model)[self.name]
        return current is not value and bool(current != value)


class FieldSignal:
    """The class attribute through which a model gives out the signal of one field."""

    def __init__(self, field: Field[Any]) -> None:
        self._field = field

    def __get__(self, model: "EventedModel | None", owner: type) -> ChangeSignal:
        if model is None:
            raise AttributeError("A field's signal belongs to a model, not to its class.")
        return model._signals[self._field]


class EventedModel:
    """A few related fields. `changed` is emitted after the signals of those that changed."""

    def __init__(self, notifier: "ChangeNotifier") -> None:
        fields = [one for one in vars(type(self)).values() if isinstance(one, Field)]
        vars(self).update({field.name: field.default for field in fields})
        self._signals = {field: ChangeSignal() for field in fields}
        self._notifier = notifier
        self.changed = ChangeSignal()
        notifier.register(self)

    def transaction(self) -> AbstractContextManager[None]:
        """Hold back the signals of all models that share this one's notifier, for a block."""
        return self._notifier.transaction()


class ChangeNotifier:
    """Emits the signals of a group of models, so that no listener sees half a change.

    Signals come in the order in which the models were made and their fields declared. `changed`
    comes last, once for a change of any size. `assignments` counts how often any field was set, so
    what is derived from fields holds for as long as it stays the same.
    """

    def __init__(self) -> None:
        self.changed = ChangeSignal()
        self.assignments = 0
        self._models: list[EventedModel] = []
        # The values before the open transaction, or None outside one.
        self._before: dict[EventedModel, dict[Field[Any], object]] | None = None

    def register(self, model: EventedModel) -> None:
        """Add a model to the group."""
        self._models.append(model)

    def record(self, model: EventedModel, field: Field[T], old: T) -> None:
        """Note that a field was set, and emit its signals unless a transaction is open."""
        self.assignments += 1
        if self._before is None:
            self._emit({model: {field: old}})
        else:
            self._before.setdefault(model, {}).setdefault(field, old)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold signals back until the outermost block ends, then emit those of the net changes."""
        if self._before is not None:
            yield
            return
        before = self._before = {}
        try:
            yield
        finally:
            self._before = None
        self._emit(before)

    def _emit(self, before: dict[EventedModel, dict[Field[Any], object]]) -> None:
        # All are collected first, since a listener may change the models again.
        signals = []
        for model in filter(before.__contains__, self._models):
            changed = {field for field, old in before[model].items() if field.differs(model, old)}
            if changed:
                signals += [one for field, one in model._signals.items() if field in changed]
                signals.append(model.changed)
        for signal in (*signals, self.changed) if signals else ():
            signal.emit()
