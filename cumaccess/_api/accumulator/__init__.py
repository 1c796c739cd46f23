"""A scan that goes on from batch to batch, and the form in which it is stored."""

from .accumulator import Accumulator

__all__ = ["Accumulator"]
