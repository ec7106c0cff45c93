"""The one table of harnesses: where each lives, and which files it obeys, runs and remembers.

The presets, `connect`, the sandbox and `doctor` all read it. A hook loads it on every tool call,
so it imports only `os`, and its rows are plain classes. Paths are globs, as in `ward.toml`.
"""

import os

Names = tuple[str, ...]


class Files:
    """What a harness loads from one folder, which is either a workspace or its home."""

    def __init__(self, instructions: Names = (), runs: Names = (), memory: Names = ()) -> None:
        self.instructions = instructions  # reach the model as orders
        self.runs = runs  # code, and the settings that name commands
        self.memory = memory  # reaches the model too, but is the agent's to write


class Harness:
    """One row of the table."""

    def __init__(
        self,
        name: str,
        title: str,
        *,
        programs: Names,
        folder: str,
        moved_by: str = "",
        parent_moved_by: str = "",
        state_moved_by: Names = (),
        home_preset: str,
        in_workspace: Files,
        in_home: Files,
        hiding: Names = (),
        caps: dict[str, tuple[int, str]] | None = None,
    ) -> None:
        self.name = name  # as `connect` and `hook` take it
        self.title = title
        self.programs = programs  # the commands that start it
        self.folder = folder  # its usual home, below the user's
        self.moved_by = moved_by  # the variable that names another home
        self.parent_moved_by = parent_moved_by  # the variable that stands in for `~`
        self.state_moved_by = state_moved_by  # variables that name more folders which it writes
        self.home_preset = home_preset  # the preset for a ward over its home
        self.in_workspace = in_workspace
        self.in_home = in_home
        self.hiding = hiding  # names at which even an empty file hides another from it
        self.caps = caps or {}  # for a file's name, how much of it is loaded, and in what unit

    def home(self) -> str:
        """The folder of its user-level settings, if it were started with this environment."""
        return _named_by(self.moved_by) or self._usual_home()

    def homes(self) -> list[str]:
        """Every folder that it may keep its state in, with `home` first. Some may not exist."""
        more = filter(None, map(_named_by, self.state_moved_by))
        return list(dict.fromkeys((self.home(), self._usual_home(), *more)))

    def _usual_home(self) -> str:
        parent = _named_by(self.parent_moved_by) or os.path.expanduser("~")
        return os.path.abspath(os.path.join(parent, self.folder))


class _OpenClaw(Harness):
    def _usual_home(self) -> str:
        usual, profile = super()._usual_home(), os.environ.get("OPENCLAW_PROFILE", "").strip()
        if profile.lower() not in ("", "default"):
            return f"{usual}-{profile}"
        old = os.path.join(os.path.dirname(usual), ".clawdbot")
        return old if os.path.isdir(old) and not os.path.exists(usual) else usual


class _CovenCode(Harness):
    """It has one home if started alone, and another if started by `coven`."""

    def home(self) -> str:
        is_covens = _named_by("COVEN_HOME") or os.environ.get("COVEN_PARENT") == "coven"
        if is_covens and not _named_by(self.moved_by):
            return os.path.join(COVEN.home(), "code")
        return super().home()


def _named_by(variable: str) -> str | None:
    value = os.environ.get(variable, "").strip()
    return os.path.abspath(os.path.expanduser(value)) if value else None


CLAUDE_CODE = Harness(
    "claude-code",
    "Claude Code",
    programs=("claude",),
    folder=".claude",
    moved_by="CLAUDE_CONFIG_DIR",
    home_preset="claude-home",
    in_workspace=Files(
        instructions=("**/CLAUDE.md", "**/CLAUDE.local.md", ".claude/{rules,commands,skills}/"),
        runs=(".claude/settings.json", ".claude/settings.local.json", ".mcp.json"),
    ),
    in_home=Files(
        instructions=("CLAUDE.md", "{rules,commands,agents,skills}/"),
        runs=("settings.json", "hooks/"),
        memory=("projects/*/memory/",),
    ),
    caps={"MEMORY.md": (200, "lines")},
)

