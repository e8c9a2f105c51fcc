"""What the commands that train share: their common flags, the resumable run, and the summary."""

from argparse import ArgumentParser, Namespace, _ArgumentGroup
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tritbm.errors import InputError
from tritbm.io.atomic import check_writable
from tritbm.learn.examples import Examples
from tritbm.learn.health import dead_share
from tritbm.learn.run import Run
from tritbm.learn.validation import Validation
from tritbm.metrics import ClassMetrics, measure
from tritbm.network import Network
from tritbm_cli.arguments import non_negative_int, percentage
from tritbm_cli.loading import add_data_argument, data_options
from tritbm_cli.outcome import Outcome, note


def add_run_options(parser: ArgumentParser, epochs: str, held_out: str) -> _ArgumentGroup:
    """`epochs` and `held_out` describe the defaults."""
    add_data_argument(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    group = parser.add_argument_group("the run")
    add = group.add_argument
    add(
        "--epochs",
        type=non_negative_int,
        metavar="N",
        help=f"passes over the data (default: {epochs})",
    )
    add(
        "--seed",
        type=non_negative_int,
        metavar="N",
        help="the random seed; one seed gives one model (default: 0)",
    )
    add(
        "--validation",
        type=percentage,
        metavar="SHARE",
        help=f"the share to hold out and report on (default: {held_out})",
    )
    add("--validation-data", type=Path, metavar="DATA", help="other data to report on instead")
    add("--validation-labels", type=Path, metavar="FILE", help="its labels, if they lie apart")
    add(
        "--checkpoint",
        type=Path,
        metavar="FILE",
        help="where an interrupted run resumes from (default: the output's name + .checkpoint)",
    )
    return group


def validation_of(args: Namespace) -> Validation:
    own = args.validation_data, args.validation_labels
    return Validation(args.validation, *own, data_options(args))


@contextmanager
def resumable_run(args: Namespace) -> Iterator[Run]:
    """A run whose checkpoint stays until the block, which saves the model, has succeeded."""
    check_writable(args.output)
    checkpoint = args.checkpoint or args.output.with_name(f"{args.output.name}.checkpoint")
    if checkpoint.resolve() == args.output.resolve():
        raise InputError(f"{checkpoint} cannot be the checkpoint too. Name another file for that.")
    try:
        with Run(progress=True, checkpoint=checkpoint) as run:
            yield run
    except KeyboardInterrupt:
        if checkpoint.exists():
            note(f"Run the same command again to resume from {checkpoint}.")
        raise


def summarise(network: Network, data: Examples, output: Path, description: str) -> Outcome:
    """What was written, measured on all of the data by the functions that later commands use."""
    ready = network.on_bytes()
    dead = dead_share(network.layers, data.training.probe().samples)
    facts: dict[str, Any] = {
        "output": output,
        "shape": network.shape,
        "task": network.task,
        "dead_units": dead,
    }
    lines = [f"Wrote {output}: {description}, {network.shape}. Dead units: {dead:.0%}."]
    for name, part in data.parts.items():
        facts[f"{name}_samples"] = len(part)
        if part.targets is None:
            error = facts[f"{name}_error"] = ready.reconstruction_error(part.samples)
            lines.append(f"Reconstruction error {error:.5f} on {len(part):,} {name} samples.")
            continue
        metrics = measure(network, ready.predict(part.samples), data.labels(part))
        facts |= {f"{name}_{key}": value for key, value in metrics.to_json().items()}
        if isinstance(metrics, ClassMetrics):
            figure = f"Accuracy {metrics.accuracy:.2%}"
        else:
            figure = f"R² {metrics.r2:.4f}"
        lines.append(f"{figure} on {len(part):,} {name} samples.")
        if part is data.validation:
            lines.append(str(metrics))
    return Outcome(facts | {"curves": dict(network.curves)}, "\n".join(lines))
