"""The scores that runs can be compared by."""

from dataclasses import dataclass

from gliomap.core.metrics.lesion_rules import MISSING_REGION_MM


@dataclass(frozen=True)
class ScoreMetric:
    """An attribute of `RegionScores` that runs can be compared by, and its `worst` value."""

    name: str
    title: str
    decimals: int = 3
    worst: float = 0.0

    @property
    def is_distance(self) -> bool:
        """Whether it is in millimeters, so that lower is better."""
        return self.worst > 0


# Runs are always compared by these, and by one of the others only if it is the primary measure.
METRICS = (
    ScoreMetric("dice", "Dice"),
    ScoreMetric("hd95", "HD95 (mm)", 1, MISSING_REGION_MM),
    ScoreMetric("surface_dice", "Surface Dice"),
    ScoreMetric("lesion_dice", "Lesion-wise Dice"),
    ScoreMetric("lesion_hd95", "Lesion-wise HD95 (mm)", 1, MISSING_REGION_MM),
)
ALL_METRICS = {
    metric.name: metric
    for metric in (
        *METRICS,
        ScoreMetric("jaccard", "Jaccard index"),
        ScoreMetric("sensitivity", "Sensitivity"),
        ScoreMetric("precision", "Precision"),
        ScoreMetric("specificity", "Specificity", 4),
    )
}
