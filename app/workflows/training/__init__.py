"""Training the method `forest` on a folder of labeled cases, and cross-validating it."""

import logging
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType

from gliomap.app.workflows.cohorts import find_cohort, left_out_names, left_out_note, no_case_error
from gliomap.app.workflows.patient_keys import compile_pattern, lasting_keys
from gliomap.app.workflows.reference_schemes import settle_references
from gliomap.app.workflows.training.patients import number_patients, patient_keys
from gliomap.app.workflows.training.training_cases import (
    Skipped,
    TrainingCases,
    check_sequences,
    commonest_sequences,
)
from gliomap.app.workflows.training.training_passes import FINAL, Folds, TrainingPasses
from gliomap.app.workflows.training.training_report import Training
from gliomap.core import Case, CaseEntry, InputError, LabelMap, Modality, OutputKind, Progress
from gliomap.core.geometry.signatures import ImageSignature
from gliomap.core.io.files.outputs import Output, is_among
from gliomap.core.schemes import find_scheme
from gliomap.segmentation.forest.model_file import save_model
from gliomap.segmentation.forest.trainer import TrainingSettings
from gliomap.segmentation.forest.training_marks import TrainingMarks, signature_of
from gliomap.segmentation.parallel import single_threaded_blas

logger = logging.getLogger(__name__)

MAX_FOLDS = 10


@dataclass(frozen=True)
class _Inspection:
    """What a first reading tells of a case. The model keeps the last two, the keys as hashes."""

    sequences: frozenset[Modality]
    patient_keys: set[str]
    lasting_keys: set[str]
    signature: ImageSignature


