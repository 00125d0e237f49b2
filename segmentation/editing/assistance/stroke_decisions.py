"""How each kind of stroke weighs its cues. `benchmarks/fitting/strokes.py` fits these numbers."""

from gliomap.segmentation.editing.assistance.relabel_rule import Move
from gliomap.segmentation.tumor.decision import Decision

STROKE_DECISIONS = {
    Move.ADD: Decision(
        0.46,
        {
            "appearance": 0.2,
            "prototypes": 0.51,
            "distance": -0.59,
            "geodesic_distance": -0.37,
            "depth": -0.46,
            "deeper": -2.07,
            "adjacent": 1.07,
            "surroundings": 0.75,
            "enclosed": 1.24,
            "stroke_area": 1.2,
            "opposed": -2.58,
            "appearance_across": -0.03,
            "appearance_around": -0.18,
        },
    ),
    Move.REMOVE: Decision(
        3.85,
        {
            "appearance": 0.27,
            "prototypes": 0.3,
            "distance": -0.7,
            "geodesic_distance": 0.02,
            "depth": -0.8,
            "deeper": -2.16,
            "adjacent": 1.8,
            "surroundings": 0.85,
            "enclosed": -0.88,
            "stroke_area": 0.61,
            "opposed": -1.36,
            "appearance_across": -0.14,
            "appearance_around": -0.03,
        },
    ),
    Move.GROW_CORE: Decision(
        -0.75,
        {
            "appearance": 0.16,
            "prototypes": 0.37,
            "distance": -0.81,
            "geodesic_distance": -0.17,
            "depth": 0.78,
            "deeper": -1.1,
            "adjacent": 2.27,
            "surroundings": 2.07,
            "enclosed": 1.93,
            "stroke_area": 0.64,
            "opposed": -1.24,
            "appearance_across": -0.12,
            "appearance_around": -0.07,
        },
    ),
    Move.SHRINK_CORE: Decision(
        2.65,
        {
            "appearance": 0.18,
            "prototypes": 0.29,
            "distance": -0.64,
            "geodesic_distance": -0.13,
            "depth": -0.02,
            "deeper": -1.72,
            "adjacent": 1.39,
            "surroundings": 3.64,
            "enclosed": -2.19,
            "stroke_area": 0.52,
            "opposed": -2.1,
            "appearance_across": -0.1,
            "appearance_around": 0.02,
        },
    ),
}
