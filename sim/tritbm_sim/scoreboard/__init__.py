"""Compares a core with a `Script` on every clock.

`ports` and `probes` hold for every kind of core. `lanes` is the folded core's own, and `traces` the
shared core's.

Amaranth's simulator and Icarus feed this package. Verilator is too fast for Python, so
`backends/cpp/` repeats it file for file; tests hold both to the same verdicts.
"""

from tritbm_sim.scoreboard.checkers import Scoreboard
from tritbm_sim.scoreboard.ports import Receipt

__all__ = ["Receipt", "Scoreboard"]
