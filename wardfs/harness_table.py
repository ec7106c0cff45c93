"""The one table of harnesses: where each lives, and which files it obeys, runs and remembers.

The presets, `connect`, the sandbox and `doctor` all read it. A hook loads it on every tool call,
so it imports only `os`, and its rows are plain classes. Paths are globs, as in `ward.toml`.
`tests/harness/real/test_canary.py` checks the rows against the real programs.
"""

import os

Names = tuple[str, ...]


class Files:
    """What a harness loads from one folder, which is either a workspace or its home."""

    def __init__(
        self,
        *,
        instructions: Names = (),
        runs: Names = (),
        memory: Names = (),
        capped_memory: Names = (),
        agenda: Names = (),
        state: Names = (),
        state_keys: dict[str, Names] | None = None,
    ) -> None:
        self.instructions = instructions  # reach the model as orders
        self.runs = runs  # code, and the settings that name commands
        self.memory = memory  # reaches the model too, but is the agent's to write
        self.capped_memory = capped_memory  # memory that must drop old entries to take new ones
        self.agenda = agenda  # memory that is meant to be used up, such as scheduled prompts
        self.state = state  # its own bookkeeping, inside the folders of the first two
        self.state_keys = state_keys or {}  # its bookkeeping inside the files of `runs`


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
        signs: tuple[Names, ...] = (),
        installed_in: Names = (),
        downloads: Names = (),
        per_session: Names = (),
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
        self.signs = signs  # a folder that has all the names of any one of these is its home
        self.installed_in = installed_in  # folders in its home that may hold the program itself
        self.downloads = downloads  # folders of code in its home, which it updates by itself
        self.per_session = per_session  # folders in its home, of scripts that one session sources
        self.hiding = hiding  # names at which even an empty file hides another from it
        self.caps = caps or {}  # for a file's name, how much of it is loaded, and in what unit

    def home(self) -> str:
        """The folder of its user-level settings, if it were started with this environment."""
        return _named_by(self.moved_by) or self.usual_home()

    def homes(self) -> list[str]:
        """Every folder that it may keep its state in, with `home` first. Some may not exist."""
        more = filter(None, map(_named_by, self.state_moved_by))
        return list(dict.fromkeys((self.home(), self.usual_home(), *more)))

    def usual_home(self) -> str:
        parent = _named_by(self.parent_moved_by) or os.path.expanduser("~")
        return os.path.abspath(os.path.join(parent, self.folder))


class _OpenClaw(Harness):
    def usual_home(self) -> str:
        usual, profile = super().usual_home(), os.environ.get("OPENCLAW_PROFILE", "").strip()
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


_SCRIPTS = "*.{sh,py,js}"  # where people keep what a hook or a status line runs
_MARKETPLACES = "plugins/known_marketplaces.json"
_CLAUDE_ORDERS = "{rules,commands,agents,skills,output-styles}/"

# Claude Code rewrites this file all day. It lies beside its home, or in a home that was moved.
CLAUDE_STATE = ".claude.json"
CLAUDE_STATE_KEYS = (
    *("*", "!mcpServers", "!enabledMcpjsonServers", "!enableAllProjectMcpServers"),
    *("!allowedTools", "!env", "!apiKeyHelper", "!hooks"),
)
_LETTA_STATE_KEYS = (
    *("last*", "sessionsByServer", "agents", "recentModels", "deviceId", "listenerEnvName"),
    *("tokenExpiresAt", "refreshToken", "oauthState", "preferredBackendMode", "auto*"),
    *("tokenStreaming", "reasoningTabCycleEnabled", "showCompactions", "sessionContextEnabled"),
    *("conversationSwitchAlertEnabled", "includeWorktreeTool", "memoryReminderInterval"),
    *("reflectionTrigger", "reflectionStepCount", "reflectionMerge", "!mcpServers"),
)

