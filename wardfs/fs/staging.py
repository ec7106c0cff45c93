"""What a handle has written that is not judged yet."""

from wardfs.fs.room import Room


class Staged:
    def __init__(self, start: bytes | bytearray, room: Room, *, in_place: bool) -> None:
        self.data = bytearray(start)
        self.in_place = in_place
        self.holes: list[tuple[int, int]] = []  # ranges that were skipped, not written
        self._room = room
        room.staged += len(start)

    def write(self, offset: int, data: bytes) -> None:
        end = offset + len(data)
        if offset > len(self.data):
            self.resize(offset)
        self._room.staged += max(0, end - len(self.data))
        self.data[offset:end] = data
        if self.holes:
            pieces = (((a, min(b, offset)), (max(a, end), b)) for a, b in self.holes)
            self.holes = [(a, b) for pair in pieces for a, b in pair if a < b]

    def resize(self, size: int) -> None:
        before = len(self.data)
        self._room.staged += size - before
        if size > before:
            self.data += bytes(size - before)
            self.holes.append((before, size))
        elif size < before:
            del self.data[size:]
            self.holes = [(a, min(b, size)) for a, b in self.holes if a < size]
            self.in_place = False

    def discard(self) -> None:
        self.resize(0)
