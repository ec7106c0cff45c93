"""The socket between a keeper and a daemon that it has started. No other process can reach it.

A message is a word, perhaps some text, and perhaps a descriptor. A keeper may be of an earlier
release than its daemon, so none of these may change its meaning, and both ignore unknown words.

| The daemon says | Meaning | The keeper answers |
|---|---|---|
| `hello FORMATS` | It is loaded, and can read these journals. | each `keep`, then `go [DEATH]` |
| `keep NAME`, `drop NAME` | Hold this descriptor for the next daemon, or no longer. | |
| `taking` | It is about to read the kernel's requests. | `taken [refused]` |
| `serving` | It has got through those that were waiting. | |
| `working`, `ready`, `alive`, `failed WHY` | For whoever waits to hear: see `Readiness`. | |
| `restart` | Start another daemon. | `leave FORMATS`, or `stay WHY` |
| `stay` | It will not leave for that daemon. | |
| `left` | It has closed the store, for the next. | |
| `asleep HEAD SECONDS [MOUNT PLACE]` | The same, but none is needed for so long. | |
| `end` | The mount is over. | `ended` |

The keeper also says `stop WHY`, when it gets a signal.
"""

import os
import socket

# The descriptors that mean something to the keeper.
DEVICE, LISTENER, WATCH = "device", "listener", "watch"

_LONGEST = 1 << 14


class Message:
    def __init__(self, data: bytes, descriptors: list[int]) -> None:
        self.word, _, self.text = data.decode(errors="replace").partition(" ")
        self.descriptor = descriptors[0] if descriptors else None


def send(link: socket.socket, word: str, text: str = "", descriptor: int | None = None) -> bool:
    """False if the other end has gone, which the next `receive` also shows."""
    data = f"{word} {text}".encode(errors="backslashreplace")[:_LONGEST]
    try:
        if descriptor is None:
            link.send(data)
        else:
            socket.send_fds(link, [data], [descriptor])
    except (ConnectionError, TimeoutError):
        return False
    return True


def receive(link: socket.socket) -> Message | None:
    """The next message, or None once the other end has gone."""
    try:
        data, descriptors, _, _ = socket.recv_fds(link, _LONGEST, 1)
    except ConnectionResetError:  # it left something unread, and what it said is still to come
        return receive(link)
    for each in descriptors:
        os.set_inheritable(each, False)
    return Message(data, descriptors) if data else None
