"""The sections on a model's weights, and on what compression does to them."""

from functools import partial

import numpy as np

from tritbm import plots
from tritbm.compression import memory
from tritbm.compression.pruning import can_prune, has_papers_form
from tritbm.layers import Layer, TernaryLayer
from tritbm.layers.geometry import spell_shape
from tritbm.layers.graph import is_dense_chain
from tritbm.plots.compression import in_bytes
from tritbm.plots.tiles import filter_layer, filter_size, slides_along_time, typical_units
from tritbm_report.markup import Section, blocks, picture
from tritbm_report.portrait import Portrait


def filters(subject: Portrait) -> Section:
    shown = subject.ternary or subject.model
    index, units = filter_layer(shown), typical_units(shown)
    if size := filter_size(shown):
        rows = -(-len(units) // 6)
        height = min(6.0, 0.1 + 0.8 * rows * size.height / size.width)
        if slides_along_time(shown.layers[index].geometry):
            # Each channel's name needs a line.
            height = 0.8 + 0.16 * rows * (min(size.height, 8) + 1)
    else:
        height = 1.0 + 0.2 * min(max(shown.inputs, 3), 40)
    pictures = []
    if subject.original:
        same = subject.ternary.layers[index].kept[units].tolist() if subject.ternary else units
        draw = partial(plots.plot_filters, subject.original, units=same)
        pictures.append(picture("Float weights", draw, height))
    if subject.ternary:
        draw = partial(plots.plot_filters, subject.ternary, units=units)
        pictures.append(picture("Ternary codes", draw, height))
    text = (
        f"{len(units):,} of the {shown.layers[index].units:,} units in layer {index + 1}, from the "
        "highest score to the lowest. White is positive, black is negative, and grey is 0."
    )
    return Section("filters", "Filters", [blocks.paragraph(text), blocks.side_by_side(*pictures)])


def scores(subject: Portrait) -> Section | None:
    # A picture for each of a deep network's layers would bury the rest of the page.
    if subject.ternary is None or not is_dense_chain(subject.ternary.layers):
        return None
    source, pictures = subject.original or subject.model, []
    for index, layer in enumerate(subject.ternary.layers):
        if can_prune(subject.ternary, index):
            prune = 1 - layer.units / source.layers[index].units
            draw = partial(plots.plot_scores, source, prune=prune, layer=index)
            pictures.append(picture(f"Layer {index + 1}", draw))
    size = "its weights" if has_papers_form(source) else "its weights in, times that of those out"
    text = f"A unit's score is the size of {size}. Pruning drops the lowest first."
    parts = [blocks.paragraph(text), blocks.side_by_side(*pictures)]
    return Section("scores", "Scores", parts) if pictures else None


def memory_use(subject: Portrait) -> Section | None:
    network = subject.ternary
    if network is None:
        return None
    used = memory(network)
    text = (
        f"The codes, at 2 bits a trit, and the 32-bit scales take {in_bytes(used.ternary_bits)}, "
        f"which saves {used.saved:.1%} of float32's memory. Biases are left out on both sides."
    )
    rows = (
        [str(number), _size(layer), *_code_shares(layer)]
        for number, layer in enumerate(network.chain, start=1)
    )
    parts = (
        blocks.paragraph(text),
        picture("Memory for weights", partial(plots.plot_memory, network), 1.4),
        blocks.table(["Layer", "Size", "Trits", "Negative", "0", "Positive"], rows),
    )
    return Section("memory", "Memory", parts)


def _size(layer: Layer) -> str:
    if layer.geometry.is_dense:
        return f"{layer.inputs:,} × {layer.units:,}"
    return f"{layer.geometry.describe()}, to {spell_shape(layer.output_shape)}"


def _code_shares(layer: Layer) -> list[str]:
    if not isinstance(layer, TernaryLayer):
        return ["float", "", "", ""]
    return [str(layer.trits), *(f"{np.mean(np.sign(layer.codes) == s):.0%}" for s in (-1, 0, 1))]


def feature_error(subject: Portrait) -> Section | None:
    if subject.fidelity is None:
        return None
    found = subject.fidelity
    text = f"On {found.samples:,} samples, the outputs have an RMSE of {found.rmse:.4g} against "
    others = (f"{phrase[0].upper()}{phrase[1:]}." for phrase in [*found.findings().values()][1:])
    parts = [blocks.paragraph(" ".join([text + "the float model's.", *others]))]
    has_several = subject.model.outputs > 1
    if subject.original and subject.ternary and subject.samples is not None and has_several:
        is_raw = subject.original.input_format.raw
        models = (
            subject.original.on_bytes(),
            subject.ternary if is_raw else subject.ternary.on_bytes(),
        )
        draw = partial(plots.plot_feature_error, *models, subject.samples)
        parts.append(picture("Error of each output", draw))
    return Section("feature-error", "Feature error", parts)
