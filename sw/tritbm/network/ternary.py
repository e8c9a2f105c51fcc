"""The network of ternary codes, which runs in the hardware's own integer arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from numpy.typing import NDArray

from tritbm.docstrings import borrows_parameters
from tritbm.errors import InputError, call
from tritbm.fidelity import Fidelity
from tritbm.fixed import reference
from tritbm.fixed.plan import Head, LayerPlan, NetworkPlan, plan_layer
from tritbm.layers import BYTE, Levels, TernaryLayer
from tritbm.layers.graph import sources_of
from tritbm.network.base import Network
from tritbm.samples import Floats, Integers


@borrows_parameters()
@dataclass(eq=False, repr=False)
class TernaryNetwork(Network):
    """A network of ternary codes, which runs in the hardware's own integer arithmetic.

    `fit`, `compress` and `load` give one. It cannot be changed; `dataclasses.replace` copies it.

    Parameters
    ----------
    layers : `TernaryLayer`s, from the input to the features, the codes or the logits.
    decoder : an autoencoder's layers, from the codes back to the input. Behind an identity
        bottleneck they stay float, as only the encoder can go to hardware.
    fidelity : what `compress` measured, if it was given data.

    Examples
    --------
    >>> layer = TernaryLayer([[1], [-1]], scales=[2.0], biases=[0.0], activation="relu")
    >>> TernaryNetwork([layer]).transform_fixed([[0.4, 0.2], [0.2, 0.4]]).tolist()
    [[102], [0]]
    """

    layers: tuple[TernaryLayer, ...]
    fidelity: Fidelity | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(layer, TernaryLayer) for layer in self.layers):
            raise InputError(
                f"a ternary network cannot have a float layer. Make one with {call('compress')}."
            )
        if not all(layer.kind.gives_levels for layer in self.layers[:-1]):
            raise InputError("in fixed point, only the last layer can have identity units.")
        if self.input_format.raw:
            raise InputError("a ternary network takes bytes, so it needs an encoding.")
        self._check_levels()
        if self.threshold is not None and not self._decodes_in_fixed_point:
            raise InputError(
                "a ternary anomaly detector needs ternary sigmoid or ReLU layers throughout, "
                "and must end in bytes."
            )

    def _check_levels(self) -> None:
        chain = self._ternary_chain
        formats = [chain[0].takes, *(layer.gives for layer in chain)]
        for number, (layer, sources) in enumerate(zip(chain, sources_of(chain), strict=True), 1):
            for source in sources:
                if isinstance(given := formats[source], Levels) and given != layer.takes:
                    giver = f"layer {source} gives" if source else "the input has"
                    raise InputError(
                        f"{giver} {given.count} levels, "
                        f"but layer {number} takes {layer.input_levels}."
                    )

    @property
    def _ternary_chain(self) -> list[TernaryLayer]:
        return [layer for layer in self.chain if isinstance(layer, TernaryLayer)]

    @property
    def _decodes_in_fixed_point(self) -> bool:
        chain = self._ternary_chain
        return (
            len(self.layers) < len(chain) == len(self.chain)
            and all(layer.kind.gives_levels for layer in chain)
            and chain[-1].gives == BYTE
        )

    @cached_property
    def _encoder_plans(self) -> tuple[LayerPlan, ...]:
        return tuple(plan_layer(layer) for layer in self.layers)

    @cached_property
    def _round_trip_plans(self) -> tuple[LayerPlan, ...]:
        return (*self._encoder_plans, *map(plan_layer, self._ternary_chain[len(self.layers) :]))

    @cached_property
    def plan(self) -> NetworkPlan:
        """The integers that a core for this network computes with."""
        if self.task == "anomaly":
            return NetworkPlan(self._round_trip_plans, "score", self.threshold, self.far_out_score)
        output: Head = "bytes" if self.layers[-1].kind.gives_levels else "int32"
        return NetworkPlan(self._encoder_plans, "class" if self.task == "classifier" else output)

    def transform_fixed(self, X: Any) -> NDArray[Any]:
        """The last layer's output as the hardware gives it, (N, J).

        Sigmoid and ReLU units give their level, as uint8. Identity units give int32, with 12
        fraction bits. `output_values` turns either into the numbers that it stands for.
        """
        return _kernel()(self._encoder_plans, self.to_bytes(X), as_bytes=True)

    def output_values(self, outputs: NDArray[Any]) -> Floats:
        """What outputs (N, J) from `transform_fixed` or from a core stand for, as float64."""
        return self._rescale(self.layers[-1].gives.values(outputs))

    def _regress(self, X: Any) -> Floats:
        return self.output_values(self.transform_fixed(X))

    def _class_scores(self, X: Any) -> NDArray[Any]:
        if self.label_units is not None:
            return super()._class_scores(X)
        return self.transform_fixed(X)

    def anomaly_scores(self, X: Any) -> Integers:
        if not self.decoder:
            return self.unrolled().anomaly_scores(X)
        if not self._decodes_in_fixed_point:
            return super().anomaly_scores(X)
        samples = self.to_bytes(X)
        rebuilt = _kernel()(self._round_trip_plans, samples, as_bytes=True)
        return reference.anomaly_scores(rebuilt, samples, self.far_out_score)


@cache
def _kernel() -> Callable[..., NDArray[Any]]:
    # Importing numba takes a second, which a command that runs no data need not pay.
    from tritbm.fixed.kernel import run_layers

    return run_layers
