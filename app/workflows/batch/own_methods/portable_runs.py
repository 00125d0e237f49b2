"""Making a plan's methods fit for workers, and finding them again there.

A script's function is sent along. A package's method and a program are sent by name only: each
worker runs what it has installed, and no command but those of its own settings.
"""

import pickle
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

from gliomap.app.workflows.plan import Plan, Run
from gliomap.core import InputError, Progress, Scan
from gliomap.segmentation.parameters import Method, MethodFailed, MethodOrigin
from gliomap.segmentation.registry import find_method

# Each package method's digest when this process imported it.
_imported: dict[str, str] = {}


def with_portable_methods(plan: Plan) -> Plan:
    """Give each run what a worker needs of its method, and the digest of that method's code.

    A broken method fails only its own run. If there is no other, this raises its `MethodFailed`.
    """
    packed: dict[object, tuple[Method | None, str]] = {}

    def portable(run: Run) -> Run:
        if run.predictions or (method := run.find_method()).origin is None:
            return run
        if (key := (method.name, id(method.code))) not in packed:
            packed[key] = _packed(method)
        return replace(run, definition=packed[key][0], digest=packed[key][1])

    runs = tuple(map(portable, plan.runs))
    if all(run.definition and run.definition.problem for run in runs):
        runs[0].find_method().check_usable()
    return replace(plan, runs=runs)


def method_on_worker(run: Run) -> Method:
    """Return a run's method, or raise `MethodFailed` if the batch began with another."""
    try:
        method = run.find_method()
    except InputError:
        raise MethodFailed(
            f"The worker has no method {run.method}. Install its package there, or give the "
            "worker the same settings file."
        ) from None
    method.check_usable()
    if method.origin in (MethodOrigin.PACKAGE, MethodOrigin.SETTINGS):
        from gliomap.app.workflows.batch.own_methods.code_digests import installed_digest

        digest = installed_digest(method)
        imported = _imported.setdefault(method.name, digest) if method.package else digest
        if not run.digest == digest == imported:
            raise MethodFailed(
                f"The worker has another version of the method {run.method} than the batch began "
                "with. Install the same one everywhere, restart a cluster's workers, and run the "
                "batch again."
            )
    return method


@dataclass(frozen=True)
class _PackedFunction:
    """A function that is unpacked only to be called, so that a failure in that stops no other run.

    The first of the `pickles` imports the user's modules. The second holds them, for a worker that
    cannot import them.
    """

    pickles: tuple[bytes, ...] = field(repr=False)

    def __call__(self, scan: Scan, progress: Progress, **settings: Any) -> Any:
        from gliomap.segmentation.plugins.function_arguments import call_with_scan

        return call_with_scan(self._unpacked(), scan, progress, settings)

    def _unpacked(self) -> Callable[..., Any]:
        for data in self.pickles:
            try:
                function: Callable[..., Any] = pickle.loads(data)
            except ImportError as error:
                missing = error.name
            else:
                return function
        raise InputError(f"the worker cannot import {missing}. Install it there.")


def _packed(method: Method) -> tuple[Method | None, str]:
    from gliomap.app.workflows.batch.own_methods import code_digests
    from gliomap.segmentation.plugins.failures import failing_by_name

    if method.origin is not MethodOrigin.SCRIPT:
        method = find_method(method.name)  # the settings may have changed since the plan was made
        return (method, "") if method.problem else (None, code_digests.installed_digest(method))
    try:
        with failing_by_name(method.name):
            function = method.load()
            digest, modules = code_digests.function_digest((function, method.scheme))
            return replace(method, code=_PackedFunction(_pickles(function, modules))), digest
    except MethodFailed as error:
        return replace(method, code=None, problem=str(error)), ""


def _pickles(function: object, modules: Sequence[ModuleType]) -> tuple[bytes, ...]:
    import cloudpickle

    try:
        pickles = [cloudpickle.dumps(function)]
    except Exception as error:
        raise InputError(
            f"it cannot be sent to a worker ({error}). Create such objects inside the function."
        ) from error
    with suppress(Exception), ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        pickles += [cloudpickle.dumps(function)] if modules else []
    return tuple(pickles)
