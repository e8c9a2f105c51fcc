"""The release, apart from the package's front door so that any module can read it."""

__version__ = "0.3.0"