OPENCLAW = _OpenClaw(
    "openclaw",
    "OpenClaw",
    programs=("openclaw",),
    folder=".openclaw",
    moved_by="OPENCLAW_STATE_DIR",
    parent_moved_by="OPENCLAW_HOME",
    home_preset="openclaw-home",
    in_workspace=Files(
        instructions=("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOT.md", "skills/"),
        runs=("hooks/",),
        memory=("MEMORY.md", "DREAMS.md", "memory/"),
    ),
    in_home=Files(instructions=("skills/",), runs=("openclaw.json", "hooks/", "extensions/")),
    caps={"MEMORY.md": (20_000, "characters")},
)

COVEN_CODE = _CovenCode(
    "coven-code",
    "coven-code",
    programs=("coven-code",),
    folder=".coven-code",
    moved_by="COVEN_CODE_HOME",
    home_preset="coven-code-home",
    in_workspace=Files(
        instructions=("AGENTS.md",),
        runs=(".coven-code/settings.{json,jsonc}", ".coven-code/plugins/"),
        memory=(".coven-code/AGENTS.md",),
    ),
    in_home=Files(
        instructions=("AGENTS.md",),
        runs=("settings.json", "plugins/"),
        memory=("memory/", "projects/*/memory/"),
    ),
)

CODEX = Harness(
    "codex",
    "Codex",
    programs=("codex",),
    folder=".codex",
    moved_by="CODEX_HOME",
    state_moved_by=("CODEX_SQLITE_HOME",),
    home_preset="codex-home",
    in_workspace=Files(
        instructions=("**/AGENTS.md", "**/AGENTS.override.md", ".{agents,codex}/skills/"),
        runs=(".codex/config.toml", ".codex/hooks.json"),
    ),
    in_home=Files(
        instructions=("AGENTS.md", "AGENTS.override.md", "skills/"),
        runs=("config.toml", "hooks.json"),
        memory=("memories/",),
    ),
    hiding=("AGENTS.override.md",),
    caps={"AGENTS.md": (32_768, "bytes")},
)

GEMINI = Harness(
    "gemini",
    "Gemini CLI",
    programs=("gemini",),
    folder=".gemini",
    parent_moved_by="GEMINI_CLI_HOME",
    home_preset="gemini-home",
    in_workspace=Files(
        instructions=("**/GEMINI.md", ".gemini/system.md"),
        runs=(".gemini/settings.json", ".gemini/.env"),
    ),
    in_home=Files(
        instructions=("GEMINI.md",), runs=("settings.json", ".env"), memory=("tmp/*/memory/",)
    ),
)

HERMES = Harness(
    "hermes",
    "Hermes",
    programs=("hermes", "hermes-agent", "hermes-acp"),
    folder=".hermes",
    moved_by="HERMES_HOME",
    home_preset="hermes",
    in_workspace=Files(instructions=(".hermes.md", "HERMES.md", "AGENTS.md", ".cursorrules")),
    in_home=Files(
        instructions=("SOUL.md", "skills/"),
        runs=("config.yaml", ".env", "hooks/", "plugins/"),
        memory=("memories/",),
    ),
    caps={"MEMORY.md": (2200, "characters"), "USER.md": (1375, "characters")},
)

LETTA = Harness(
    "letta",
    "Letta Code",
    programs=("letta",),
    folder=".letta",
    home_preset="letta-home",
    in_workspace=Files(runs=(".letta/settings.json", ".letta/settings.local.json")),
    in_home=Files(runs=("settings.json",), memory=("agents/*/memory/",)),
)

# The coven daemon starts other harnesses, and has no hooks of its own.
COVEN = Harness(
    "coven",
    "coven",
    programs=("coven",),
    folder=".coven",
    moved_by="COVEN_HOME",
    home_preset="coven-home",
    in_workspace=Files(),
    in_home=Files(runs=("familiars.toml",), memory=("memory/",)),
)

HARNESSES = {
    each.name: each
    for each in (CLAUDE_CODE, OPENCLAW, COVEN_CODE, CODEX, GEMINI, HERMES, LETTA, COVEN)
}
