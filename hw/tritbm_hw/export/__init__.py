"""Writes a core to a folder, and reads such a folder back."""

from tritbm_hw.export.exported import Export
from tritbm_hw.export.reading import read_export
from tritbm_hw.export.writing import (
    check_destination,
    core_verilog,
    export,
    export_files,
    write_export,
)
from tritbm_hw.verilog import verilog

__all__ = [
    "Export",
    "check_destination",
    "core_verilog",
    "export",
    "export_files",
    "read_export",
    "verilog",
    "write_export",
]
