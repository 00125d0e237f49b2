"""The arguments that set the rules of the lesion-wise scores."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from gliomap.core.metrics.lesion_rules import LESION_RULES, NO_LESIONS, choose_lesion_rules

_KEY_OF_OPTION = {
    "lesion_rules": "edition",
    "lesion_dilation": "dilation",
    "lesion_min_volume": "min_volume_mm3",
    "lesion_penalty": "penalty_mm",
    "lesion_grouping": "group_predictions",
}


def add_lesion_options(parser: ArgumentParser) -> None:
    """Add the edition, and the settings that change it."""
    group = parser.add_argument_group(
        "lesion-wise scores",
        "By default they follow the reference's BraTS edition, else brats2023.",
    )
    group.add_argument(
        "--lesion-rules",
        choices=[*LESION_RULES, NO_LESIONS],
        metavar="EDITION",
        help=f"{', '.join(LESION_RULES)}; or {NO_LESIONS}, to leave these scores out",
    )
    group.add_argument(
        "--lesion-dilation", type=int, metavar="VOXELS", help="how far a lesion is dilated"
    )
    group.add_argument(
        "--lesion-min-volume", type=float, metavar="MM3", help="count only larger lesions"
    )
    group.add_argument(
        "--lesion-penalty", type=float, metavar="MM", help="the HD95 of a missed or false lesion"
    )
    group.add_argument(
        "--lesion-grouping",
        action=BooleanOptionalAction,
        help="join predicted pieces and leave small ones out too, as since 2024",
    )


def given_lesions(arguments: Namespace) -> dict[str, object]:
    """Return the settings that were given, as `score` takes them, or raise `InputError`."""
    values = {key: vars(arguments)[option] for option, key in _KEY_OF_OPTION.items()}
    given = {key: value for key, value in values.items() if value is not None}
    choose_lesion_rules(given)
    return given
