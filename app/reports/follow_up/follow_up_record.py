"""A follow-up as the object of its JSON file, and as the flat rows of its CSV file."""

from collections.abc import Iterator
from typing import Any

from gliomap.app.reports.follow_up.exam_names import days_since_baseline, exam_names
from gliomap.core.io.export.measurement_files import diameters_record, measurements_record, rounded
from gliomap.core.io.files.spreadsheet import Cell
from gliomap.core.metrics.response.visits import Proposal, Response, TargetSum
from gliomap.core.version import VERSION
from gliomap.segmentation.follow_up.findings_over_time import FollowedExam, FollowedLesion, FollowUp

FORMAT_VERSION = 1
# What an exam shares with the measurements' own file.
_OF_MEASUREMENTS = ("volumes_ml", "merged_ml", "check_reasons", "notes", "method", "authorship")
_WHICH_EXAM = ("exam", "case", "date", "days")


def follow_up_record(follow_up: FollowUp, *, identify: bool = False) -> dict[str, Any]:
    """Return what the JSON file of a follow-up holds, besides its checksum.

    Parameters
    ----------
    follow_up
        The result of `follow`.
    identify
        Unless true, the record has no date and no private case's ID.

    Returns
    -------
    record
        Plain values, with an entry in "exams" for each exam from the earliest on.

    Examples
    --------
    >>> from gliomap.app.reports.follow_up.follow_up_record import follow_up_record
    >>> from gliomap.sample_data import synthetic_series
    >>> from gliomap.segmentation import follow
    >>> cases = synthetic_series(spacing=4.0, exams=2)
    >>> record = follow_up_record(follow(cases, [case.reference for case in cases]))
    >>> [(exam["days"], exam["response"]) for exam in record["exams"]]
    [(0, None), (84, 'PR')]
    """
    course, names = follow_up.course, exam_names(follow_up, identify=identify)
    return {
        "format_version": FORMAT_VERSION,
        "version": VERSION,
        "baseline": follow_up.baseline + 1,
        "disease": str(follow_up.disease),
        "basis": str(course.basis),
        "targets": list(follow_up.targets),
        "radiotherapy_end": _text(course.radiotherapy_end) if identify else None,
        "radiotherapy_end_days": days_since_baseline(follow_up, course.radiotherapy_end),
        "exams": [
            {
                "exam": name.number,
                "case": name.case,
                "date": _text(name.date),
                "days": name.days,
                "given_as": followed.exam.key + 1,
                "is_baseline": name.number == follow_up.baseline + 1,
                **_exam(followed),
            }
            for name, followed in zip(names, follow_up.exams, strict=True)
        ],
    }


def _exam(followed: FollowedExam) -> dict[str, Any]:
    measured, visit = measurements_record(followed.measurements), followed.exam.visit
    return {
        **{name: measured[name] for name in _OF_MEASUREMENTS},
        "product_sum_mm2": rounded(followed.product_sum_mm2),
        "target_volume_ml": rounded(followed.target_volume_ml),
        "new_lesions": followed.new_lesions,
        **_response(followed.response),
        "doubts": list(reported_doubts(followed)),
        "steroids": _text(visit.steroids),
        "clinical_status": _text(visit.clinical),
        "lesions": list(map(_lesion, followed.lesions)),
    }


def doubts_of(followed: FollowedExam) -> tuple[str, ...]:
    """List why an exam's response is uncertain; for one without, why its outline or place is."""
    if followed.response:
        return followed.response.doubts
    return (*followed.exam.doubts, *followed.measurements.record.check_reasons)


def reported_doubts(followed: FollowedExam) -> tuple[str, ...]:
    """List the `doubts_of` an exam, and say if its proposal has changed since the reader chose."""
    if followed.response and (then := followed.superseded_proposal):
        now = followed.response.proposed.category
        changed = f"When the reader chose the category, the proposal was {then}. Now it is {now}."
        return changed, *doubts_of(followed)
    return doubts_of(followed)


def _response(response: Response | None) -> dict[str, Any]:
    proposals = response.proposals if response else {}
    return {
        "response": _text(response and response.category),
        "proposed": _text(response and response.proposed.category),
        "confirmed": _text(response and response.confirmed),
        "rule": response.proposed.rule if response else None,
        "preliminary": response.proposed.preliminary if response else None,
        "proposals": {str(basis): _proposal(one) for basis, one in proposals.items()},
    }


