"""The ways out that namespaces leave open, since the terminal and the network are shared."""

import ctypes
import errno
import os
import struct
import termios

from wardfs import libc
from wardfs.errors import WardError

_CREATE_RULESET, _RESTRICT_SELF = 444, 446  # the same on every architecture
_ASK_VERSION, _FIRST_WITH_SCOPES = 1, 6
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2
_NO_NEW_PRIVILEGES = 38

_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_MASKED_EQUAL = 7
_SIBLINGS = {"x86_64": (b"x86", b"x32"), "aarch64": (b"arm",)}
_NEW_CGROUP = 0x02000000
# The call and its errno, and then which argument, under which mask, must have which value.
_REFUSED: tuple[tuple[bytes, int, *tuple[int, ...]], ...] = (
    # Text pushed into the terminal is run by the shell. The kernel reads half of the request.
    (b"ioctl", errno.EPERM, 1, 0xFFFFFFFF, termios.TIOCSTI),
    (b"ioctl", errno.EPERM, 1, 0xFFFFFFFF, termios.TIOCLINUX),
    # Such a namespace can mount our cgroup writable, and so kill a daemon that shares it.
    (b"unshare", errno.EPERM, 0, _NEW_CGROUP, _NEW_CGROUP),
    (b"clone", errno.EPERM, 0, _NEW_CGROUP, _NEW_CGROUP),
    (b"clone3", errno.ENOSYS),  # a filter cannot read its flags, and libc then uses `clone`
)


def has_scopes() -> bool:
    """Can Landlock keep abstract sockets and signals inside? From Linux 6.12, if it is on."""
    try:
        return libc.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION) >= _FIRST_WITH_SCOPES
    except OSError:
        return False


def enter_scope() -> None:
    """Keep abstract sockets and signals inside. A rule on files would bar a nested sandbox."""
    attributes = struct.pack("3Q", 0, 0, _ABSTRACT_SOCKETS | _SIGNALS)
    ruleset = libc.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    libc.call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def libseccomp() -> ctypes.CDLL:
    return ctypes.CDLL("libseccomp.so.2")


def system_call_filter() -> int:
    """A descriptor for `--seccomp`."""
    seccomp = libseccomp()
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_ALLOW))
    siblings = map(seccomp.seccomp_arch_resolve_name, _SIBLINGS.get(os.uname().machine, ()))
    results = [seccomp.seccomp_arch_add(rules, each) for each in siblings]
    for call, code, *argument in _REFUSED:
        number = seccomp.seccomp_syscall_resolve_name(call)
        test = argument and struct.pack("IIQQ", argument[0], _MASKED_EQUAL, *argument[1:])
        rule = (_FAIL | code, number, bool(test), test or None)
        results.append(seccomp.seccomp_rule_add_array(rules, *rule))
    program = libc.memory_file("seccomp")
    results.append(seccomp.seccomp_export_bpf(rules, program))
    seccomp.seccomp_release(rules)
    if failure := min(results):
        raise WardError(f"The sandbox's filter could not be made: {os.strerror(-failure)}.")
    os.lseek(program, 0, os.SEEK_SET)
    return program
