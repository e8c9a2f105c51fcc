"""Turns a ternary network into hardware, with `Accelerator`, or into C, with `export_c`."""

from tritbm_hw.accelerator import Accelerator
from tritbm_hw.c.export import export_c
from tritbm_hw.room import fits_on
from tritbm_hw.wired.room import wired_room

__all__ = ["Accelerator", "export_c", "fits_on", "wired_room"]
