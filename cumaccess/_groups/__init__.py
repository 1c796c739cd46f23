"""The argument `by`: from keys to the sides with which an engine follows their groups."""

from .coding import values_of
from .groups import Groups, keys_in, several_keys

__all__ = ["Groups", "keys_in", "several_keys", "values_of"]