@single_threaded_blas()
def train(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    sequences: Collection[Modality] | None = None,
    folds: int = 5,
    seed: int = 0,
    patient_pattern: str | None = None,
    reference_scheme: str | None = None,
    take_grid: bool = False,
    progress: Progress | None = None,
    on_skip: Callable[[Skipped], None] | None = None,
    on_note: Callable[[str], None] | None = None,
    patterns: Mapping[str, str] = MappingProxyType({}),
    case_table: str | os.PathLike[str] | None = None,
    keep_roles: bool = False,
    number_cases: bool | None = None,
    overwrite: bool = False,
) -> Training:
    """Train the method `forest` on all usable cases in and below a folder, and cross-validate it.

    Parameters
    ----------
    folder
        Holds cases with reference labels. A bad case is skipped.
    output
        The model file to write.
    sequences
        Those that the model uses; by default the set that most cases have. They must show edema:
        FLAIR, or T2 with T1 or T1c.
    folds
        Folds of the cross-validation by patient, from 2 to 10, or 0 for none.
    seed
        Seeds the folds, the sampling and the trees.
    patient_pattern
        A regular expression. Cases in whose paths it matches the same text are one patient's.
    reference_scheme, take_grid
        How to read the references, as `scheme` and `take_grid` of `load_case`.
    progress
        Hears of each stage, and can cancel the work.
    on_skip
        Hears of each skipped case at once.
    on_note
        Hears at once of the folders and files with volumes that gave no case.
    patterns
        Gives roles by the names of files or series, as in `find_cases`.
    case_table
        A CSV file that lists the cases and their files, as `read_case_table` takes it.
    keep_roles
        Use every image in the role that it was given, as in `prepare_case`.
    number_cases
        Whether numbers take the place of all names, or of none. By default private cases get one.
    overwrite
        Also replace a file that is not an unchanged model of gliomap's.

    Returns
    -------
    Training
        The model, and how well it does.

    Raises
    ------
    OverwriteNeeded
        If the output would replace such a file.
    InputError
        If an option is out of range, the sequences show no edema, the output cannot be written, or
        no case is left.

    References
    ----------
    .. [1] L. Breiman, "Random Forests", Machine Learning 45(1), 5-32, 2001.

    Examples
    --------
    >>> import os
    >>> import nibabel as nib
    >>> import numpy as np
    >>> from gliomap.app.workflows.training import train
    >>> from gliomap.core import Modality
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(spacing=4.0)
    >>> volumes = {"flair": case.scan.images[Modality.FLAIR], "seg": case.reference.tissues > 0}
    >>> os.mkdir("cohort")
    >>> for name, voxels in volumes.items():
    ...     image = nib.Nifti1Image(voxels.astype(np.int16), case.scan.geometry.affine)
    ...     nib.save(image, f"cohort/one_{name}.nii")
    >>> train("cohort", "ours.model", folds=0).patients
    1
    """
    progress = progress or Progress()
    _check_options(sequences or (), folds, seed, reference_scheme)
    pattern = compile_pattern(patient_pattern) if patient_pattern else None
    search = find_cohort(folder, patterns, case_table, progress.part(0, 0))
    if not (entries := search.cases):
        raise no_case_error(folder, search, number_cases)
    _check_output(entries, Path(output), overwrite)
    if on_note and search.left_out:
        on_note(left_out_note(search, number_cases))
    cases = TrainingCases(
        entries,
        settle_references(entries, reference_scheme, progress),
        on_skip,
        take_grid=take_grid,
        keep_roles=keep_roles,
        number_cases=number_cases,
    )

    def inspect(index: int, case: Case, _reference: LabelMap) -> _Inspection:
        if not case.scan.images:
            raise InputError("It has no T1, T1c, T2 or FLAIR image. Say which file is which.")
        path = Path(os.path.relpath(entries[index].path, folder)).as_posix()
        keys = patient_keys(case, path, pattern), lasting_keys(case, entries[index])
        return _Inspection(frozenset(case.scan.images), *keys, signature_of(case.scan))

    inspected = cases.visit("Reading the cases", inspect, progress.part(0, 0.03), prepared=False)
    sequences = sequences or commonest_sequences([one.sequences for one in inspected.values()])
    check_sequences(sequences)
    for index, one in inspected.items():
        if missing := " or ".join(m for m in Modality if m in sequences and m not in one.sequences):
            remedy = "Add it, or train on fewer sequences."
            cases.skip(index, InputError(f"It has no {missing} image. {remedy}"))
    settings = TrainingSettings(sequences, max(len(entries) - len(cases.skipped), 1), seed)
    passes = TrainingPasses(cases, settings, progress)
    rough = passes.sample_rough()
    numbers = number_patients(
        [inspected[i].patient_keys for i in rough], [thumbnail for _, thumbnail in rough.values()]
    )
    split = Folds.of(dict(zip(rough, numbers, strict=True)), folds, seed)
    logger.info(
        "Training on %s of %d cases from %d patients",
        ", ".join(settings.sequences),
        len(rough),
        split.patients,
    )
    trainers = passes.fit_rough({index: drawn for index, (drawn, _) in rough.items()}, split)
    models = passes.fit_fine(trainers, split)
    model = models.pop(FINAL)
    marks = TrainingMarks.of(
        (inspected[index].signature for index in rough),
        {key for index in rough for key in inspected[index].lasting_keys},
        salt=model.digest,
    )
    model = replace(model, training=marks)
    save_model(model, output, overwrite=overwrite)
    held_out = passes.cross_validate(models, split)
    used, forests = tuple(map(cases.name, rough)), trainers[FINAL].reports()
    left_out = left_out_names(search, number_cases)
    checks = {cases.name(index): found for index, found in sorted(passes.image_checks.items())}
    return Training(
        model, used, split.patients, cases.skipped, forests, held_out, seed, left_out, checks
    )


def _check_options(
    sequences: Collection[Modality], folds: int, seed: int, scheme: str | None
) -> None:
    if not set(sequences) <= set(Modality):
        raise InputError(f"sequences cannot be {sequences!r}. List some of {', '.join(Modality)}.")
    if sequences:
        check_sequences(sequences)
    if folds and not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"folds cannot be {folds}. Give 2 to {MAX_FOLDS}, or 0 for none.")
    if seed < 0:
        raise InputError(f"seed cannot be {seed}. Give 0 or more.")
    if scheme:
        find_scheme(scheme)


def _check_output(entries: Sequence[CaseEntry], output: Path, overwrite: bool) -> None:
    if is_among(output, (file for entry in entries for file in (*entry.inputs, *entry.spare))):
        raise InputError(f"Cannot write {output}: it is a file of a case. Choose another name.")
    Output(OutputKind.MODEL, overwrite).check(output)
