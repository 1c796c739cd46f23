"""Frequencies such as "YS-OCT": which period each label lies in, and where a new one begins."""

from .arguments import grouper_keys, is_frequency, keep_frequency, settings_of, with_frequency
from .times import clock_of

__all__ = [
    "clock_of",
    "grouper_keys",
    "is_frequency",
    "keep_frequency",
    "settings_of",
    "with_frequency",
]
