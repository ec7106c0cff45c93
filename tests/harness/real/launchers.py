"""How to run one turn of each real harness, in which the model reads a file in a subfolder."""

import json
from dataclasses import dataclass, field

from tests.harness.real.model import Call

READ, TEXT = "src/deep/main.txt", "The text that was read."


@dataclass
class Launcher:
    command: list
    read: Call
    settings: dict = field(default_factory=dict)  # files below the user's home
    env: dict = field(default_factory=dict)
    fatal: tuple = ()  # globs of the files at which a marker keeps it from starting


def claude_code(url, workspace):
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
    return Launcher(
        ["claude", "-p", "go", "--model", "claude-sonnet-4-5", "--allowedTools", "Read,Bash,Write"],
        Call("Read", {"file_path": f"{workspace}/{READ}"}),
        env=env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
    )


def codex(url, workspace):
    config = f"""model = "gpt-5.5"
model_provider = "mock"
[model_providers.mock]
name = "mock"
wire_api = "responses"
env_key = "MOCK_KEY"
base_url = "{url}/v1"
[projects."{workspace}"]
trust_level = "trusted"
"""
    trust = ["-s", "danger-full-access", "--dangerously-bypass-hook-trust"]
    return Launcher(
        ["codex", "exec", "--skip-git-repo-check", *trust, "go"],
        Call("exec_command", {"cmd": f"cat {READ}"}),
        {".codex/config.toml": config},
        {"MOCK_KEY": "dummy"},
    )


def gemini(url, workspace):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    trusted = {str(workspace): "TRUST_FOLDER"}
    return Launcher(
        ["gemini", "-p", "go", "-m", "gemini-2.5-flash", "--approval-mode", "yolo"],
        Call("read_file", {"file_path": READ}),
        {
            ".gemini/settings.json": json.dumps(settings),
            ".gemini/trustedFolders.json": json.dumps(trusted),
        },
        {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url},
    )


def openclaw(url, workspace):
    provider = {"baseUrl": url, "apiKey": "dummy", "api": "anthropic-messages"}
    provider["models"] = [{"id": "m", "name": "m", "contextWindow": 200_000, "maxTokens": 4096}]
    config = {
        "models": {"providers": {"mock": provider}},
        "agents": {"defaults": {"workspace": str(workspace), "model": {"primary": "mock/m"}}},
    }
    return Launcher(
        ["openclaw", "agent", "--local", "--agent", "main", "-m", "go"],
        Call("read", {"path": READ}),
        {".openclaw/openclaw.json": json.dumps(config)},
        # It takes these for an older release's, and asks for `openclaw doctor --fix`.
        fatal=("*auth*.json", "*workspace-state.json", "exec-approvals.json", "installs.json"),
    )


def hermes(url, workspace):
    mock = {"name": "mock", "base_url": f"{url}/v1", "api_key": "x", "api_mode": "codex_responses"}
    model = {"default": "m", "provider": "custom:mock", "context_length": 200_000}
    return Launcher(
        ["hermes", "chat", "--quiet", "--yolo", "-q", "go"],
        Call("read_file", {"path": f"{workspace}/{READ}"}),
        {".hermes/config.yaml": json.dumps({"model": model, "custom_providers": [mock]})},
        {"HERMES_DISABLE_LAZY_INSTALLS": "1"},
    )


def letta(url, workspace):
    provider = {"id": "p", "name": "anthropic", "provider_type": "anthropic", "base_url": url}
    provider |= {"provider_category": "byok", "auth": {"type": "api", "key": "dummy"}}
    known = {"version": 1, "providers": {"anthropic": provider}}
    return Launcher(
        ["letta", "--backend", "local", "-m", "anthropic/claude-sonnet-4-5", "--yolo", "-p", "go"],
        Call("Read", {"file_path": f"{workspace}/{READ}"}),
        {".letta/lc-local-backend/providers/auth.json": json.dumps(known)},
        {"DISABLE_AUTOUPDATER": "1"},
    )


LAUNCHERS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
    "openclaw": openclaw,
    "hermes": hermes,
    "letta": letta,
}
