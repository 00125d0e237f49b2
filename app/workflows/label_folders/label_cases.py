"""Telling from the paths of a folder's label files which case each is of."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from gliomap.app.workflows.batch.predictions.prediction_files import find_predictions
from gliomap.app.workflows.batch.predictions.prediction_names import NEUTRAL_WORDS, words_of
from gliomap.core import InputError, Modality, Progress
from gliomap.core.io.discovery.editions import brats_id
from gliomap.core.io.files.paths import bare_name, is_folder
from gliomap.core.io.roles.file_names import role_of
from gliomap.core.io.roles.name_reading import LabelRole

# Words that say what a label file is or who drew it, and not whose exam it shows.
_KINDS = (NEUTRAL_WORDS - {"0"}) | {"gt", "truth", "ground", "groundtruth", "ref", "reference"}
_KINDS |= {"masks", "manual", "consensus", "rtstruct", "labelstr", "labelsts"}
_KIND = rf"{'|'.join(sorted(_KINDS))}|(?:rater|reader|observer|annotator|expert)[-_]?(?:\d+|[a-z])?"
_IMAGE_FOLDER = re.compile(r"images(Tr|Ts|Val)")


def list_label_files(folder: Path, progress: Progress) -> tuple[list[Path], list[Path]]:
    """List the label files in and below a folder, and the other volumes that are no sequence."""
    if not is_folder(folder):
        raise InputError(f"{folder} is not a folder. Give a folder or zip file of label files.")
    by_folder: defaultdict[Path, dict[Path, object]] = defaultdict(dict)
    try:
        found = find_predictions(folder, (), progress)
    except InputError:
        found = []
    for file in found:
        if not any(map(_IMAGE_FOLDER.fullmatch, file.relative_to(folder).parent.parts)):
            by_folder[file.parent][file] = role_of(bare_name(file))
    if not by_folder:
        raise InputError(f"{folder} holds no label files. Give a folder with one for each case.")
    # Labels may be named after the image that they were drawn on, but then all are.
    if all(isinstance(role, Modality) for own in by_folder.values() for role in own.values()):
        return [file for own in by_folder.values() for file in own], []
    labels, others = [], []
    for roles in by_folder.values():
        rest = [file for file, role in roles.items() if not isinstance(role, Modality)]
        named = [file for file in rest if isinstance(roles[file], LabelRole)]
        # Beside images, a volume whose name tells nothing may be any map or mask.
        kept = named if named and len(rest) < len(roles) else rest
        labels += kept
        others += sorted(set(rest) - set(kept))
    return labels, others


def name_label_files(
    files: Sequence[Path], folder: Path, others: Mapping[Path, Sequence[Path]] | None = None
) -> dict[str, list[Path]]:
    """Group label files by the ID of their case. More than one for a case leaves a doubt.

    An ID is a file's name less such words as "seg". It begins with the names of as many of the
    folders above as set all paths of its depth apart, also from those of the `others`, the files
    of other raters by their folder, that are laid out alike.
    """
    by_path = _by_path(files, folder)
    paths, tops = set(by_path), {parts[0] for parts in by_path if len(parts) > 1}
    for other, theirs in (others or {}).items() if tops else ():
        found = _by_path(theirs, other)
        if any(parts[0] in tops for parts in found):
            paths.update(found)
    # By depth: if visit1 needs its patient's name, so does the only visit2.
    lengths = dict.fromkeys(map(len, paths), 1)
    while True:
        ids = {parts: "_".join(parts[-lengths[len(parts)] :]) for parts in paths}
        uses = Counter(ids.values())
        shared = {len(parts) for parts in paths if uses[ids[parts]] > 1}
        if not (
            longer := {depth: lengths[depth] + 1 for depth in shared if lengths[depth] < depth}
        ):
            break
        lengths |= longer
    cases: dict[str, list[Path]] = {}
    for parts, own in by_path.items():
        cases.setdefault(ids[parts], []).extend(own)
    return cases


def _by_path(files: Sequence[Path], folder: Path) -> dict[tuple[str, ...], list[Path]]:
    """Group files by the names in their paths that may tell the case."""
    own_name = [re.escape(folder.name)] if not folder.name.isdigit() else []
    kind = "|".join([_KIND, *own_name])
    affixes = re.compile(rf"^(?:(?:{kind})(?:[-_. ]+|$))+|(?:[-_. ]+(?:{kind}))+$", re.IGNORECASE)
    by_path: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
    for file in files:
        names = [*file.relative_to(folder).parent.parts, bare_name(file)]
        kept = list(filter(None, (affixes.sub("", name) for name in names)))
        # A folder and the file in it may both have the name.
        kept = [one for one, below in zip(kept, [*kept[1:], ""], strict=False) if one != below]
        by_path[tuple(kept) or (bare_name(file),)].append(file)
    return by_path


def in_spelling_of(cases: Mapping[str, list[Path]], known: Sequence[str]) -> dict[str, list[Path]]:
    """Give cases the `known` IDs that differ from theirs only in spelling, as P-01 and p1 do."""

    def spelling(name: str) -> tuple[str, ...]:
        return words_of(brats_id(name) or name)

    own, others, exact = Counter(map(spelling, cases)), Counter(map(spelling, known)), set(known)
    sure = {key: name for name in known if own[key := spelling(name)] == others[key] == 1}
    return {
        name if name in exact else sure.get(spelling(name), name): files
        for name, files in cases.items()
    }
