"""Small neural networks with ternary weights, bit-exact on CPUs and FPGAs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tritbm.version import __version__ as __version__

if TYPE_CHECKING:
    from tritbm.compression import compress as compress
    from tritbm.encoding import Dataset as Dataset
    from tritbm.errors import InputError as InputError
    from tritbm.estimators.anomaly import AnomalyDetector as AnomalyDetector
    from tritbm.estimators.autoencoder import Autoencoder as Autoencoder
    from tritbm.estimators.bernoulli import BernoulliRBM as BernoulliRBM
    from tritbm.estimators.classifier import DBNClassifier as DBNClassifier
    from tritbm.estimators.dbn import DBN as DBN
    from tritbm.estimators.rbm import RBM as RBM
    from tritbm.estimators.regressor import DBNRegressor as DBNRegressor
    from tritbm.estimators.ternary import Ternary as Ternary
    from tritbm.generation import sample as sample
    from tritbm.generation import sample_sheet as sample_sheet
    from tritbm.io.data.labels import read_labels as read_labels
    from tritbm.io.data.options import DataOptions as DataOptions
    from tritbm.io.data.reading import read_data as read_data
    from tritbm.io.data.reading import stream_data as stream_data
    from tritbm.io.loading import load as load
    from tritbm.io.results import write_results as write_results
    from tritbm.io.weights.fitted import as_network as as_network
    from tritbm.io.weights.reading import read_weights as read_weights
    from tritbm.learn.fit.fitting import fit as fit
    from tritbm.learn.health import TrainingWarning as TrainingWarning
    from tritbm.logic import RuleSet as RuleSet
    from tritbm.logic import extract_rules as extract_rules
    from tritbm.metrics import measure as measure
    from tritbm.network import FloatNetwork as FloatNetwork
    from tritbm.network import TernaryNetwork as TernaryNetwork
    from tritbm.summaries import summary as summary

# Importing scikit-learn takes a second, which someone who only runs a saved model need not pay.
_HOMES = {
    "AnomalyDetector": "tritbm.estimators.anomaly",
    "Autoencoder": "tritbm.estimators.autoencoder",
    "BernoulliRBM": "tritbm.estimators.bernoulli",
    "DBN": "tritbm.estimators.dbn",
    "DBNClassifier": "tritbm.estimators.classifier",
    "DBNRegressor": "tritbm.estimators.regressor",
    "FloatNetwork": "tritbm.network",
    "InputError": "tritbm.errors",
    "RBM": "tritbm.estimators.rbm",
    "RuleSet": "tritbm.logic",
    "Ternary": "tritbm.estimators.ternary",
    "TernaryNetwork": "tritbm.network",
    "TrainingWarning": "tritbm.learn.health",
    "as_network": "tritbm.io.weights.fitted",
    "compress": "tritbm.compression",
    "extract_rules": "tritbm.logic",
    "fit": "tritbm.learn.fit.fitting",
    "load": "tritbm.io.loading",
    "DataOptions": "tritbm.io.data.options",
    "Dataset": "tritbm.encoding",
    "measure": "tritbm.metrics",
    "write_results": "tritbm.io.results",
    "read_data": "tritbm.io.data.reading",
    "read_labels": "tritbm.io.data.labels",
    "read_weights": "tritbm.io.weights.reading",
    "sample": "tritbm.generation",
    "sample_sheet": "tritbm.generation",
    "stream_data": "tritbm.io.data.reading",
    "summary": "tritbm.summaries",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tritbm' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
