"""Measure gliomap, and write the page of figures. docs/development.md says what DATA holds."""

import argparse
import os
import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import mode
from time import perf_counter

from accuracy import (
    brain_masks,
    comparisons,
    correction,
    earlier_exams,
    enhancement,
    follow_up,
    image_checks,
    labeled_tables,
    real_exams,
    resections,
    robustness,
    simulated_raw_exams,
)
from cohort import DataFolder
from fitting import enhancing_lesions, strokes, whole_tumor
from threadpoolctl import threadpool_info
from timing import following, scaling, scoring, speed

from gliomap.core import InputError, atomic_path
from gliomap.core.version import VERSION

# Each section's name, its heading, and the function that measures it and returns its Markdown.
Sections = dict[str, tuple[str, Callable[[DataFolder], str]]]
ACCURACY: Sections = {
    "brats": ("BraTS cases", real_exams.brats),
    "clinical": ("Clinical exams", real_exams.clinical),
    "enhancement": ("Enhancement", enhancement.enhancement),
    "surgery": ("After surgery", resections.resections),
    "masks": ("Brain masks", brain_masks.brain_masks),
    "trust": ("The flag, the confidence and chance", real_exams.trust),
    "whole": ("Cross-validation of the whole tumor", whole_tumor.whole_tumor),
    "enhancing": ("Cross-validation of enhancement", enhancing_lesions.enhancing_lesions),
    "geodesic": ("The geodesic similarity", comparisons.geodesic),
    "methods": ("Other unsupervised methods", comparisons.methods),
    "forest": ("The trained method", comparisons.forest),
    "ablation": ("Ablation", comparisons.ablation),
    "copies": ("Altered copies", robustness.altered_copies),
    "raw": ("Simulated raw exams", simulated_raw_exams.raw_exams),
    "images": ("The check of the images", image_checks.image_checks),
    "follow": ("Following a patient", follow_up.follow_up),
    "alignment": ("Aligning exams", earlier_exams.alignment),
    "correction": ("Assisted correction", correction.assisted_correction),
    "strokes": ("Cross-validation of strokes", strokes.stroke_decisions),
    "tables": ("Clustering tables", labeled_tables.clustering_accuracy),
}
TIMING: Sections = {
    "speed": ("Speed", speed.commands),
    "scaling": ("Time by size", scaling.by_size),
    "exams": ("Time by number of exams", following.added_exams),
    "scoring": ("Scoring beside other packages", scoring.scoring),
    "estimator": ("The estimator", scaling.estimator),
    "viewer": ("The viewer", speed.viewer),
}
SECTIONS = ACCURACY | TIMING
GROUPS = {"accuracy": ACCURACY, "timing": TIMING}

_PAGE = Path(__file__).resolve().parents[1] / "docs" / "figures.md"
_INTRODUCTION = """# Figures

`make figures DATA=folder` writes this page from [public data](development.md#figures).
Triples are mean Dice for whole tumor / core / enhancing tumor. Intervals are 95 % bootstrap
intervals over cases. A processor's rounding steers the clustering as a seed does, and on a small
subset one borderline case can move a mean by several hundredths. Ratios of times carry over to
other machines; times do not."""
_NOT_MEASURED = "Not measured."
_MACHINE = re.compile(r"^\*gliomap .*\*$", re.MULTILINE)


def describe_machine() -> str:
    """Return the version and the hardware, as one line of the page."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text() if cpuinfo.exists() else "")
    processor = model[1] if model else platform.processor()
    kernels = sorted({pool.get("architecture") for pool in threadpool_info()} - {None})
    blas = f", {' and '.join(kernels)} BLAS kernels" if kernels else ""
    return (
        f"*gliomap {VERSION}; {processor}, {os.cpu_count()} cores{blas}; "
        f"{platform.system()}, Python {platform.python_version()}.*"
    )


def _read_sections(page: str) -> dict[str, tuple[str, str]]:
    """Return each measured section's text and its line on the machine, by heading."""
    introduction, *parts = page.split("\n## ")
    sections = {}
    for heading, body in (part.split("\n", 1) for part in parts):
        if machine := _NOT_MEASURED not in body and _MACHINE.search(f"{body}\n{introduction}"):
            sections[heading] = _MACHINE.sub("", body).strip(), machine[0]
    return sections


def write_section(page: Path, name: str, text: str, machine: str) -> None:
    """Replace one section of the page, and keep the others as they stand."""
    old = page.read_text(encoding="utf-8") if page.exists() else ""
    sections = _read_sections(old) | {SECTIONS[name][0]: (text, machine)}
    usual = mode(one for _, one in sections.values())
    parts = [_INTRODUCTION, "Unless a section ends with another line, it was measured with:", usual]
    for other, (heading, _) in SECTIONS.items():
        missing = f"{_NOT_MEASURED} Run `make figures DATA=folder SECTIONS={other}`."
        body, own = sections.get(heading, (missing, usual))
        parts += [f"## {heading}", body, *([] if own == usual else [own])]
    with atomic_path(page) as temporary:
        temporary.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def main() -> None:
    """Measure the sections that the command line names, and write each as it is finished."""
    parser = argparse.ArgumentParser(prog="python benchmarks", description=__doc__)
    add, known = parser.add_argument, [*GROUPS, *SECTIONS]
    add("data", type=Path, metavar="DATA")
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(known)}; default: all")
    add("--page", type=Path, default=_PAGE, help="write this file in place of docs/figures.md")
    add("--limit", type=int, metavar="N", help="take the first N cases of each folder, for a trial")
    arguments = parser.parse_args()
    if unknown := [word for word in arguments.sections if word not in known]:
        parser.error(f"there is no section {unknown[0]}. Choose from: {', '.join(known)}")
    data = DataFolder(arguments.data.resolve(), arguments.limit)
    for word in arguments.sections or GROUPS:
        for name in GROUPS.get(word, [word]):
            start = perf_counter()
            try:
                text = SECTIONS[name][1](data)
            except InputError as error:
                sys.exit(f"{name}: {error}")
            write_section(arguments.page, name, text, describe_machine())
            print(f"{name}: {perf_counter() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
