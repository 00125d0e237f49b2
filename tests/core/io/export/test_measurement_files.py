import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from gliomap.core import (
    Case,
    Geometry,
    InputError,
    LabelMap,
    Region,
    Scan,
    Tissue,
    measure,
    save_measurements,
)
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.metrics.diameters import Line
from gliomap.core.metrics.midline import Midline

VOXEL_ML = 3.75 / 1000
RULER = Line((0, 0, 0), (3, 4, 0))


@pytest.fixture
def case(phantom):
    return Case("=cmd()", Scan(phantom.images, phantom.geometry))


@pytest.fixture
def found(phantom):
    return measure(phantom.labels, Midline((0, 0, 0), (1, 0, 0)))


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_json(found, case, phantom, tmp_path):
    save_measurements(found, tmp_path / "m.JSON", case, rulers=[RULER])
    record = json.loads((tmp_path / "m.JSON").read_text())
    counts = {"whole": 168, "core": 45, "enhancing": 42, "edema": 123, "necrosis": 3}
    volumes = {name: count * VOXEL_ML for name, count in counts.items()}
    (lesion,) = record["lesions"]
    assert record["volumes_ml"] == lesion["volumes_ml"]
    assert lesion["volumes_ml"] == pytest.approx(
        volumes | {"non_enhancing": 0, "cavity": 0}, abs=1e-4
    )
    assert lesion["center_mm"] == list(phantom.affine @ (*found.lesions[0].center, 1))[:3]
    assert (record["case"], lesion["side"], record["format_version"]) == (case.id, "left", 1)
    assert lesion["diameters"]["measurable"] is False
    assert record["rulers"] == [{"length_mm": 5, "start_mm": [0, 0, 0], "end_mm": [3, 4, 0]}]


def test_csv(found, case, tmp_path):
    save_measurements(found, tmp_path / "m.csv", case, rulers=[RULER])
    total, lesion, ruler = rows_of(tmp_path / "m.csv")
    assert (total["case"], total["item"], total["whole_ml"]) == ("'=cmd()", "total", "0.63")
    assert (lesion["number"], lesion["side"], lesion["measurable"]) == ("1", "left", "no")
    long = found.lesions[0].diameters.long.length_mm
    assert float(lesion["length_mm"]) == pytest.approx(long, abs=1e-4)
    assert (ruler["item"], ruler["length_mm"], ruler["whole_ml"]) == ("ruler", "5.0", "")


def test_what_is_private_or_untold_is_empty(phantom, case, tmp_path):
    found = measure(replace(phantom.labels, regions=frozenset({Region.WHOLE})))
    save_measurements(found, tmp_path / "m.csv", replace(case, private=True))
    total, _ = rows_of(tmp_path / "m.csv")
    assert {name for name, cell in total.items() if cell} == {
        "item",
        "whole_ml",
        "cavity_ml",
        "flair_product_mm2",
        "authorship",
    }


def test_neither_another_format_nor_an_input_is_written(found, case, tmp_path):
    with pytest.raises(InputError, match=r"\.csv or \.json"):
        save_measurements(found, tmp_path / "m.xlsx", case)
    own = tmp_path / "dataset.json"
    own.write_text("{}")
    with pytest.raises(InputError, match="own files"):
        save_measurements(found, own, replace(case, inputs=(own,)))
    assert own.read_text() == "{}"


def test_flags_and_merged_tissues_are_in_both_formats(phantom, tmp_path):
    record = LabelRecord(Authorship.AUTOMATIC, "asc", {"k": 4}, "1.2", ("a", "b"), ("No T1c.",))
    merged = {Tissue.NECROSIS: (Tissue.NECROSIS, Tissue.NON_ENHANCING)}
    found = measure(replace(phantom.labels, record=record, merged=merged))
    for name in ("m.csv", "m.json"):
        save_measurements(found, tmp_path / name, diameter_warnings=["It leaves the tumor."])
    stored, (total, lesion) = (
        json.loads((tmp_path / "m.json").read_text()),
        rows_of(tmp_path / "m.csv"),
    )
    name, volume = "necrosis or non-enhancing tumor", pytest.approx(3 * VOXEL_ML, abs=1e-4)
    assert (stored["volumes_ml"]["necrosis"], stored["merged_ml"]) == (None, {name: volume})
    assert (total["necrosis_ml"], total["merged_tissues"]) == ("", name)
    assert float(total["merged_ml"]) == float(lesion["merged_ml"]) == volume
    keys = ("check_reasons", "notes", "diameter_warnings", "method", "version", "authorship")
    warning, making = "It leaves the tumor.", ["asc", "1.2", "automatic"]
    assert [stored[key] for key in keys] == [["a", "b"], ["No T1c."], [warning], *making]
    assert [lesion[key] for key in keys] == ["a; b", "No T1c.", warning, *making]


def test_a_ring_and_a_lesion_in_flair_are_in_both_formats(tmp_path):
    x, y, z = np.ogrid[:70, :36, :36]
    ring, other = (
        np.sqrt((x - at) ** 2 + (y - 17.5) ** 2 + (z - 17.5) ** 2) for at in (17.5, 52.5)
    )
    tissues = np.select(
        [ring < 13, ring < 16, other < 10], [Tissue.NECROSIS, Tissue.ENHANCING, Tissue.EDEMA]
    )
    found = measure(LabelMap(tissues.astype(np.uint8), Geometry(tissues.shape, np.eye(4))))
    for name in ("m.csv", "m.json"):
        save_measurements(found, tmp_path / name)
    total, first, second = rows_of(tmp_path / "m.csv")
    assert (first["measurable"], first["exclusion"]) == ("no", "thin wall")
    assert float(first["outer_length_mm"]) == pytest.approx(32, abs=1)
    assert (second["length_mm"], second["flair_measurable"]) == ("", "yes")
    record = json.loads((tmp_path / "m.json").read_text())
    first, second = record["lesions"]
    assert (first["outer_diameters"]["exclusion"], first["flair_diameters"]) == ("ring", None)
    assert second["flair_diameters"]["product_mm2"] == pytest.approx(400, rel=0.1)
    assert record["flair_product_sum_mm2"] == float(total["flair_product_mm2"]) > 0
