"""Frequencies such as "YS-OCT": which period each label lies in, and where a new one begins."""

from .arguments import grouper_key, is_frequency, keep_frequency, reset_key, resets_for, settings_of
from .clocks import is_cftime
from .labels import extremes_of, ordinals_of
from .times import as_times, clock_of, has_times

__all__ = [
    "as_times",
    "clock_of",
    "extremes_of",
    "grouper_key",
    "has_times",
    "is_cftime",
    "is_frequency",
    "keep_frequency",
    "ordinals_of",
    "reset_key",
    "resets_for",
    "settings_of",
]
