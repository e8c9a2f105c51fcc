"""What is worth knowing of a model at a glance, as text and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tritbm.compression import memory, ternarise
from tritbm.compression.pruning import unit_scores
from tritbm.fixed.plan import ARITHMETIC_VERSION, ScaledPlan, SteppedPlan, plan_layer
from tritbm.io.any_model import network_of
from tritbm.layers import TernaryLayer
from tritbm.layers.geometry import spell_shape
from tritbm.layers.graph import is_dense_chain, peak_values, sources_of
from tritbm.network import Network, Task, TernaryNetwork
from tritbm.text import printable, some, table

TASK_NAMES: dict[Task, str] = {
    "features": "feature extractor",
    "classifier": "classifier",
    "regressor": "regressor",
    "autoencoder": "autoencoder",
    "anomaly": "anomaly detector",
}

_REAL_BITS = (32, 64)
_MOST_NAMES = 12
_CHAIN_COLUMNS = ("shape", "units", "trits", "pruned", "zero codes", "scores", "biases")
_GRAPH_COLUMNS = ("kind", "reads", "gives", "units", "trits", "pruned", "zero codes", "products")
# For each family of plans, its widths, and how they fill the columns of the second table.
_WIDTHS = {
    ScaledPlan: {
        "multiplier_bits": "uint{}",
        "offset_bits": "int{}",
        "shift": "{}",
    },
    SteppedPlan: {"threshold_bits": "int{}"},
}


def summary(model: Any) -> "Summary":
    """A model's layers, number formats, memory and fidelity, as `tritbm info` prints them.

    Parameters
    ----------
    model : a network, or anything else that `compress` takes.

    Examples
    --------
    >>> network = TernaryNetwork([TernaryLayer([[4], [-1]], [0.1], [0.0], "relu")])
    >>> print(summary(network))  # doctest: +ELLIPSIS
    ternary feature extractor, 2-1
    ...
    >>> summary(network).to_json()["layers"][0]["trits"]
    2
    """
    return Summary(network_of(model))


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summary` gives. It prints as tables, and `to_json` gives the same as plain data."""

    network: Network

    def to_json(self) -> dict[str, Any]:
        network, layers = self.network, self._layers()
        scale = network.output_scale
        found = {
            "kind": self._kind,
            "task": network.task,
            "inputs": network.inputs,
            "outputs": network.outputs,
            "layers": layers[: len(network.layers)],
            "decoder": layers[len(network.layers) :],
            **costs(network),
            "classes": network.classes,
            "targets": network.targets,
            "output_scale": scale and {k: v.tolist() for k, v in asdict(scale).items()},
            "threshold": network.threshold,
            "input_format": network.input_format.describe(),
            "sha256": network.sha256,
        }
        if not isinstance(network, TernaryNetwork):
            return found
        used = {bits: memory(network, bits) for bits in _REAL_BITS}
        return found | {
            "arithmetic_version": ARITHMETIC_VERSION,
            "memory": {
                f"float{bits}": asdict(figures) | {"saved_percent": 100 * figures.saved}
                for bits, figures in used.items()
            },
            "fidelity": network.fidelity and asdict(network.fidelity),
        }

    def __repr__(self) -> str:
        network = self.network
        names = [f"{number + 1}" for number in range(len(network.layers))]
        names += [f"decoder {number + 1}" for number in range(len(network.decoder))]
        layers = dict(zip(names, self._layers(), strict=True))
        columns = _CHAIN_COLUMNS if is_dense_chain(network.layers) else _GRAPH_COLUMNS
        rows = ([name, *map(_cells(each).get, columns)] for name, each in layers.items())
        sections = [
            f"{self._kind} {TASK_NAMES[network.task]}, {network.shape}",
            table([["layer", *columns], *rows]),
        ]
        if formats := {name: each["formats"] for name, each in layers.items() if "formats" in each}:
            sections.append(_format_table(formats))
        return printable("\n\n".join([*sections, table(list(_facts(network).items()))]))

    @property
    def _kind(self) -> str:
        return "ternary" if isinstance(self.network, TernaryNetwork) else "float"

    def _layers(self) -> list[dict[str, Any]]:
        return [_layer_fields(self.network, index) for index in range(len(self.network.chain))]


def costs(network: Network) -> dict[str, int]:
    """For one sample. A value between layers is a byte if they are ternary, and else a float32."""
    chain = network.chain
    return {
        "products": sum(layer.products for layer in chain),
        "peak_memory_bytes": peak_values(chain) * (1 if isinstance(network, TernaryNetwork) else 4),
    }


