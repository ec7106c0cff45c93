"""The text of one open file's appends that the gate has held, less what was only offered again.

A buffered writer keeps what a failed write did not take, and sends it again in front of what it
has gained since. It does so every time. So a write that starts with the one before is a retry only
while all of them do. After one that does not, every write was text, the earlier repeats too.
"""


class HeldAppends:
    def __init__(self) -> None:
        self._data = bytearray()
        self._offers: list[int] | None = []  # the length of each write, while all may be retries
        self._decided = 0  # so many bytes of it need no more holding

    @property
    def text(self) -> bytes:
        return bytes(self._data[self._decided :])

    @property
    def memory(self) -> int:
        return len(self._data)

    def memory_with(self, data: bytes) -> int:
        if self._offers is None:
            return len(self._data) + len(data)
        return len(data) if self._is_retry(data) else sum(self._offers) + len(data)

    def add(self, data: bytes) -> None:
        if self._offers is not None and self._is_retry(data):
            self._data[:] = data
            self._offers.append(len(data))
            return
        if self._offers is not None:
            repeats = b"".join(self._data[:length] for length in self._offers)
            self._decided = len(repeats) if self._decided == len(self._data) else self._decided
            self._data[:], self._offers = repeats, None
        self._data += data

    def decided(self) -> None:
        """Note that the owner has decided all so far, which must not be proposed again."""
        self._decided = len(self._data)

    def _is_retry(self, data: bytes) -> bool:
        """Does it start with the last write? But whoever sends single bytes has no buffer."""
        is_one_byte_again = len(data) == len(self._data) == 1
        return data.startswith(self._data) and not is_one_byte_again
