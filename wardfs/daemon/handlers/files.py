"""The principal's own writes, and the mending of damage."""

from wardfs.daemon.handlers.call import Call, Done, Handlers, changed
from wardfs.gate import mending, principal
from wardfs.gate.principal import Landed
from wardfs.messages import requests
from wardfs.policy import load


def _put(call: Call, command: requests.Put) -> Done:
    landed = principal.put(call.gate, call.writer, command.path, command.data, command.base)
    return changed(call.gate, landed, command.path)


def _losses(call: Call, query: requests.Losses) -> Done:
    policy = load(query.data, max_bytes=call.gate.policy.limits.policy_bytes)
    return Done(principal.losses_under(call.gate, policy))


def _remove(call: Call, command: requests.Remove) -> Done:
    return changed(call.gate, principal.remove(call.gate, call.writer, command.path), command.path)


def _snap(call: Call, command: requests.Snap) -> Done:
    mending.snap(call.gate, call.writer, command.path, command.reason)
    return changed(call.gate, Landed(), command.path)


def _repair(call: Call, command: requests.Repair) -> Done:
    mended = mending.repair(call.gate, call.writer, command.path, adopt=command.adopt)
    mended = mended or mending.Mended(Landed())
    return changed(call.gate, mended.landed, command.path, mended.set_aside)


def _reweave(call: Call, command: requests.Reweave) -> Done:
    mended = mending.reweave(call.gate, call.writer, command.path, command.reason)
    return changed(call.gate, mended.landed, command.path, mended.set_aside)


HANDLERS: Handlers = {
    requests.Put: _put,
    requests.Losses: _losses,
    requests.Remove: _remove,
    requests.Snap: _snap,
    requests.Repair: _repair,
    requests.Reweave: _reweave,
}
