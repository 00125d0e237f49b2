"""What the names of segments stand for."""

import pytest

from gliomap.core.schemes.tissue_words import meanings_of, names_tumor

NAMES = {
    "non-enhancing": "Non-contrast-enhancing tumor|nonenhancing|not enhancing|NET|NonEnh|nCET"
    "|Non Gd-enhancing lesion|unenhanced tumor|tumor without enhancement|Tumeur non rehaussée"
    "|nicht kontrastmittelaufnehmender Tumor|tumor sin realce|non_CE_tumor|Tumor, non-enhancing"
    "|tumor w/o contrast enhancement|Tumor with no enhancement|non-T1-enhancing tumor",
    "enhancing": "ET|Gd-enhancing tumor|Enhancing core|EnhancingTumor|CE tumor|Prise de contraste"
    "|Residual enhancing tumor after resection|enhancing tumor without necrosis"
    "|Enhancement around the cavity|Kontrastmittelaufnahme|non-necrotic enhancing tumor"
    "|Tumor with enhancement",
    "edema": "peritumoral edema|Oedema|Ödem|Œdème|SNFH|ED|Edema around the resection cavity"
    "|Surrounding non-enhancing FLAIR hyperintensity|peritumoral edematous/invaded tissue"
    "|Brain edema|Non-enhancing edema|peri-tumoral edema",
    "necrosis": "Necrotic core|Nekrose|nécrose|NCR|necrotic/cystic|necrotic brain tumor core",
    "necrosis+non-enhancing": "NCR/NET|Necrotic and non-enhancing tumor core",
    "non-enhancing+necrosis": "NETC|Non-enhancing tumor core|Non-enhancing tumor and necrosis",
    "cyst": "Cystic|CC|cystic component|Zyste",
    "cavity": "tumor bed|Resection cavity|RC|Resektionshöhle|resection|Post-resection cavity"
    "|Tumorbett|cavité de résection|Left temporal cavity",
    "core": "TC|Tumor core incl. necrosis|tumor core|TumorCore",
    "whole": "WT|WT (ET+NET+ED)|Whole tumor|FLAIR abnormality"
    "|T2 hyperintensity|tumor and edema|Tumor + edema"
    "|Tumor including edema|GTV+edema|FLAIR-GTV",
    "tumor": "Unresected tumor|Residual tumor after resection|GTV|GTV_1|Lesion 2|Brain tumor"
    "|Thalamic glioma|Post-resection tumor|Tumor near ventricle|non-resected tumor|Meningioma"
    "|Tumor adjacent to cavity|resectable tumor|Met1|GTV1+GTV2|T1c-GTV|GTV T1+C"
    "|Extra-axial tumor|Optic glioma|brain-tumor",
    "other": "Ventricles|hippocampus|PTV|CTV_60|Brainstem|no tumor|Whole brain|tumor-free brain"
    "|White matter lesions|Non-tumor edema|glioma PTV|Cavity_Oral|oralcavity|Cavity_Nasal"
    "|Tympanic cavity|Clinical tumor volume|C.T.V. tumor",
    "unclear": "Enhancement-negative tumor|Previously enhancing"
    "|Whole tumor without edema|Enhancing cavity wall|Resected tumor|Peritumoral zone"
    "|Radiation necrosis|Enhancing vessels|GTV+5mm|non-necrotic tumor|tumor without edema"
    "|GTV+5|GTV+|GTV+Rand|GTVexp5|GTV_ext|Tumor dilated|GTV marge|GTV mit Saum|GTVring"
    "|PGTVtb|Edema_exp"
    "|Brain-GTV|WB-GTV|V12Gy - GTV|Brain less GTV|GTV+cavity|Cavity+GTV|Tumor + necrosis",
    "unnamed": "Segment_1|Label 1|Segmentation|mask|ROI2|3|",
    "": "Smith|abnormal|Gliosis",
}


@pytest.mark.parametrize("meaning", NAMES)
def test_names_are_read_as_phrases(meaning):
    found = {name: "+".join(meanings_of(name)) for name in NAMES[meaning].split("|")}
    assert {name: read for name, read in found.items() if read != meaning} == {}


def test_one_tissue_is_not_a_tumor():
    names = ["lesion", "edema", "hippocampus", "Segment_1", "background"]
    assert list(map(names_tumor, names)) == [True, False, False, False, False]


def test_words_that_only_resemble_a_tissue():
    expected = {"Arachnoid cyst": ("other",), "Core, non-enhancing": ("non-enhancing", "necrosis")}
    expected |= dict.fromkeys(["Cystic tumor", "Cavity excluded", "Edema (no tumor)"], ("unclear",))
    assert {name: meanings_of(name) for name in expected} == expected
