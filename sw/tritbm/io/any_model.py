"""Takes a model in whichever form a caller has it."""

from os import PathLike
from typing import Any

from tritbm.network import Network


def network_of(model: Any, calibration: Any = None) -> Network:
    """The network of a file, a fitted estimator or a PyTorch module, or the network itself.

    A QONNX file that does not quantise its input needs `calibration` data to be opened. That also
    gives a PyTorch module the shape of its input.
    """
    # The readers import scikit-learn and more, which someone who has a network need not wait for.
    if isinstance(model, Network):
        return model
    if isinstance(model, str | PathLike):
        from tritbm.io.loading import load

        return load(model, calibration=calibration)
    from tritbm.io.weights.fitted import as_network

    is_shown = hasattr(model, "named_modules") and hasattr(calibration, "shape")
    return as_network(model, shape=tuple(calibration.shape[1:]) if is_shown else None)


def source_of(network: Network) -> Network:
    """What to measure `network` against: its file's own arithmetic, if the import was not exact."""
    source: Network = vars(network).get("_source", network)
    return source
