"""The comment that opens an export's Verilog: what a reviewer needs, taken from the manifest."""

import json
from collections.abc import Iterator, Mapping, Sequence
from textwrap import TextWrapper
from typing import Any

from tritbm_hw.design import Design
from tritbm_hw.export.wrapper import TopPort
from tritbm_hw.verilog.syntax import vector

_WIDTH, _LABEL_WIDTH = 97, 10
# Holds words together while lines are broken.
_GLUE = "\0"
_ANY_MODEL = "Any that fits its memories. Each one's manifest.json gives its packets and cycles."
_OF_THE_CORE = ("Core", "Reset", "Errors", "Weights", "Registers")


def opening_comment(
    manifest: Mapping[str, Any], shape: str, design: Design, ports: Sequence[TopPort]
) -> str:
    lines = [""]
    wrapper = TextWrapper(
        _WIDTH, subsequent_indent=" " * _LABEL_WIDTH, break_long_words=False, break_on_hyphens=False
    )
    facts = dict([*_model(manifest, shape), *_core(manifest, design.settings())])
    if design.takes_any_model:
        facts = {"Model": _ANY_MODEL} | {
            label: facts[label] for label in _OF_THE_CORE if label in facts
        }
    for label, text in facts.items():
        lines += wrapper.wrap(label.ljust(_LABEL_WIDTH) + text)
    lines += ["", *_instantiation(manifest["top"], ports)]
    return "".join(f"// {line}".rstrip().replace(_GLUE, " ") + "\n" for line in lines)


def _model(manifest: Mapping[str, Any], shape: str) -> Iterator[tuple[str, str]]:
    """A reloadable core's file is the same for every model that it takes."""
    arithmetic = f"Arithmetic version {manifest['arithmetic_version']}."
    reloadable = (manifest["weights"] or {}).get("shape")
    shape = (reloadable or shape).replace("×", "x").replace("→", "->")
    if reloadable:
        yield "Model", f"Any of this shape: {shape}. {arithmetic}"
        yield "SHA-256", "That of the model is in its image, and with its classes in manifest.json."
        return
    yield "Model", f"{shape}. {arithmetic}"
    yield "SHA-256", manifest["model_sha256"]
    for label in ("classes", "targets"):
        if names := manifest[label]:
            numbered = (f"{index}:{_GLUE}{_quoted(name)}" for index, name in enumerate(names))
            yield label.title(), ", ".join(numbered)


def _core(manifest: Mapping[str, Any], settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    chosen = (
        f"{key}={_listed(value)}" for key, value in settings.items() if key != manifest["core"]
    )
    yield "Core", f"{manifest['core']}, with {' '.join(chosen)}"
    level = "low" if manifest["reset"] == "rst_n" else "high"
    yield "Reset", f"{manifest['reset']} is synchronous and active {level}. One cycle is enough."
    yield from _packets(manifest)
    if weights := manifest["weights"]:
        way = "through IMAGE" if manifest["bus"] else "on w_axis, as one packet"
        later = " Another model that suits it may follow at any time." * ("shape" in weights)
        yield (
            "Weights",
            f"After each reset, send {weights['file']} ({weights['bytes']:,} bytes) {way}.{later}",
        )
    if bus := manifest["bus"]:
        offsets = ", ".join(f"{name}{_GLUE}0x{at:02X}" for name, at in bus["registers"].items())
        yield "Registers", f"{offsets}. The driver is {bus['driver'][0]}."
    worst = manifest["timing"]["worst_case"]
    yield (
        "Latency",
        f"At most {worst['latency']:,} cycles in an idle core, from first beat in to last out.",
    )
    yield "Rate", f"A sample at least every {worst['cycles_per_sample']:,.10g} cycles."


def _packets(manifest: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    output = manifest["output"]
    fraction = (
        f", with {output['fraction_bits']} fraction bits" if "fraction_bits" in output else ""
    )
    sent = (
        f"A packet of {manifest['inputs']:,} bytes, {manifest['in_bytes']:,} a beat, with byte 0 "
        "in bits 7:0. The input_format in manifest.json says how readings become bytes."
    )
    answer = (
        f"A packet of {manifest['outputs']:,} bytes, {manifest['out_bytes']:,} a beat. It holds "
        f"{output['count']:,} little-endian {output['type']}{fraction}: {output['meaning']}."
    )
    if streaming := manifest["streaming"]:
        sent = (
            f"A packet is a row of {streaming['columns']:,} little-endian int16, with "
            f"{manifest['in_bytes']:,} bytes a beat and byte 0 in bits 7:0. The first answer comes "
            f"after {streaming['window']:,} rows, and then after every {streaming['stride']:,}. "
            f"Rows that begin {streaming['cycles_per_row']:,} cycles apart never wait. A reset "
            "starts a new recording."
        )
    yield "Input", sent
    yield "Output", answer.replace("of 1 bytes", "of 1 byte")
    if streaming and not manifest["bus"]:
        yield (
            "Errors",
            "A row of another length is dropped, and sets bad_row. A beat that is offered while "
            "s_axis_tready is low sets overrun. Both stay high until a reset.",
        )
    elif not manifest["bus"]:
        yield "Errors", "An input packet of another length gives zeros, with m_axis_tuser high."


def _instantiation(module: str, ports: Sequence[TopPort]) -> Iterator[str]:
    yield f"  {module} u_{module} ("
    links = [f".{port.name}({port.name})" + "," * (port is not ports[-1]) for port in ports]
    for link, port in zip(links, ports, strict=True):
        kind = f"{'input' if port.is_input else 'output'} {vector(port.width)}"
        yield f"    {link:{max(map(len, links))}}  // {kind}"
    yield "  );"


def _listed(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _quoted(name: object) -> str:
    """A user's word as JSON, with nothing in it that a preprocessor or a pragma could start at."""
    text = json.dumps(name).replace(" ", _GLUE)
    return text.replace("/", r"\u002f").replace("`", r"\u0060")
