"""Frequencies such as "YS-OCT": which period each label lies in, and where a new one begins."""

from .arguments import grouper_keys, is_frequency, keep_frequency, resets_for, settings_of
from .clocks import is_cftime
from .times import as_times, clock_of

__all__ = [
    "as_times",
    "clock_of",
    "grouper_keys",
    "is_cftime",
    "is_frequency",
    "keep_frequency",
    "resets_for",
    "settings_of",
]
