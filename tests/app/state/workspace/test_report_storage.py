import json

import pytest

from gliomap.app.rendering.key_images import Arrow, KeyImage, ReportDraft
from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.windowing import Window
from gliomap.app.state.workspace.report_storage import read_arrow, read_draft, stored_draft
from gliomap.core import Tissue

HIDDEN = frozenset({Tissue.EDEMA})
IMAGE = KeyImage(
    Plane.CORONAL, (1, 2, 3), 40, "T2", Window(5, 6), "filled", 0.2, HIDDEN, False, "ש"
)


def test_a_draft_comes_back_whole():
    draft = ReportDraft(
        (IMAGE, KeyImage(Plane.AXIAL, (0, 0, 0), projection="MIP", slab_mm=9)), False, "a\nb"
    )
    assert read_draft(json.loads(json.dumps(stored_draft(draft)))) == draft
    stored = {"ends": [[1, 2, 3], [4, 5, 3]], "text": "Rim"}
    assert read_arrow(stored) == Arrow(tip=(1, 2, 3), tail=(4, 5, 3), text="Rim")


@pytest.mark.parametrize(
    "change", [{"span_mm": 0}, {"opacity": 9}, {"window": [1, 0]}, {"caption": "x" * 301}]
)
def test_a_value_past_its_limit_is_damage(change):
    stored = stored_draft(ReportDraft((IMAGE,)))
    stored["key_images"][0] |= change
    with pytest.raises(ValueError, match="key image"):
        read_draft(stored)
