"""Proto-forms from cognate sets, learned from those that are already reconstructed."""

from brevilex.reconstruction.evaluation import Evaluation, evaluate
from brevilex.reconstruction.model import Model
from brevilex.reconstruction.prediction import Predictions, predict
from brevilex.reconstruction.probing import Probe, probe
from brevilex.reconstruction.reflex_prediction import Reflexes, reflexes
from brevilex.reconstruction.sound_changes import SoundChanges, correspondences
from brevilex.reconstruction.training import train

__all__ = [
    "Evaluation",
    "Model",
    "Predictions",
    "Probe",
    "Reflexes",
    "SoundChanges",
    "correspondences",
    "evaluate",
    "predict",
    "probe",
    "reflexes",
    "train",
]
