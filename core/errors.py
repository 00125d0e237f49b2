"""The two ways in which a job ends early without being a bug."""


class InputError(Exception):
    """Bad input. The message names the file, the cause and the remedy, and is shown as it is."""


class Cancelled(Exception):
    """The user stopped the job."""
