"""What the daemon does for each kind of request. Each module lists its own in `HANDLERS`."""

from wardfs.daemon.handlers import alerts, apply, carry, files, health, history, keys, peers, review
from wardfs.daemon.handlers.call import Handlers

HANDLERS: Handlers = {
    kind: handler
    for module in (alerts, apply, carry, files, health, history, keys, peers, review)
    for kind, handler in module.HANDLERS.items()
}