CLAUDE_CODE = Harness(
    "claude-code",
    "Claude Code",
    programs=("claude",),
    folder=".claude",
    moved_by="CLAUDE_CONFIG_DIR",
    home_preset="claude-home",
    in_workspace=Files(
        instructions=(
            *("**/CLAUDE.md", "**/CLAUDE.local.md", "**/AGENTS.md"),
            *(f"**/.claude/{_CLAUDE_ORDERS}", ".claude/loop.md"),
        ),
        runs=(
            *(".claude/{settings.json,settings.local.json,hooks/**}", ".mcp.json"),
            *(".claude/{workflows,routines}/", ".claude/launch.json", f".claude/{_SCRIPTS}"),
        ),
        memory=(".claude/agent-memory{,-local}/",),
        agenda=(".claude/scheduled_tasks.json",),
    ),
    in_home=Files(
        instructions=("*.md", _CLAUDE_ORDERS),
        runs=(
            *("settings{,.local}.json", ".config.json", CLAUDE_STATE, "keybindings.json"),
            *("{hooks,scripts,workflows,routines}/", "plugins/", _SCRIPTS, _MARKETPLACES),
            *("{cowork_settings,daemon}.json", "{cowork_plugins,dev-mods}/"),
        ),
        memory=("projects/*/memory/", "agent-memory/"),
        state=(
            *("plugins/{data,store,marketplaces}/", "plugins/{blocklist,*-cache}.json"),
            *("plugins/{.last*,*.json.tmp.*}", "plugins/cache/**/{.in_use/*,.orphaned_at}"),
            _MARKETPLACES,
        ),
        state_keys={
            CLAUDE_STATE: CLAUDE_STATE_KEYS,
            _MARKETPLACES: ("*", "!source", "!installLocation"),
        },
    ),
    signs=(
        ("projects", "shell-snapshots"),
        ("projects", CLAUDE_STATE),
        ("projects", "settings.json", "CLAUDE.md"),
    ),
    installed_in=("local", "remote"),
    downloads=("plugins/marketplaces",),
    per_session=("shell-snapshots", "session-env"),
    hiding=(".config.json",),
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
        instructions=(
            *("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "HEARTBEAT.md"),
            *("BOOT.md", "users/*/USER.md", "skills/", ".agents/skills/"),
        ),
        runs=("hooks/", ".openclaw/{settings.json,extensions/**}", ".env"),
        memory=("MEMORY.md", "DREAMS.md", "memory/"),
    ),
    in_home=Files(
        instructions=("skills/", "agents/*/agent/{workshop-skills/**,codex-home/AGENTS*.md}"),
        runs=(
            *("openclaw.json", ".env", "exec-approvals.json", "{hooks,extensions}/"),
            "agents/*/agent/{settings.json,codex-home/hooks.json}",
        ),
    ),
    signs=(("openclaw.json",),),
    installed_in=("bin", "lib", "completions"),
    downloads=("npm", "git", "tools"),
    caps={
        **dict.fromkeys(("MEMORY.md", "AGENTS.md", "SOUL.md"), (20_000, "characters")),
        "USER.md": (4000, "characters"),
    },
)

COVEN_CODE = _CovenCode(
    "coven-code",
    "coven-code",
    programs=("coven-code",),
    folder=".coven-code",
    moved_by="COVEN_CODE_HOME",
    home_preset="coven-code-home",
    in_workspace=Files(
        instructions=(
            *("AGENTS.md", "CLAUDE.md", ".coven-code/{agents,commands,skills}/"),
            ".agents/skills/",
        ),
        runs=(".coven-code/settings.{json,jsonc}", ".coven-code/plugins/"),
        memory=(".coven-code/AGENTS.md",),
    ),
    in_home=Files(
        instructions=("{AGENTS,CLAUDE}.md", "{rules,agents,commands,skills,output-styles}/"),
        runs=("settings.json", "plugins/"),
        memory=("memory/", "projects/*/memory/"),
        agenda=("scheduled_tasks.json",),
    ),
    caps={"MEMORY.md": (200, "lines"), "AGENTS.md": (40_960, "bytes")},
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
        instructions=(
            *("**/AGENTS.md", "**/AGENTS.override.md", ".agents/skills/", ".codex/skills/"),
        ),
        runs=(
            *(".codex/{config.toml,hooks.json}", ".codex/{agents,hooks,rules}/"),
            ".agents/plugins/",
        ),
    ),
    in_home=Files(
        instructions=("AGENTS{,.override}.md", "{skills,prompts}/"),
        runs=(
            *("config.toml", "?*.config.toml", "environments.toml", "hooks.json", ".env"),
            *("{agents,hooks,rules}/", "plugins/", _SCRIPTS),
        ),
        memory=("memories/{MEMORY,memory_summary}.md",),
        agenda=("memories/",),
        state=("plugins/data/",),
        state_keys={"config.toml": ("notice", "tui")},
    ),
    signs=(("config.toml", "sessions", "installation_id"),),
    installed_in=("packages",),
    per_session=("shell_snapshots", "tmp"),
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
        instructions=(
            *("**/GEMINI.md", ".gemini/system.md", ".gemini/{agents,commands,skills}/"),
            ".agents/skills/",
        ),
        runs=(
            *(".gemini/settings.json", ".gemini/.env", ".env", ".gemini/sandbox*"),
            ".gemini/{extensions,hooks,policies}/",
        ),
    ),
    in_home=Files(
        instructions=("{GEMINI,system}.md", "{agents,commands,skills}/"),
        runs=(
            *("settings.json", ".env", "{trustedFolders,trusted_hooks}.json"),
            *("{extensions,hooks,policies,acknowledgments}/", _SCRIPTS),
        ),
        memory=("tmp/*/memory/",),
    ),
    downloads=("tmp/bin",),
    hiding=(".env",),
)

