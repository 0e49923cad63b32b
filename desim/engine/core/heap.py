"""A binary heap whose entries can be moved or removed at any time."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

OUTSIDE: Final = -1


class Entry:
    """Something that is in at most one heap. The lowest `key` is first, then the lowest `order`."""

    __slots__ = ("key", "order", "position")

    def __init__(self) -> None:
        self.key = 0.0
        self.order: i64 = 0
        self.position: i64 = OUTSIDE


_VACANT: Final = Entry()


class Heap:
    """`slots[0]` is the first entry. The slots from `size` on are vacant."""

    def __init__(self) -> None:
        self.slots = vec[Entry]()
        self.size: i64 = 0

    def entries(self) -> vec[Entry]:
        """A copy of them, in no useful order."""
        return self.slots[: self.size]

    def put(self, entry: Entry, key: float, order: i64) -> None:
        """Add `entry`, or move it if it is here already."""
        entry.key = key
        entry.order = order
        slots, position = self.slots, entry.position
        if position == OUTSIDE:
            position = self.size
            self.size = position + 1
            if position == len(slots):
                self.slots = slots = append(slots, entry)
        while position:  # it rises past all that come after it
            above = (position - 1) >> 1
            other = slots[above]
            if other.key < key or (other.key == key and other.order < order):
                break
            slots[position] = other
            other.position = position
            position = above
        below, size = 2 * position + 1, self.size
        while below < size:  # or sinks past all that come before it
            other = slots[below]
            if below + 1 < size:
                right = slots[below + 1]
                if right.key < other.key or (right.key == other.key and right.order < other.order):
                    other = right
                    below += 1
            if key < other.key or (key == other.key and order < other.order):
                break
            slots[position] = other
            other.position = position
            position = below
            below = 2 * position + 1
        slots[position] = entry
        entry.position = position

    def remove(self, entry: Entry) -> None:
        self.size = size = self.size - 1
        last = self.slots[size]
        self.slots[size] = _VACANT
        if last is not entry:
            last.position = entry.position
            self.put(last, last.key, last.order)
        entry.position = OUTSIDE
