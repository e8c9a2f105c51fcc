"""The attributes by which Vivado's block designs recognise ports, as AMD's UG994 gives them."""

import re
from collections.abc import Sequence

_INTERFACES = {"s_axi": "aximm", "s_axis": "axis", "m_axis": "axis", "w_axis": "axis"}


def add_attributes(verilog: str, module: str, ports: Sequence[str], reset: str) -> str:
    """Marks the declarations of `module`'s `ports`."""
    attributes = _attributes(ports, reset)

    def mark(declaration: re.Match[str]) -> str:
        lines = [f"  (* {attribute} *)\n" for attribute in attributes.get(declaration[1], ())]
        return "".join(lines) + declaration[0]

    start = verilog.index(f"module {module}(")
    end = verilog.index(");", start)
    marked = re.sub(r"(?m)^  (?:input |output) wire (?:\[.*\] )?(\w+)", mark, verilog[start:end])
    return verilog[:start] + marked + verilog[end:]


def _attributes(ports: Sequence[str], reset: str) -> dict[str, list[str]]:
    attributes: dict[str, list[str]] = {}
    interfaces = set()
    for port in ports:
        interface, _, role = port.rpartition("_")
        if kind := _INTERFACES.get(interface):
            interfaces.add(interface)
            attributes[port] = [_info(f"interface:{kind}", interface, role.upper())]
    if "s_axi" in interfaces:
        attributes["s_axi_awaddr"].append(_parameters("s_axi", "PROTOCOL AXI4LITE"))
    clocked = f"ASSOCIATED_BUSIF {':'.join(sorted(interfaces))}, ASSOCIATED_RESET {reset}"
    for port, kind, role, parameters in [
        ("clk", "clock", "CLK", clocked),
        (reset, "reset", "RST", "POLARITY ACTIVE_LOW"),
        ("irq", "interrupt", "INTERRUPT", "SENSITIVITY LEVEL_HIGH"),
    ]:
        attributes[port] = [_info(f"signal:{kind}", port, role), _parameters(port, parameters)]
    return attributes


def _info(definition: str, interface: str, role: str) -> str:
    return f'X_INTERFACE_INFO = "xilinx.com:{definition}:1.0 {interface} {role}"'


def _parameters(interface: str, parameters: str) -> str:
    return f'X_INTERFACE_PARAMETER = "XIL_INTERFACENAME {interface}, {parameters}"'
