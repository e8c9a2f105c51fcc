"""How the templates of C and of Verilog are read."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def source_templates(package: str) -> Environment:
    """The templates in `package`. A name that one is not given is an error, never empty text."""
    return Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
