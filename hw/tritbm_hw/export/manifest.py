"""The manifest: all that a user of an exported core needs to know, as JSON."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from tritbm.fixed.plan import ARITHMETIC_VERSION
from tritbm.layers import OutputScale
from tritbm.network import TernaryNetwork
from tritbm_hw.design import Design
from tritbm_hw.export.testbench import fusesoc_file, testbench_files
from tritbm_hw.export.wrapper import Wrapper
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.timing import worst_case

MANIFEST = "manifest.json"
GENERATOR = "tritbm"
# What reading a manifest that has been changed by hand may raise.
DAMAGE = (ValueError, KeyError, TypeError, RecursionError, struct.error)


def describe(
    network: TernaryNetwork, design: Design, name: str, extras: Sequence[str], wrapper: Wrapper
) -> dict[str, Any]:
    """The manifest of the module `name`, which comes with the files `extras`.

    Keys
    ----
    generator, top : `tritbm`, and the module's name.
    files, extras : the module's Verilog, and any ONNX file.
    testbench, fusesoc : the testbench with its vectors, and the FuseSoC core file.
    reset, vivado : the reset's port, and whether the ports are marked for Vivado.
    bus : the registers and the driver's files, or null.
    model_sha256, arithmetic_version : the model file and the arithmetic that it was made from.
    inputs, outputs : the bytes in a packet.
    in_bytes, out_bytes : the bytes in a beat.
    streaming : a streaming core's columns, window and stride, or null.
    core, folding : the kind of core, and its sizes, such as `lanes`, `taps` or `logic_depth`.
    choices : those sizes as bytes, which `verify` reads.
    input_format : how raw data becomes bytes.
    head, output : the output packet's format, with any `far_out_score`.
    classes, targets : each index's class, or each number's name.
    output_scale : a number is worth `number / divisor * scale + offset` in its own unit.
    weights : the `file`, `bytes` and `crc32` of the image for `w_axis`, or null. A reloadable
        core adds `reloadable` and its `shape`.
    timing : the worst case's cycles a sample, and its latency.
    layers : each layer's sizes, `activation`, `trits`, `sum_bits` and `probes`, and the formats
        that it `takes` and `gives`.
    """
    image = design.weight_image()
    weights = {"file": weights_file(name), "bytes": len(image), "crc32": zlib.crc32(image)}
    if design.reloadable:
        weights |= {"reloadable": True, "shape": design.shape_of(design.plan)}
    return {
        "generator": GENERATOR,
        "top": name,
        "files": [f"{name}.v"],
        "testbench": testbench_files(name),
        "fusesoc": fusesoc_file(name),
        "extras": list(extras),
        **wrapper.describe(network, design, name),
        "model_sha256": network.sha256,
        "arithmetic_version": ARITHMETIC_VERSION,
        "inputs": design.inputs,
        "outputs": design.outputs,
        "in_bytes": design.in_bytes,
        "out_bytes": design.out_bytes,
        "streaming": design.describe_stream() if isinstance(design, StreamingDesign) else None,
        "core": design.kind,
        "folding": design.to_json(),
        "choices": design.to_bytes().hex(),
        "head": design.head,
        "output": _output_format(design),
        "classes": list(network.classes or ()) if network.task == "classifier" else None,
        "targets": network.targets and list(network.targets),
        "output_scale": _output_scale(network) if design.head_design.unit_bytes else None,
        "weights": weights if image else None,
        "timing": {"worst_case": asdict(worst_case(design))},
        "input_format": network.input_format.describe(),
        "layers": _layers(design),
    }


def weights_file(name: str) -> str:
    return f"{name}_weights.bin"


def listed_files(manifest: dict[str, Any]) -> list[str]:
    """Every file of an export but the manifest itself."""
    weights = [manifest["weights"]["file"]] if manifest["weights"] else []
    driver = manifest["bus"]["driver"] if manifest["bus"] else []
    # Version 0.2's exports have no testbench, and their folders must still take a new one.
    checks = [*manifest["testbench"], manifest["fusesoc"]] if "testbench" in manifest else []
    return [*manifest["files"], *weights, *driver, *checks, *manifest["extras"]]


def _output_format(design: Design) -> dict[str, Any]:
    head = design.head_design
    count = design.outputs // head.value_type.itemsize
    return {"type": head.value_type.name, "count": count, "byte_order": "little", **head.describe()}


def _output_scale(network: TernaryNetwork) -> dict[str, Any] | None:
    """How a packet's numbers become the model's own, such as a regressor's targets."""
    scale = network.output_scale
    if scale is None and network.targets is None:
        return None
    scale = scale or OutputScale(np.ones(network.outputs), np.zeros(network.outputs))
    return {
        "formula": "value = number / divisor * scale + offset",
        "divisor": round(1 / float(network.layers[-1].gives.values(np.ones(())))),
        "scale": scale.scales.tolist(),
        "offset": scale.offsets.tolist(),
    }


def _layers(design: Design) -> list[dict[str, Any]]:
    layers: list[dict[str, Any]] = [
        {
            "inputs": plan.inputs,
            "units": plan.units,
            "activation": plan.activation,
            "takes": str(plan.takes),
            "gives": str(plan.gives),
            "trits": plan.trits,
            **design.describe_layer(number),
            "sum_bits": plan.sum_bits,
            "probes": {},
        }
        for number, plan in enumerate(design.plan.layers)
    ]
    for probes in design.probes():
        layers[probes.layer]["probes"] |= probes.names()
    return layers