def _layer_fields(network: Network, index: int) -> dict[str, Any]:
    """A float layer is described by the codes that the paper's method would give it."""
    chain = network.chain
    layer, scores = chain[index], unit_scores(network, index)
    codes = layer.codes if isinstance(layer, TernaryLayer) else ternarise(layer.weights)[0]
    least, median, greatest = np.quantile(scores, [0, 0.5, 1]).tolist()
    fields = {
        "kind": "float",
        "inputs": layer.inputs,
        "units": layer.units,
        "geometry": layer.geometry.to_json() | {"name": layer.geometry.describe()},
        "sources": sources_of(chain)[index],
        "output_shape": layer.output_shape,
        "products": layer.products,
        "activation": layer.activation,
        "pruned_units": 0,
        "zero_fraction": float(np.mean(codes == 0)),
        "unused_inputs": int(np.sum(~codes.any(axis=1))),
        "scores": {"min": least, "median": median, "max": greatest},
        "biases": {"min": float(layer.biases.min()), "max": float(layer.biases.max())},
    }
    if not isinstance(layer, TernaryLayer):
        return fields
    plan = plan_layer(layer)
    [widths] = (names for form, names in _WIDTHS.items() if isinstance(plan, form))
    formats = {name: getattr(plan, name) for name in ("sum_bits", *widths)}
    return fields | {
        "kind": "ternary",
        "pruned_units": layer.original_units - layer.units,
        "trits": layer.trits,
        "input_levels": layer.input_levels,
        "levels": layer.levels if layer.kind.gives_levels else None,
        "formats": formats | {"input": str(plan.takes), "output": str(plan.gives)},
    }


def _cells(fields: dict[str, Any]) -> dict[str, str]:
    at_one_trit = "" if "trits" in fields else " at one trit"
    return {
        "shape": "{inputs}×{units}".format(**fields),
        "kind": fields["geometry"]["name"],
        "reads": ", ".join(str(source or "input") for source in fields["sources"]),
        "gives": spell_shape(fields["output_shape"]),
        "units": fields["activation"],
        "trits": str(fields.get("trits", "float")),
        "pruned": str(fields["pruned_units"]),
        "zero codes": f"{fields['zero_fraction']:.1%}{at_one_trit}",
        "scores": "{min:.3g} to {max:.3g}, median {median:.3g}".format(**fields["scores"]),
        "biases": "{min:.3g} to {max:.3g}".format(**fields["biases"]),
        "products": f"{fields['products']:,}",
    }


def _format_table(layers: dict[str, dict[str, Any]]) -> str:
    cells = {"input": "{}", "sum_bits": "int{}"}
    for widths in _WIDTHS.values():
        cells |= widths
    cells["output"] = "{}"
    used = [key for key in cells if any(key in formats for formats in layers.values())]
    rows = (
        [name, *(cells[key].format(formats[key]) if key in formats else "-" for key in used)]
        for name, formats in layers.items()
    )
    return table([["layer", *(key.removesuffix("_bits") for key in used)], *rows])


def _facts(network: Network) -> dict[str, str]:
    facts = {"input": network.input_format.summary()}
    for topic, names in (("classes", network.classes), ("targets", network.targets)):
        if names:
            facts[topic] = some(map(repr, names), _MOST_NAMES)
    if (scale := network.output_scale) is not None:
        pairs = zip(scale.scales, scale.offsets, strict=True)
        facts["output scale"] = some(dict.fromkeys(f"×{a:.4g} {b:+.4g}" for a, b in pairs), 3)
    if network.threshold is not None:
        facts["threshold"] = f"{network.threshold:,}"
    facts["products"] = "{products:,} a sample".format(**costs(network))
    facts["peak memory"] = "{peak_memory_bytes:,} bytes of values".format(**costs(network))
    if isinstance(network, TernaryNetwork):
        for bits in _REAL_BITS:
            used = memory(network, bits)
            sizes = f"{used.ternary_bits:,} bits against {used.float_bits:,}"
            facts[f"memory, {bits}-bit reals"] = f"{sizes}: {used.saved:.3%} saved"
        if (fidelity := network.fidelity) is not None:
            count = fidelity.calibration_samples
            facts["calibration"] = f"on {count:,} samples" if count else "none"
            facts |= fidelity.findings()
    return facts
