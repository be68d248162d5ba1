"""A compiler for neural-network architectures."""

from archspec.api import Network, load, open_run
from archspec.diagnostics import ArchspecError, SpecError

__all__ = ["ArchspecError", "Network", "SpecError", "load", "open_run"]
