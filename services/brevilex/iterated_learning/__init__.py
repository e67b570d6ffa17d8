"""Cultural transmission, simulated and measured."""

from brevilex.iterated_learning.bayesian.analysis import bayes, bayes_with
from brevilex.iterated_learning.bayesian.results import Bayes
from brevilex.iterated_learning.experiments.analysis import measure
from brevilex.iterated_learning.experiments.results import Measures
from brevilex.iterated_learning.markov_chains.analysis import markov
from brevilex.iterated_learning.markov_chains.results import Markov
from brevilex.iterated_learning.networks.analyses import quantifiers, quantifiers_with
from brevilex.iterated_learning.networks.own_tables import TruthTables, truth_tables
from brevilex.iterated_learning.networks.results import Quantifiers

__all__ = [
    "Bayes",
    "Markov",
    "Measures",
    "Quantifiers",
    "TruthTables",
    "bayes",
    "bayes_with",
    "markov",
    "measure",
    "quantifiers",
    "quantifiers_with",
    "truth_tables",
]
