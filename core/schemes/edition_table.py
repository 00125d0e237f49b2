"""The named editions of label numberings, each spelled as a stated scheme."""

_BRATS2023 = "1=necrosis+non-enhancing,2=edema,3=enhancing"
EDITIONS = {
    "brats2012": "1=edema,2=core",
    "brats2015": "1=necrosis,2=edema,3=non-enhancing,4=enhancing",
    "brats2021": "1=necrosis+non-enhancing,2=edema,4=enhancing",
    "brats2023": _BRATS2023,
    "brats2024": f"{_BRATS2023},4=cavity",
    "decathlon": "1=edema,2=non-enhancing+necrosis,3=enhancing",
    "brats2023_africa": _BRATS2023,
    "brats2023_men": _BRATS2023,
    "brats2023_met": _BRATS2023,
    "brats2025_met": f"{_BRATS2023},4=cavity",
    "brats2023_ped": _BRATS2023,
    "brats2024_ped": "1=enhancing,2=non-enhancing,3=cyst,4=edema",
}
DEFAULT_SCHEME = "brats2021"
