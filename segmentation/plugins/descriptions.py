"""Describing a function or an estimator as a method, and checking a description."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from gliomap.core.errors import InputError
from gliomap.core.schemes import find_scheme
from gliomap.segmentation.parameters import Estimator, Method, MethodOrigin, Parameter
from gliomap.segmentation.plugins.function_arguments import (
    RESERVED_KEYWORDS,
    arguments_of,
    parameters_of,
)

# A batch has runs of these names.
RESERVED_NAMES = ("predictions", "reference")

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_POINTS = ("points", "features", "X")
_MAX_PARAMETERS = 80  # the record of a label file holds 100 values


def make_method(
    function: Callable[..., Any] | Estimator,
    name: str | None = None,
    *,
    label: str | None = None,
    scheme: str | None = None,
    parameters: Iterable[Parameter] = (),
    clustering: bool | None = None,
) -> Method:
    """Describe a function, or a scikit-learn estimator, as a segmentation method.

    `segment`, `plan_runs` and an entry point also take either as it is. This adds what a signature
    cannot tell.

    Parameters
    ----------
    function
        Takes the prepared `Scan`, and `progress` if it has that argument. Its keywords with a
        default become parameters. It returns a `Segmentation`, a `LabelMap`, a mask of the whole
        tumor, an array in `scheme`, or a pair of an array and its scheme.
    name
        The name of its runs. By default it is the function's.
    label
        The name in the viewer and in reports.
    scheme
        The label scheme of the array that it returns.
    parameters
        Descriptions, with help and limits, in place of those that its defaults give.
    clustering
        Whether it only clusters, on gliomap's features, and leaves the naming of the clusters to
        gliomap. It then takes (n, d) points, and `clusters`, `weights` and `progress` if it has
        those arguments, and returns each point's cluster. By default an estimator does, and a
        function whose first argument is called ``points``, ``features`` or ``X``.

    Returns
    -------
    Method
        The description, for `segment`, `plan_runs` or an entry point.

    Raises
    ------
    InputError
        If `function` is neither, or the name, the scheme or a parameter is not valid.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import make_method, segment
    >>> def bright(scan, percent=99.0):
    ...     flair = scan.images["FLAIR"]
    ...     return 2 * (flair > np.percentile(flair, percent))
    >>> method = make_method(bright, scheme="2=whole")
    >>> segment(synthetic_case(spacing=4.0), method, percent=99.5).provenance
    {'method': 'bright', 'percent': 99.5}
    """
    name = _name_of(function) if name is None else name
    try:
        method = _described(function, name, clustering)
        stated = {one.name: one for one in _checked_parameters(tuple(parameters))}
        if unknown := [keyword for keyword in stated if not method.takes(keyword)]:
            raise InputError(f"its function takes no {unknown[0]}. Add that keyword to it.")
        merged = {one.name: one for one in method.parameters} | stated
        return _checked(
            replace(method, label=label or name, scheme=scheme, parameters=tuple(merged.values()))
        )
    except InputError as error:
        raise InputError(f"The method {name} cannot be used: {error}") from None


def describe(found: object, name: str) -> Method:
    """Describe what an entry point names, under the entry point's name."""
    if not isinstance(found, Method):
        return _checked(_described(found, name, None))
    label = name if found.label == found.name else found.label
    return _checked(replace(found, name=name, label=label))


def script_method(given: Any, built_in: Collection[str]) -> Method:
    """Describe what a script passes as its method. Its results never pass for a built-in one's."""
    method = given if isinstance(given, Method) else make_method(given)
    name = method.name
    if str(name).casefold() in {*built_in, *RESERVED_NAMES}:
        name = f"own_{name}"
    try:
        return replace(describe(method, name), origin=MethodOrigin.SCRIPT)
    except InputError as error:
        raise InputError(f"The method {name} cannot be used: {error}") from None


def check_name(name: str) -> None:
    """Raise `InputError` unless a name suits a command line and a folder."""
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(
            "its name must be up to 64 letters, digits, dots, hyphens and underscores. Rename it."
        )


def _name_of(function: object) -> str:
    while isinstance(function, partial):
        function = function.func
    name = str(getattr(function, "__name__", type(function).__name__))
    return re.sub(r"[^A-Za-z0-9_]", "", name).lstrip("_")[:60] or "function"


def _described(function: Any, name: str, clustering: bool | None) -> Method:
    is_estimator = hasattr(function, "fit_predict")
    if not is_estimator and (isinstance(function, type) or not callable(function)):
        kind = "class" if isinstance(function, type) else type(function).__name__
        raise InputError(
            f"it is of the type {kind}. Give a function, a Method or an estimator with fit_predict."
        )
    if is_estimator or (
        arguments_of(function)[0].name in _POINTS if clustering is None else clustering
    ):
        from gliomap.segmentation.plugins.own_clustering import clustering_method

        return clustering_method(function, name)
    parameters, others = parameters_of(function)
    return Method(name, name, "", parameters, code=function, other_keywords=others)


def _checked(method: Method) -> Method:
    check_name(method.name)
    if not all(isinstance(text, str) for text in (method.label, method.module, method.function)):
        raise InputError("its label, module and function must be texts. Or use make_method.")
    if method.scheme is not None:
        find_scheme(method.scheme)
    return replace(method, parameters=_checked_parameters(tuple(method.parameters)))


def _checked_parameters(parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    if len(parameters) > _MAX_PARAMETERS or not all(isinstance(p, Parameter) for p in parameters):
        raise InputError(f"its parameters must be at most {_MAX_PARAMETERS}, each a Parameter.")
    uses = Counter([*RESERVED_KEYWORDS, *(parameter.name for parameter in parameters)])
    for parameter in parameters:
        name = parameter.name
        if not str(name).isidentifier() or uses[name] > 1:
            raise InputError(f"a parameter cannot be called {name!r}. Rename it.")
        texts = (parameter.label, parameter.help, *parameter.choices)
        if not all(isinstance(text, str) for text in texts):
            raise InputError(f"the label, the help and the choices of {name} must be texts.")
        if not isinstance(parameter.default, str if parameter.is_file else str | int | float):
            raise InputError(f"the default of {name} must be a number or a text.")
        if not parameter.is_file:
            parameter.check(parameter.default)
    return parameters
