import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from support.digits import digits
from tritbm import InputError
from tritbm.encoding import Dataset
from tritbm.learn.examples import Examples, Part
from tritbm.learn.finetune.finetuning import finetune
from tritbm.learn.finetune.settings import FinetuneSettings, WakeSleepSettings
from tritbm.learn.finetune.wakesleep import wake_sleep
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.learn.run import Run

IMAGES, LABELS = (array[:300] for array in digits())
DATA = Examples.of(Dataset(IMAGES, LABELS), 0.2)
SETTINGS = RBMSettings(hidden=[12, 8], rule="pcd", epochs=3)


def all_stages(run, data=DATA, settings=SETTINGS):
    """Five stages of three epochs each."""
    network = pretrain(data.unlabelled(), settings, run)
    network = wake_sleep(network, data.unlabelled(), WakeSleepSettings(epochs=3), run)
    network = finetune(network, data.unlabelled(), FinetuneSettings(epochs=3, dropout=0.1), run)
    return finetune(network, data, FinetuneSettings(epochs=3, ternary=True, shift=1), run)


@pytest.fixture
def epochs(monkeypatch):
    """Counts the epochs begun, and presses Ctrl-C in the middle of number `epochs.stop_at`."""
    batches = Part.batches

    def counted(*arguments):
        counted.begun += 1
        for index, batch in enumerate(batches(*arguments)):
            if index == 1 and counted.begun == counted.stop_at:
                raise KeyboardInterrupt
            yield batch

    counted.begun, counted.stop_at = 0, None
    monkeypatch.setattr(Part, "batches", counted)
    return counted


def interrupt(epochs, path, at):
    epochs.stop_at = at
    with pytest.raises(KeyboardInterrupt), Run(checkpoint=path, save_interval=0) as run:
        all_stages(run)
    epochs.begun, epochs.stop_at = 0, None


@pytest.mark.parametrize("at", [2, 4, 6, 8, 12, 15])
def test_a_resumed_run_repeats_no_finished_epoch_and_gives_the_same_file(epochs, tmp_path, at):
    path = tmp_path / "run.checkpoint"
    interrupt(epochs, path, at)
    with Run(checkpoint=path) as run:
        resumed = all_stages(run)
    assert epochs.begun == 15 - (at - 1)
    assert resumed.sha256 == all_stages(None).sha256
    assert not path.exists()


def one_pixel_changed():
    images = IMAGES.copy()
    images[123, 45] ^= 1
    return Examples.of(Dataset(images, LABELS), 0.2)


@pytest.mark.parametrize(
    ("changes", "epochs_needed"),
    [
        ({"data": one_pixel_changed()}, 15),
        ({"data": Examples.of(Dataset(IMAGES, LABELS), 0.1)}, 15),
        ({"data": Examples.of(Dataset(IMAGES, (LABELS + 1) % 10), 0.2)}, 3),
        ({"settings": replace(SETTINGS, seed=1)}, 15),
        ({"settings": replace(SETTINGS, weight_decay=0.01)}, 15),
        ({"settings": replace(SETTINGS, hidden=[12, 9])}, 12),
    ],
)
def test_no_stage_resumes_from_other_data_or_settings(
    epochs, tmp_path, capsys, changes, epochs_needed
):
    interrupt(epochs, tmp_path / "run.checkpoint", at=15)
    result = all_stages(Run(progress=True, checkpoint=tmp_path / "run.checkpoint"), **changes)
    assert epochs.begun == epochs_needed
    assert result.sha256 == all_stages(None, **changes).sha256
    assert capsys.readouterr().err.count("is from other data or settings") == 1


@pytest.mark.parametrize("content", ["text", "model", "truncated"])
def test_a_file_that_is_no_checkpoint_is_refused_and_left_alone(epochs, tmp_path, content):
    path = tmp_path / "precious"
    interrupt(epochs, path, at=2)
    if content == "model":
        pretrain(DATA.unlabelled(), SETTINGS).save(path)
    else:
        path.write_bytes(b"notes" if content == "text" else path.read_bytes()[:-10])
    before = path.read_bytes()
    with pytest.raises(InputError, match="not a whole training checkpoint"):
        Run(checkpoint=path)
    assert path.read_bytes() == before


# Saves after every epoch and then waits, so that the signal finds a run under way on any machine.
STALLING_COMMAND = """
import sys, time
from tritbm.learn.run import Run
from tritbm_cli.main import main
Run._save_if_due = lambda run: (run._checkpoint.save(), time.sleep(600))
sys.exit(main())
"""


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_same_command_resumes_after_ctrl_c_or_a_kill(cli, tmp_path, stop, status):
    np.save("digits.npy", IMAGES)
    command = ["train", "digits.npy", "--hidden", "12,8", "--epochs", "3", "-o"]
    checkpoint = tmp_path / "resumed.tritbm.checkpoint"
    with subprocess.Popen(
        [sys.executable, "-c", STALLING_COMMAND, *command, "resumed.tritbm"],
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with Ctrl-C ignored, and Python would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(stop)
        messages = process.communicate()[1]
    assert process.returncode == status, messages
    assert ("same command again" in messages) == (stop == signal.SIGINT)

    assert "Resuming layer 1 after epoch 1" in cli(*command, "resumed.tritbm").err
    cli(*command, "unbroken.tritbm")
    assert (tmp_path / "resumed.tritbm").read_bytes() == (tmp_path / "unbroken.tritbm").read_bytes()
    assert not checkpoint.exists()
