"""Information content of word forms: how it tracks frequency, and scores, neighbours and nonwords."""

from brevilex.phonotactics.model import Model
from brevilex.phonotactics.neighborhoods import Neighbors, neighbors
from brevilex.phonotactics.predictability import Surprisal, surprisal
from brevilex.phonotactics.preparation import Prepared, prepare
from brevilex.phonotactics.responses import Behavior, behavior
from brevilex.phonotactics.sampling import Sample, sample
from brevilex.phonotactics.scoring import Scores, score
from brevilex.phonotactics.study import Study, analyze
from brevilex.phonotactics.training import train

__all__ = [
    "Behavior",
    "Model",
    "Neighbors",
    "Prepared",
    "Sample",
    "Scores",
    "Study",
    "Surprisal",
    "analyze",
    "behavior",
    "neighbors",
    "prepare",
    "sample",
    "score",
    "surprisal",
    "train",
]
