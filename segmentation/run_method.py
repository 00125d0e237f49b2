"""Running a method on a case."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from gliomap.core.errors import InputError, RolesNeeded
from gliomap.core.progress import Progress
from gliomap.segmentation.parameters import Method, Value, shown_value
from gliomap.segmentation.registry import DEFAULT_METHOD, MethodLike, find_method

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from os import PathLike

    from gliomap.core.case import Case, CaseLike, Scan
    from gliomap.segmentation.result import Segmentation

logger = logging.getLogger(__name__)


def segment(
    case: CaseLike,
    method: MethodLike = DEFAULT_METHOD,
    *,
    progress: Progress | None = None,
    **given: Value | PathLike[str],
) -> Segmentation:
    """Find the tumor in a case.

    The method sees the case's images, never its reference labels. The images are checked, and a raw
    exam is prepared first, as by `prepare_case`.

    Parameters
    ----------
    case
        A `Case`, a path as `load_case` takes it, or images as `Case.from_images` takes them,
        such as `{"t1c": image, "flair": image}`.
    method
        The name of a method that is built in, installed, or in the settings. Or a function or a
        scikit-learn estimator, as `make_method` takes it, or a `Method`.
    progress
        Hears of each stage, and can cancel the work.
    **given
        The method's parameters. The others keep their defaults.

    Returns
    -------
    Segmentation
        The labels on the scan's grid, with their confidence and any reasons to check them.

    Raises
    ------
    InputError
        If the method or a parameter is not known, or the scan cannot be segmented. It is a
        `RolesNeeded` if the case has no T1, T1c, T2 or FLAIR, and a `MethodFailed` if a method
        that is not gliomap's own fails.
    Cancelled
        Once `progress` is cancelled.

    Examples
    --------
    >>> from gliomap.core import Region, score
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import segment
    >>> case = synthetic_case(spacing=4.0)
    >>> result = segment(case, seed=1)
    >>> result.provenance["method"]
    'asc'
    >>> score(result.labels, case.reference)[Region.WHOLE].dice > 0.7
    True
    """
    from gliomap.core.case import Modality
    from gliomap.core.io.case_arguments import as_case
    from gliomap.segmentation.preparation.checks.checked_scan import correction_of
    from gliomap.segmentation.preparation.exam import prepare_scan

    row = find_method(method)
    settings = row.settings(given)
    for parameter in row.parameters:  # a file has no default
        parameter.check(settings[parameter.name])
    run = _function_of(row, given)
    progress = progress or Progress()
    case = as_case(case, progress, with_reference=False)
    if not case.scan.images:
        no_roles = RolesNeeded(
            f"{case.id}: There is no T1, T1c, T2 or FLAIR image to segment. Say which sequence "
            "each image is."
        )
        no_roles.roles = tuple(map(str, Modality))
        raise no_roles
    # A path may name a person; the method records what identifies the file's content instead.
    parameters = row.parameters_with(given)
    recorded = {p.name: shown_value(settings[p.name]) for p in parameters if not p.is_file}
    logger.info("Segmenting %s by %s, with %s", ", ".join(case.scan.images), row.name, recorded)
    scan = case.scan
    try:
        scan = prepare_scan(scan, progress)
        result: Segmentation
        if scan.motions or scan.brain is not None:
            from gliomap.segmentation.parallel import meanwhile
            from gliomap.segmentation.preparation.preparation_checks import PreparationCheck

            with meanwhile(partial(PreparationCheck.of, scan, progress)) as check:
                result = run(scan, progress, **settings)
            keeps_to_mask = row.origin is None or row.gives_clustering  # another may look anywhere
            result = check.result().added_to(result, keeps_to_mask=keeps_to_mask)
        else:
            result = run(scan, progress, **settings)
    except InputError as error:
        # A sequence may be missing only because its image turned out to be another.
        sentences = (f"{case.id}:", *correction_of(scan).sentences, str(error))
        raise type(error)(" ".join(sentences)) from error
    logger.info("Reasons to check the result: %s", "; ".join(result.check_reasons) or "none")
    provenance = {"method": row.name, **recorded, **result.provenance}
    return _with_record(replace(result, provenance=provenance), case, scan)


def _function_of(method: Method, given: Mapping[str, object]) -> Callable[..., Segmentation]:
    """Import a method's function. One that is not gliomap's own is called under guard."""
    if method.origin is None:
        return method.load()
    from gliomap.segmentation.plugins.guarded_run import guarded_function

    return guarded_function(replace(method, parameters=method.parameters_with(given)))


def _with_record(result: Segmentation, case: Case, prepared: Scan) -> Segmentation:
    """Let the labels carry all that is known of the result, so that saving them keeps it."""
    from gliomap.core.io.labels.exam_marks import exam_mark, motions_by_given_role
    from gliomap.core.key_slice import key_slice
    from gliomap.core.label_record import Authorship, LabelRecord
    from gliomap.core.label_resampling import resample_labels
    from gliomap.core.version import VERSION

    parameters = dict(result.provenance)
    record = LabelRecord(
        Authorship.AUTOMATIC,
        str(parameters.pop("method")),
        parameters,
        VERSION,
        result.check_reasons,
        result.notes,
        exam_mark(case),
        motions_by_given_role(case.scan, prepared),
    )
    # The case's own grid also has its header's forms, which a method's copy of it may have lost.
    labels = resample_labels(result.labels, case.scan.geometry).with_record(record)
    return replace(result, labels=labels, key_slice=key_slice(prepared, labels.tissues))
