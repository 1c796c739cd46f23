"""Frequencies such as "YS-OCT": which period each label lies in, and where a new one begins."""

from .arguments import grouper_keys, is_frequency, keep_frequency, resets_for, settings_of
from .times import clock_of

__all__ = [
    "clock_of",
    "grouper_keys",
    "is_frequency",
    "keep_frequency",
    "resets_for",
    "settings_of",
]