def _proposal(proposal: Proposal) -> dict[str, Any]:
    return {
        "category": str(proposal.category),
        "rule": proposal.rule,
        "preliminary": proposal.preliminary,
        "targets": _target_sum(proposal.targets) if proposal.targets else None,
    }


def _target_sum(targets: TargetSum) -> dict[str, Any]:
    return {
        "value": rounded(targets.value),
        "baseline": rounded(targets.baseline),
        "nadir": rounded(targets.nadir),
        "from_baseline_percent": rounded(percent_change(targets.value, targets.baseline)),
        "from_nadir_percent": rounded(percent_change(targets.value, targets.nadir)),
        "thresholds": {str(name): rounded(value) for name, value in targets.thresholds.items()},
    }


def percent_change(value: float, before: float) -> float | None:
    """Return the change in percent, or None if there was nothing before."""
    return 100 * (value / before - 1) if before else None


def _lesion(lesion: FollowedLesion) -> dict[str, Any]:
    solid, outer = lesion.diameters, lesion.outer_diameters
    return {
        "number": lesion.number,
        "kind": str(lesion.kind),
        "trend": _text(lesion.trend),
        "is_target": lesion.is_target,
        "side": lesion.side,
        "center_mm": list(map(rounded, lesion.center_mm)),
        "volume_ml": rounded(lesion.volume_ml) if lesion.is_known else None,
        "product_mm2": rounded(lesion.product_mm2),
        "diameters": diameters_record(solid) if solid else None,
        "fragments": list(map(diameters_record, lesion.fragments)),
        "outer_diameters": diameters_record(outer) if outer else None,
        "merged_into": lesion.merged_into,
        "note": lesion.note,
    }


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def follow_up_rows(follow_up: FollowUp, *, identify: bool = False) -> list[dict[str, Cell]]:
    """Return the rows of a follow-up's CSV file: its exams, and then their lesions."""
    record = follow_up_record(follow_up, identify=identify)
    rows = {"exam": flat_exam_rows(record), "lesion": flat_lesion_rows(record)}
    return [{"item": item, **row} for item, own in rows.items() for row in own]


def flat_exam_rows(record: dict[str, Any]) -> Iterator[dict[str, Cell]]:
    """Flatten each exam of a `follow_up_record` to a row. All rows have the same columns."""
    for exam in record["exams"]:
        row = {name: exam[name] for name in _WHICH_EXAM}
        row["is_baseline"] = _yes_or_no(exam["is_baseline"])
        row |= {name: exam[name] for name in ("response", "proposed", "confirmed")}
        row |= {f"{name}_ml": value for name, value in exam["volumes_ml"].items()}
        row |= {name: exam[name] for name in ("product_sum_mm2", "target_volume_ml", "new_lesions")}
        for basis in ("products", "volume"):
            proposal = exam["proposals"].get(basis, {})
            row[f"response_by_{basis}"] = proposal.get("category")
            for change in ("from_baseline_percent", "from_nadir_percent"):
                row[f"{basis}_{change}"] = (proposal.get("targets") or {}).get(change)
        texts = ("rule", "preliminary", "steroids", "clinical_status", "method", "authorship")
        yield row | {name: exam[name] for name in texts} | {"doubts": "; ".join(exam["doubts"])}


def flat_lesion_rows(record: dict[str, Any]) -> Iterator[dict[str, Cell]]:
    """Flatten each lesion in each exam of a `follow_up_record` to a row with the same columns."""
    for exam in record["exams"]:
        for lesion in exam["lesions"]:
            row = {name: exam[name] for name in _WHICH_EXAM} | {"lesion": lesion["number"]}
            row |= {name: lesion[name] for name in ("kind", "side", "trend", "volume_ml")}
            row["is_target"] = _yes_or_no(lesion["is_target"])
            solid = lesion["diameters"]
            for prefix, found in (("", solid), ("outer_", lesion["outer_diameters"])):
                row[f"{prefix}length_mm"] = found and found["long"]["length_mm"]
                row[f"{prefix}perpendicular_mm"] = found and found["short"]["length_mm"]
            row["product_mm2"] = lesion["product_mm2"]
            is_known = lesion["volume_ml"] is not None
            row["measurable"] = _yes_or_no(solid and solid["measurable"]) if is_known else None
            row |= zip(("x_mm", "y_mm", "z_mm"), lesion["center_mm"], strict=True)
            yield row | {name: lesion[name] for name in ("merged_into", "note")}


def _yes_or_no(value: object) -> str:
    return "yes" if value else "no"
