"""A board that stands alone: it hears a microphone, and prints each word on its serial port.

    microphone ── streaming core ── spotter ── printer ── uart
                        └── flash loader

`Microphone` and `FlashLoader` are Amaranth components that suit any top level.
"""

from tritbm_hw.gadget.flash import FlashLoader
from tritbm_hw.gadget.gadget import Gadget
from tritbm_hw.gadget.microphone import Microphone

__all__ = ["FlashLoader", "Gadget", "Microphone"]
