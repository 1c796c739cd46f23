"""Move states, word by word: among a warp's threads, and to and from memory."""

from ..operators import Operator, State, Values
from ..operators.words import WORD, from_words, to_words, word_count
from . import primitives as gpu


def shuffle_state(operator: Operator, state: State, peer: Values) -> State:
    """Return the state that another thread of this warp holds. The whole warp must call this."""
    return from_words(operator, [gpu.shuffle(word, peer) for word in to_words(state)])


def load_state(operator: Operator, table: int, index: Values) -> State:
    """Read a state from a table in shared memory."""
    count = word_count(operator)
    offsets = (table + (index * count + i) * WORD.itemsize for i in range(count))
    return from_words(operator, [gpu.load_shared(offset, WORD, 1)[0] for offset in offsets])


def store_state(table: int, index: Values, state: State) -> None:
    """Write a state to a table in shared memory."""
    words = to_words(state)
    for i, word in enumerate(words):
        gpu.store_shared(table + (index * len(words) + i) * WORD.itemsize, [word])


def load_words(operator: Operator, address: Values) -> list[Values]:
    """Read a packed state from global memory."""
    return [gpu.load(address + i * WORD.itemsize, WORD, 1)[0] for i in range(word_count(operator))]


def load_seed(operator: Operator, exclusive: bool, address: Values, lacks: Values) -> State:
    """Return the state before a lane: its seed in global memory, unless it `lacks` one."""
    return gpu.either(
        lacks,
        lambda: operator.start(exclusive),
        lambda: from_words(operator, load_words(operator, address)),
    )


def store_words(address: Values, state: State) -> None:
    """Write a packed state to global memory."""
    for i, word in enumerate(to_words(state)):
        gpu.store(address + i * WORD.itemsize, [word])
