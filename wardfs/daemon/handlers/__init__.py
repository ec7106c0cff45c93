"""What the daemon does for each kind of request. Each module lists its own in `HANDLERS`."""

from wardfs.daemon.handlers import (
    alerts,
    apply,
    browsing,
    carry,
    files,
    health,
    history,
    keys,
    peers,
    review,
    weave,
)
from wardfs.daemon.handlers.call import Handlers

_MODULES = (alerts, apply, browsing, carry, files, health, history, keys, peers, review, weave)
HANDLERS: Handlers = {kind: handler for each in _MODULES for kind, handler in each.HANDLERS.items()}
