"""Numberings that are stated as text."""

import random

import pytest

from gliomap.core import SCHEMES, InputError, Region, Tissue
from gliomap.core.schemes import find_scheme
from gliomap.core.schemes.scheme import tissue_title


@pytest.mark.parametrize(
    ("text", "name", "regions"),
    [
        ("3: Oedema; 1: ET; 2: necrossis", "1=enhancing,2=necrosis,3=edema", set(Region)),
        ("1 FLAIR abnormality, 2 enhancing", "1=whole,2=enhancing", {"whole", "enhancing"}),
        ("0=background,1=WT,2=TC,3=ET", "1=whole,2=core,3=enhancing", set(Region)),
        ("1=edema 2=tumor 9=ignore", "1=edema,2=core,9=ignore", {"whole", "core"}),
        ("1=necrosis+enhancing,2=edema", "1=necrosis+enhancing,2=edema", {"whole", "core"}),
        ("255=tumor,7=ventricles", "7=background,255=whole", {"whole"}),
        ("BraTS-PEDs 2024", "brats2024_ped", set(Region)),
    ],
)
def test_spelling_is_forgiven_and_regions_follow(text, name, regions):
    scheme = find_scheme(text)
    assert (scheme.name, scheme.regions) == (name, regions)


@pytest.mark.parametrize(
    "text",
    [
        "1=",
        "1=foo",
        "1=edema,1=core",
        "0=edema",
        "300=core",
        "1=ignore",
        "1=cavity+edema",
        "x=core",
    ],
)
def test_nonsense_is_refused(text):
    with pytest.raises(InputError, match="label scheme"):
        find_scheme(text)


def test_names_and_values_survive_a_round_trip():
    words = ["necrosis", "non-enhancing", "enhancing", "edema", "cyst", "core", "whole"]
    chance = random.Random(0)
    for _ in range(200):
        labels = ["+".join(chance.sample(words, chance.choice((1, 1, 2)))) for _ in range(3)]
        scheme = find_scheme(",".join(f"{n}={label}" for n, label in enumerate(labels, 1)))
        again = find_scheme(scheme.name)
        assert (again.name, again.labels) == (scheme.name, scheme.labels)
        assert scheme.code.isalnum()
        assert find_scheme(scheme.code).name == scheme.name
        for tissue in scheme.reading.values():
            assert scheme.reading[scheme.writing[tissue]] == tissue, scheme.name


def test_what_a_scheme_cannot_hold_gets_a_note():
    present = {Tissue.NON_ENHANCING, Tissue.EDEMA, Tissue.ENHANCING}
    first, second = find_scheme("1=enhancing,2=necrosis").losses(present, Region)
    assert "non-enhancing tumor, which is written as label 2 (necrosis)" in first
    assert "edema, which is written as background" in second
    assert SCHEMES["brats2015"].losses(present, Region) == []


def test_a_merged_label_is_named_as_such():
    def title(name):
        return tissue_title(Tissue.NECROSIS, SCHEMES[name].regions, SCHEMES[name].merged)

    assert title("brats2021") == "Necrosis or non-enhancing tumor"
    assert title("brats2015") == "Necrosis"


def test_a_cyst_and_an_undivided_core_do_not_pass_for_each_other():
    pediatric, adult, core = SCHEMES["brats2024_ped"], find_scheme("BraTS 2020"), {Tissue.CORE}
    assert pediatric.losses(core, pediatric.regions) == []
    assert "no label for cyst" in adult.losses(core, pediatric.regions)[0]
    assert "as label 3 (cyst)" in pediatric.losses(core, SCHEMES["brats2012"].regions)[0]
