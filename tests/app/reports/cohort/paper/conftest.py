import pytest

from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.core import Region, RegionScores


@pytest.fixture
def scored():
    def outcome(case, run, dice, ml=10.0, true_ml=12.0, regions=(Region.WHOLE,), **more):
        found = RegionScores(
            dice, 0.5, 0.5, 0.5, None, 100 * (1 - dice), ml, true_ml, dice, dice, 3.0, 2, 1, 3
        )
        volumes, scores = dict.fromkeys(regions, ml), dict.fromkeys(regions, found)
        return Outcome(str(case), run, volumes_ml=volumes, scores=scores, **more)

    return outcome
