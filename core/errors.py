"""The exceptions with which a job ends early without being a bug."""


class InputError(Exception):
    """Bad input. The message names the file, the cause and the remedy, and is shown as it is.

    A message never names a command-line flag. Where the remedy is a keyword argument, it quotes
    that in backticks, as in "Give `header=0`", and the command line shows its own flag instead.

    Attributes
    ----------
    keyword
        The keyword argument that resolves the error, for the subclasses that ask for one.

    Examples
    --------
    >>> from gliomap.core import InputError, load_case
    >>> try:
    ...     load_case("no-such-folder")
    ... except InputError as error:
    ...     print("does not exist" in str(error))
    True
    """

    keyword: str | None = None


class SchemeNeeded(InputError):
    """A label file fits several label schemes that give different results. Give `scheme`.

    Attributes
    ----------
    choices
        The names of the schemes that fit.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, SchemeNeeded, load_labels, save_image
    >>> values = np.arange(4, dtype=np.uint8).repeat(16).reshape(4, 4, 4)
    >>> save_image(values, Geometry(values.shape, np.eye(4)), "rater.nii.gz")
    >>> try:
    ...     labels = load_labels("rater.nii.gz")
    ... except SchemeNeeded as error:
    ...     print(*error.choices)
    brats2015 brats2023 brats2024 decathlon brats2024_ped
    """

    keyword = "scheme"
    choices: tuple[str, ...] = ()


class RolesNeeded(InputError):
    """It is unclear which image is which sequence. Give `roles`.

    Attributes
    ----------
    roles
        The roles in doubt, spelled as `load_case` takes them. Empty if any may be.
    candidates
        The keys of the volumes between which to choose, as `list_candidates` has them, if known.

    Examples
    --------
    >>> from gliomap.core import Modality, RolesNeeded, load_case, save_image
    >>> from gliomap.sample_data import synthetic_case
    >>> scan = synthetic_case(spacing=4.0).scan
    >>> save_image(scan.images[Modality.FLAIR], scan.geometry, "series3.nii.gz")
    >>> save_image(scan.images[Modality.T2], scan.geometry, "series7.nii.gz")
    >>> try:
    ...     case = load_case(".")
    ... except RolesNeeded:
    ...     print("Which is which?")
    Which is which?
    >>> print(*load_case(".", roles={"FLAIR": "series3.nii.gz"}).scan.images)
    FLAIR
    """

    keyword = "roles"
    roles: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()


class Misplaced(InputError):
    """Labels have the image's shape but not its position. `take_grid=True` would read them.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, Misplaced, load_labels, save_image
    >>> save_image(np.ones((4, 4, 4), np.uint8), Geometry((4, 4, 4), np.eye(4)), "mask.nii.gz")
    >>> grid = Geometry((4, 4, 4), np.diag([2.0, 2.0, 2.0, 1.0]))
    >>> try:
    ...     labels = load_labels("mask.nii.gz", grid=grid)
    ... except Misplaced:
    ...     print("misplaced")
    misplaced
    >>> load_labels("mask.nii.gz", grid=grid, take_grid=True).geometry.matches(grid)
    True
    """

    keyword = "take_grid"


class NoBrainMri(InputError):
    """No image of a case looks like an MRI of a brain. `keep_roles=True` would use them as given.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Case, Geometry, Modality, NoBrainMri, Scan
    >>> from gliomap.segmentation import prepare_case
    >>> box = np.pad(np.ones((30, 30, 30), np.uint8), 5)
    >>> scan = Scan({Modality.FLAIR: box}, Geometry(box.shape, np.diag([4.0, 4.0, 4.0, 1.0])))
    >>> try:
    ...     case = prepare_case(Case("box", scan))
    ... except NoBrainMri as error:
    ...     print(error.keyword)
    keep_roles
    """

    keyword = "keep_roles"


class Cancelled(Exception):
    """The user stopped the job, through `Progress.cancel`.

    Examples
    --------
    >>> from gliomap.core import Cancelled, Progress
    >>> progress = Progress()
    >>> progress.cancel()
    >>> try:
    ...     progress.check()
    ... except Cancelled:
    ...     print("stopped")
    stopped
    """


def wrong_argument(name: str, given: object, wanted: str) -> InputError:
    """Make the error for an argument of the wrong type. It shows the type, never the value."""
    kind = "None" if given is None else f"of the type {type(given).__name__}"
    return InputError(f"`{name}` is {kind}. Give {wanted}.")