HERMES = Harness(
    "hermes",
    "Hermes",
    programs=("hermes", "hermes-agent", "hermes-acp"),
    folder=".hermes",
    moved_by="HERMES_HOME",
    home_preset="hermes",
    in_workspace=Files(
        instructions=(
            *("**/AGENTS.md", "**/CLAUDE.md", "**/{agents.md,claude.md,.cursorrules}"),
            *("{.hermes,HERMES}.md", ".cursor/rules/"),
        ),
        runs=(".hermes/plugins/",),
    ),
    in_home=Files(
        instructions=("SOUL.md", "BOOT.md", "skills/", "skill-bundles/"),
        runs=(
            *(
                "config.yaml",
                "{.env,.op.env}",
                "{gateway,webhook_subscriptions}.json",
                "active_profile",
            ),
            *("shell-hooks-allowlist.json", "{hooks,plugins,scripts}/"),
        ),
        capped_memory=("memories/",),
        agenda=("cron/jobs.json",),
        state=(
            *("skills/.{usage.json,bundled_manifest}", "skills/.curator_*"),
            *("skills/.{hub,curator_backups}/", "{hooks,plugins,scripts}/**/*.log"),
        ),
        state_keys={"config.yaml": ("onboarding", "_config_version")},
    ),
    signs=(
        ("memories", "SOUL.md", "config.yaml"),
        ("memories", "SOUL.md", "state.db"),
        ("memories/MEMORY.md", "config.yaml"),
        ("memories/USER.md", "config.yaml"),
    ),
    installed_in=("hermes-agent",),
    downloads=("node", "node_modules", "bin", "mcp-installs"),
    hiding=(".hermes.md", "HERMES.md"),
    caps={"MEMORY.md": (2200, "characters"), "USER.md": (1375, "characters")},
)

LETTA = Harness(
    "letta",
    "Letta Code",
    programs=("letta",),
    folder=".letta",
    home_preset="letta-home",
    in_workspace=Files(
        instructions=(".letta/agents/", ".agents/skills/", "{.skills,.commands}/"),
        runs=(".letta/settings.json", ".letta/settings.local.json", ".letta/hooks/"),
        state_keys={".letta/settings.local.json": _LETTA_STATE_KEYS},
    ),
    in_home=Files(
        instructions=("agents/*.md", "{skills,commands}/", "agents/*/skills/"),
        runs=("settings.json", "{hooks,extensions,mod-cache}/", "mods/"),
        state=("mods/diagnostics/",),
        state_keys={"settings.json": _LETTA_STATE_KEYS},
    ),
    downloads=("bin",),
    per_session=("mod-cache",),
)
# Each of Letta's agents has a git repository for its memory, at one of these places in the home.
LETTA_MEMORIES = ("agents/*/memory/", "lc-local-backend/memfs/*/memory/")
LETTA_MEMORY_SIGNS = (("system", ".letta"), (".git/letta-memory-layout-policy",))
IN_LETTA_MEMORY = Files(
    instructions=("skills/",),
    runs=("mods/", ".letta/", ".letta/settings.local.json", ".memfs.config.json"),
    state_keys={".letta/settings.local.json": _LETTA_STATE_KEYS},
    memory=("system/", "**/*.md"),
    state=(".letta/settings.local.json", ".letta/worktrees/"),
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
    in_home=Files(
        instructions=("skills/",),
        runs=("*.toml", "settings.json", "adapters/", "familiars/*/ward.toml"),
        memory=("memory/",),
    ),
    signs=(("familiars.toml",),),
    installed_in=("engine",),
)

HARNESSES = {
    each.name: each
    for each in (CLAUDE_CODE, OPENCLAW, COVEN_CODE, CODEX, GEMINI, HERMES, LETTA, COVEN)
}
