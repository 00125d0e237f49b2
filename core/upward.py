"""The one way in which a public method or function reaches a higher layer.

A user looks for `Case.from_images`, `labels.to_nibabel` and a picture in a notebook on the types
themselves, though reading and drawing are the work of higher layers. Such a method passes its
arguments on to a function that is named here, and imported on first use. So do `score` and
`measure`, for a path or an image. Nothing else may use this.
"""

from enum import Enum
from pkgutil import resolve_name
from typing import Any


class Upward(Enum):
    """The functions of higher layers that lower ones may call."""

    CASE_FROM_IMAGES = "gliomap.core.io.loading.given_images:case_from_images"
    AS_LABELS = "gliomap.core.io.labels.importing:as_labels"
    READ_PAIR = "gliomap.core.io.labels.label_comparison:read_pair"
    TO_NIBABEL = "gliomap.core.io.export.label_images:to_nibabel"
    TO_SITK = "gliomap.core.io.export.label_images:to_sitk"
    MEASUREMENT_TABLE = "gliomap.core.io.export.measurement_files:measurement_table"
    FOLLOW_UP_ROWS = "gliomap.app.reports.follow_up.follow_up_record:follow_up_rows"
    HTML_OF = "gliomap.app.reports.notebook.notebook_views:html_of"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Import the function, and call it."""
        return resolve_name(self.value)(*arguments, **keywords)


class ShownInNotebooks:
    """A type that a notebook shows as a picture or a table."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        html: str = Upward.HTML_OF(self)
        return html
