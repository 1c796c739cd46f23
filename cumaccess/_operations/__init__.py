"""A file for each family of operations, with all that is known of them.

Other code asks an `Operation` for its traits, and never for its name.
"""

from .keywords import Keyword, Role
from .operation import Operation, Span
from .setup import Rules, Setup

__all__ = ["Keyword", "Operation", "Role", "Rules", "Setup", "Span"]
