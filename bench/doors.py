"""Times each feature through Python and through the command line, beside its peer.

    python bench/doors.py [--only tables,fit]

Every input is made up here, and every time is the least CPU time of a few, on one thread. A time in
Python leaves out the imports. A command is a new process, and so is the peer's script beside it.
It needs Linux, GCC and Verilator.
"""

import os
import sys
import warnings
from argparse import ArgumentParser
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np
from cpu_parts.timing import machine
from door_parts import hardware, models, reading
from threadpoolctl import threadpool_limits

from tritbm_papers.findings import ResultTable

SECTIONS = {
    "tables": reading.tables,
    "sound": reading.sound,
    "pictures": reading.pictures,
    "fit": models.fit,
    "compress": models.compress,
    "predict": models.predict,
    "estimate": hardware.estimate,
    "export": hardware.export,
    "verify": hardware.verify,
    "c": hardware.plain_c,
}
COLUMNS = ["Work", "Peer", "Python", "Peer's", "Speed", "Command", "Peer's script", "Speed"]


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default=",".join(SECTIONS), help="some of %(default)s")
    chosen = parser.parse_args().only.split(",")
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"no section is called {min(unknown)}. Take some of {', '.join(SECTIONS)}.")

    numba.set_num_threads(1)
    paths = [str(Path(__file__).absolute().parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    warnings.simplefilter("ignore")
    rows = []
    for section in chosen:
        with TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
            for door in SECTIONS[section](np.random.default_rng(0)):
                rows.append(door.measure())
                print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    print(f"{machine()}\n\n{ResultTable('doors', 'Doors', COLUMNS, rows).markdown()}")


if __name__ == "__main__":
    main()
