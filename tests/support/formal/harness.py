"""A core with its specification, and the lemmas that make the specification inductive."""

from itertools import accumulate

from amaranth import Cat, Const, Module, Mux

from support.formal.layers import layer_lemmas
from support.formal.specification import Specification, pick
from support.formal.tracks import Track, chunked, queue_lemmas
from tritbm_hw.design import STAMP_BYTES


def harness(core, plan):
    """Returns the module, its specification and its depth. `core` should compute `plan`."""
    m = Module()
    m.submodules.core = core
    circuit, image = core.circuit, core.design.weight_image()
    spec = Specification(m, plan, core, image)
    if image:
        _loader_lemmas(spec, circuit, image)

    track = inputs = _intake_lemmas(spec, circuit)
    claims = first_claims = [spec.sent + spec.in_packet]
    for layer, arithmetic in zip(circuit.layers, spec.layers, strict=True):
        track, claims = layer_lemmas(spec, layer, arithmetic, track, claims)

    head = Track(spec, circuit.head.o, chunked(spec.result, len(circuit.head.o.p.data)))
    if plan.head == "class":
        _argmax_lemmas(spec, circuit.head, track, head)
    elif plan.head == "score":
        _originals_lemmas(spec, circuit, inputs, first_claims, track)
        _score_lemmas(spec, circuit.head, track, head)
    else:
        head.trails(spec, track, 0)
    claims = [track.begun, *claims]
    queue_lemmas(spec, circuit.output, head, spec.result, claims, spec.received, spec.beats_out)
    parts = [part for a in circuit.layers for part in (a.lanes, *a.parts.values())]
    return m, spec, 3 + max(part.latency for part in parts)


def bare_harness(core, plan):
    """With no lemmas there is no induction, so this serves only a proof of so many cycles."""
    m = Module()
    m.submodules.core = core
    return m, Specification(m, plan, core, b""), None


def _loader_lemmas(spec, circuit, image):
    """For rows of one byte: the memories hold as much of the image as has come in unharmed."""
    loader, count = circuit.loader, spec.image_bytes
    spec.claim((spec.sent == 0) & (spec.received == 0) & ~spec.in_packet, when=~loader.ok)
    spec.claim((count < len(image)) & ~(loader.ok & loader.checking))
    spec.claim((count == 0) & ~spec.image_differs, when=loader.checking | loader.ok | spec.loaded)
    progress = spec.named(Mux(spec.loaded, len(image), Mux(spec.image_differs, 0, count)))
    memories = [m for layer in circuit.layers if layer.design.loaded for m in layer.rom.memories]
    rows = [(at, row) for at, memory in enumerate(memories) for row in range(memory.depth)]
    rows += [(len(memories), row) for row in range(STAMP_BYTES)]
    for index, ((at, row), byte) in enumerate(zip(rows, image, strict=True)):
        due = ~spec.image_differs & ~loader.checking & (count == index)
        spec.claim((loader.section == at) & (loader.address == row), when=due)
        if at == len(memories):
            continue
        probe = memories[at].read_port(domain="comb")
        spec.m.d.comb += probe.addr.eq(row)
        spec.claim(probe.data == byte, when=(progress > index) & spec.past(progress > index))


def _intake_lemmas(spec, circuit):
    intake = circuit.intake
    beats = Track(spec, intake.o, chunked(spec.sample, len(intake.o.p.data)), cut=True)
    spec.claim((intake.in_packet == spec.in_packet) & (intake.wrong == spec.wrong))
    spec.claim(spec.in_packet == (spec.wrong | (spec.beats_in != 0)))
    spec.claim(intake.beat == spec.beats_in, when=~spec.wrong)
    spec.claim((beats.next_number == spec.sent) & (beats.next_position == spec.beats_in))
    spec.claim(~spec.wrong, when=spec.is_sample(spec.sent))
    return beats


def _argmax_lemmas(spec, argmax, logits, classes):
    spec.claim((argmax.index == logits.position) & (classes.next_number == logits.number))
    spec.claim(argmax.first == (argmax.index == 0))
    for seen, (best, at) in enumerate(spec.leaders[:-1], start=1):
        leading = (argmax.best == best) & (argmax.best_index == at)
        spec.claim(leading, when=spec.is_sample(logits.number) & (logits.position == seen))


def _originals_lemmas(spec, circuit, inputs, claims, outputs):
    """The queue of inputs stays in step with the last layer's output."""
    spec.claim(circuit.originals.m_axis.tvalid, when=outputs.valid)
    queue_lemmas(
        spec, circuit.originals, inputs, spec.sample, claims, outputs.number, outputs.position
    )


def _score_lemmas(spec, head, outputs, scores):
    spec.claim(scores.number == spec.past(outputs.number, head.latency))
    number, position = (spec.past(v, head.latency - 2) for v in (outputs.number, outputs.position))
    so_far = list(accumulate(spec.squares, initial=Const(0)))[: -1 : len(head.i.p.data)]
    running = Mux(head.complete, 0, head.score)
    spec.claim(running == pick(position, so_far), when=spec.is_sample(number) | (position == 0))
    if not spec.far_out:
        return
    seen = [Cat(spec.far_out[:count]).any() for count in range(len(spec.squares))]
    seen = pick(position, seen[:: len(head.i.p.data)])
    spec.claim(
        (head.far_out & ~head.complete) == seen, when=spec.is_sample(number) | (position == 0)
    )
