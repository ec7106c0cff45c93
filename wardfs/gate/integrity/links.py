"""Where a guarded symlink leads, and so whether what is read through it is guarded.

It is worked out from the names alone: no link is ever followed on a disk.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from wardfs import paths
from wardfs.policy import Policy
from wardfs.store.files.vault import Vault
from wardfs.text import visible

_MOST_HOPS = 40  # as in the kernel
_MOST_FILES = 1000  # of a linked folder, beside the names that stand for the policy's globs
_TOLD = 20
_OUTSIDE = "is outside the ward"


class Links:
    def __init__(self, policy: Policy, files: Vault, top: Path, targets: dict[str, str]) -> None:
        """`targets` has each guarded link. `top` is where the ward is, or will be, mounted."""
        self.targets = targets
        self._policy, self._files = policy, files
        self._top = paths.decode(os.fsencode(top)).strip("/")
        self._examples = policy.examples() if targets else set()

    def unguarded(self, link: str) -> str | None:
        """Why the link is unsound, in a sentence. None if it leads to an equally strict tier."""
        if why := self._flaw(link):
            target = visible(self.targets[link])
            return f"{visible(link)} is unguarded: it is a symlink to {target}, which {why}."
        return None

    def _flaw(self, link: str) -> str | None:
        place, hops = self._top, 0  # from the root of the machine
        waiting = link.split("/")[::-1]
        while waiting:
            if (name := waiting.pop()) in ("", "."):
                continue
            place = paths.split(place)[0] if name == ".." else paths.join(place, name)
            if paths.is_within(self._top, place):
                continue
            if not paths.is_within(place, self._top):
                return _OUTSIDE
            path = place[len(self._top) + 1 :]
            if (target := self.targets.get(path)) is not None:
                if (hops := hops + 1) > _MOST_HOPS:
                    return None  # nothing can be read through a loop
                place = "" if target.startswith("/") else paths.split(place)[0]
                waiting += target.split("/")[::-1]
            elif ".." in waiting and not self._policy.rule(path, is_link=True).guarded:
                return f"goes by way of {visible(path)}, and the agent may put a symlink there"
        if not paths.is_within(place, self._top):
            return _OUTSIDE
        return self._looser(link, place[len(self._top) + 1 :])

    def _looser(self, link: str, end: str) -> str | None:
        """Compare the tiers. A name where nothing stands yet may become a file or a folder."""
        rule, mode = self._policy.rule, self._mode(end)
        pairs = [] if stat.S_ISDIR(mode) else [(link, end)]
        if not stat.S_ISREG(mode):
            pairs += ((f"{link}/{name}", paths.join(end, name)) for name in self._names(link, end))
        for seen_as, real in pairs:
            if (tier := rule(real).tier) > rule(seen_as).tier:
                what = "is" if real == end else "is a folder whose files may be"
                return f"{what} only {tier.name.lower()}".replace("only free", "not guarded")
        return None

    def _mode(self, path: str) -> int:
        try:
            found = self._files.lstat(path)
        except OSError:  # the name is too long, or its folder is closed
            return 0
        return found.st_mode if found else 0

    def _names(self, link: str, end: str) -> Iterator[str]:
        """Names that could be read through a link to a folder."""
        yield from ("NAME", "NAME.md")
        yield from (each[len(link) + 1 :] for each in self._examples if each.startswith(f"{link}/"))
        try:
            for path, found in islice(self._files.walk(end, lambda _: True), _MOST_FILES):
                if not stat.S_ISDIR(found.st_mode):
                    yield path.removeprefix(end).lstrip("/")
        except OSError:
            return


def warnings(sentences: Iterable[str | None]) -> list[str]:
    """The sentences of `Links.unguarded`, cut to what a person will read."""
    told = list(filter(None, sentences))
    rest = f"{len(told) - _TOLD:,} more symlinks are unguarded. `wardfs status --json` names each."
    return told if len(told) <= _TOLD + 1 else [*told[:_TOLD], rest]
