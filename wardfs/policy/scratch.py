"""The names of files that tools keep beside a user's own, and that are no surfaces.

A scratch name escapes every glob, so each pattern is as narrow as its tool allows. A temporary
file that is missed is merely guarded; a real file that is taken for one is not guarded at all.
"""

import re

GIT = ".git"

_UUID = r"[0-9a-f-]{32,36}"
# Six characters from mkstemp, unless they read as a word, as in `.env.sample`.
_RANDOM = r"(?![a-z]+[0-9]?\Z)[A-Za-z0-9]{6}"
_VIM_PROBES = "|".join(str(4913 + 123 * attempt) for attempt in range(10))

_KINDS = {
    "a temporary file's name": (
        r".+\.tmp",  # Gemini CLI, OpenClaw and many more
        r".+\.tmp\.[0-9]+\.[0-9a-f]+",  # Claude Code
        rf"(?:\..+)?\.ward-(?:staged|cleanup)-{_UUID}",  # the coven daemon
        r"sed(?!(?:at|en|im|it|uc)[a-z]{4})[A-Za-z0-9]{6}",  # but not `sediments`
        rf"\..+\.{_RANDOM}",  # rsync
        r"\..+\.md\.[A-Za-z0-9]{6}",  # rsync again: after `.md`, even a word is no real file
        r"tmp[a-z0-9_]{8}",  # Python's tempfile
        r".+\.pyc\.[0-9]+",  # Python's import
        r"tmp\.[A-Za-z0-9]{10}",  # mktemp
        r"\.tmp[A-Za-z0-9]{6}",  # Rust's tempfile
        r"\.goutputstream-[A-Za-z0-9]{6}",  # GIO
        r".+___jb_(?:tmp|old)___",  # JetBrains
        _VIM_PROBES,
    ),
    "an editor's swap file": (
        r"\..+\.(?:sw[a-px]|swpx|kate-swp)",
        r"#.+#",  # emacs
    ),
    "a backup file's name": (r".+~", r".+\.(?:bak|orig)"),
    "a lock file's name": (
        # Only the lock of a named file: `uv.lock` and `Cargo.lock` are real files.
        r".+\.(?:md|jsonl?|toml|ya?ml|txt)\.lock",
        r"\.lock|\.consolidate-lock|\.consolidation_lock",
        r"\.#.+",  # emacs
        r"\.~lock\..+#",  # LibreOffice
    ),
    "a SQLite file's name": (r".+\.(?:sqlite3?|db3?)(?:-wal|-shm|-journal)?",),
}
_PATTERNS = {why: re.compile("|".join(names), re.DOTALL) for why, names in _KINDS.items()}

_LOADED = re.compile(
    r"\.(?:md|mdc|mdx|markdown|txt|json[cl5]?|toml|ya?ml|py|sh|[cm]?[jt]s)\Z", re.IGNORECASE
)


def scratch_name(name: str) -> str | None:
    """Why a path's last component is scratch, if it is."""
    if _LOADED.search(name):
        return None
    return next((why for why, pattern in _PATTERNS.items() if pattern.fullmatch(name)), None)


def belongs_to_git(names: list[str]) -> bool:
    """Is it git's own? A `.git` in a folder such as `skills/` hides nothing that is loaded."""
    return names[0] == GIT or (GIT in names and not _LOADED.search(names[-1]))
