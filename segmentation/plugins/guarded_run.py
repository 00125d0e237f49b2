"""Running a method that is not gliomap's own, so that it can harm only its own result."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gliomap.core.case import Scan
from gliomap.core.progress import Progress
from gliomap.segmentation.parameters import YES, Method, Parameter, Value
from gliomap.segmentation.plugins.failures import failing_by_name
from gliomap.segmentation.plugins.function_arguments import call_with_scan
from gliomap.segmentation.plugins.returned_labels import as_segmentation
from gliomap.segmentation.preparation.exam import copy_of
from gliomap.segmentation.result import Segmentation


def guarded_function(method: Method) -> Callable[..., Segmentation]:
    """Import a method, and give it the signature and the result of a built-in one.

    Whatever goes wrong, now or in the call, is a `MethodFailed` that names it.
    """
    method.check_usable()
    with failing_by_name(method.name):
        function = method.load()

    def run(scan: Scan, progress: Progress, /, **settings: Value) -> Segmentation:
        progress.stage(f"Running {method.name}", 0.0)
        arguments = {p.name: _argument(p, settings[p.name]) for p in method.parameters}
        # Much code normalizes in place, and the viewer and a batch's other runs go on with these.
        own = copy_of(scan)
        with failing_by_name(method.name, progress):
            returned = call_with_scan(function, own, progress, arguments)
            progress.check()
            result = as_segmentation(returned, scan, method.scheme)
        provenance = {**result.provenance, "method": method.name}
        if method.package:
            provenance["package"] = package_release(method.package)
        return replace(result, provenance=provenance)

    return run


def package_release(package: str) -> str:
    """Return the name of an installed package with its version."""
    from importlib.metadata import distributions

    from gliomap.segmentation.plugins.method_search import search_path

    found = next(iter(distributions(name=package, path=search_path())), None)
    return f"{package} {found.version}" if found else package


def _argument(parameter: Parameter, value: Value) -> object:
    if parameter.is_switch:
        return value == YES
    if parameter.is_file:
        return Path(str(value)) if value else None
    return value
