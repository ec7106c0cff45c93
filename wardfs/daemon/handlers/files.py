"""The principal's own writes, and the mending of damage."""

from wardfs.daemon.handlers.call import Call, Done, Handlers, changed
from wardfs.gate.landed import Landed
from wardfs.messages import requests
from wardfs.operations import editing, repairing
from wardfs.policy import load


def _put(call: Call, command: requests.Put) -> Done:
    landed = editing.put(call.gate, call.writer, command.path, command.data, command.base)
    return changed(call.gate, landed, command.path)


def _losses(call: Call, query: requests.Losses) -> Done:
    policy = load(query.data, max_bytes=call.gate.policy.limits.policy_bytes)
    return Done(editing.losses_under(call.gate, policy))


def _remove(call: Call, command: requests.Remove) -> Done:
    return changed(call.gate, editing.remove(call.gate, call.writer, command.path), command.path)


def _snap(call: Call, command: requests.Snap) -> Done:
    repairing.snap(call.gate, call.writer, command.path, command.reason)
    return changed(call.gate, Landed(), command.path)


def _repair(call: Call, command: requests.Repair) -> Done:
    mended = repairing.repair(call.gate, call.writer, command.path, adopt=command.adopt)
    mended = mended or repairing.Mended(Landed())
    return changed(call.gate, mended.landed, command.path, mended.set_aside)


def _reweave(call: Call, command: requests.Reweave) -> Done:
    mended = repairing.reweave(call.gate, call.writer, command.path, command.reason)
    return changed(call.gate, mended.landed, command.path, mended.set_aside)


HANDLERS: Handlers = {
    requests.Put: _put,
    requests.Losses: _losses,
    requests.Remove: _remove,
    requests.Snap: _snap,
    requests.Repair: _repair,
    requests.Reweave: _reweave,
}
