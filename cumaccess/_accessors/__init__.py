"""The `.cum` accessors: labels in, labels out. Importing this package registers them."""

from . import pandas
from .registration import register_when_imported

__all__ = ["pandas"]

register_when_imported()
