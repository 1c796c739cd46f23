"""From the keys in `by` to the operands with which an engine follows their groups.

This is the only user of pandas below the hosts: it hashes keys of any dtype.
"""

from .factorize import values_of
from .given import keys_in, several_keys
from .groups import Groups, Key, Periods, groups_of

__all__ = ["Groups", "Key", "Periods", "groups_of", "keys_in", "several_keys", "values_of"]
