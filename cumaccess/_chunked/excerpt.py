"""What one batch reads of a store, and the store after it."""

import threading

from .._execution.keys.hashing import hashes_of
from .._execution.keys.listing import Keys
from .store import Store, distinct_hashes
from .summary import Summary


class Excerpt:
    """A batch's own copy of the summary before it, which it may revise.

    A host needs the facts and the dtypes before it knows its keys. Until it does, the summary has
    whichever groups were written last.
    """

    def __init__(self, store: Store) -> None:
        self.store, self.summary = store, store.newest.copy()
        self.is_whole = self._is_read = self.summary.keys is None
        self._lock = threading.Lock()  # columns may have a thread each

    def read(self, keys: Keys | None) -> None:
        """Have the batch's groups in the summary."""
        with self._lock:
            if self._is_read:
                return
            (level, *older), count = self.store.levels, len(keys[0]) if keys else 0
            # To find its own would take longer than to copy a few more.
            if not older and level.summary.count <= 2 * count:
                self.is_whole = self._is_read = True
            else:
                self._fill(self.store.read(distinct_hashes(hashes_of(keys))))

    def read_all(self) -> None:
        """Have all groups in it, as a revision of the states needs."""
        with self._lock:
            if not self.is_whole:
                self._fill(self.store.whole())
                self.is_whole = True

    def then(self, own: Summary) -> Store:
        """Return the store with the batch's own summary taken in."""
        self.read(own.keys)
        joined = self.summary.then([own])
        if self.summary.keys and own.keys:
            self.store.check_sorts(own.keys)
        return Store.of(joined) if self.is_whole else self.store.written(joined)

    def _fill(self, found: Summary) -> None:
        own = self.summary
        own.states, own.lookups = {**found.states}, {**found.lookups}
        own.keys, own.course, own.rows = found.keys, found.course, found.rows
        self._is_read = True
