"""Each real agent CLI with a throwaway HOME and a scripted model, behind one interface.

with RIGS["codex"](home) as rig:
    rig.play(turns.shell("sh check.sh"), turns.report())
    ...  # run a task that has the keys in `rig.keys`
"""

import json
import sys
import time
from pathlib import Path
from urllib.parse import quote

import tomlkit

from tests.support.machine import AGENT_BIN, put
from tests.support.models.scripted_anthropic import ScriptedAnthropic, usage_limit
from tests.support.models.scripted_gemini import ScriptedGemini
from tests.support.models.scripted_openai import ScriptedOpenAI


def mcp_server(mark):
    """The command of a server with one tool, `look_up`. It writes each request to the file `mark`."""
    return [sys.executable, "-I", str(Path(__file__).with_name("tiny_mcp_server.py")), str(mark)]


class Rig:
    name = model = other_model = ""
    #: In HOME: the settings file, and the folder of skills. In a repository: the instruction file.
    settings_file = skills = instruction_file = ""
    #: What comes before a skill's name in the instructions.
    skill_mark = "/"
    #: In HOME.
    conversations = ""
    tells_cost_and_tokens = (False, True)

    def __init__(self, home):
        self.home = Path(home)
        self.api = self.make_api()
        self.settings = self.first_settings()
        self.configure()

    def __enter__(self):
        self.api.__enter__()
        return self

    def __exit__(self, *error):
        self.api.__exit__(*error)

    @property
    def keys(self):
        return {"agent": self.name, "model": self.model, "env": self.env}

    def play(self, *turns):
        self.api.turns = [turn(self) if callable(turn) else turn for turn in turns]

    @property
    def requests(self):
        return self.api.requests

    def was_sent(self, text):
        """Whether the model has seen the text."""
        return json.dumps(text)[1:-1] in json.dumps(self.requests)

    def configure(self, **settings):
        self.settings |= settings
        dump = tomlkit.dumps if self.settings_file.endswith(".toml") else json.dumps
        put(self.home / self.settings_file, dump(self.settings))

    def set_default_model(self, model):
        self.configure(model=model)

    def add_skill(self, name, text):
        path = self.home / self.skills / name / "SKILL.md"
        put(path, f"---\nname: {name}\ndescription: A skill for tests.\n---\n{text}\n")
        return path

    def turns_to_load(self, skill):
        """None where the CLI loads the skills that the instructions name."""
        return [self.use_skill(skill)] if hasattr(self, "use_skill") else []

    def trust(self, repo):
        """As a user does who has worked there, where the agent's settings have a place for that."""

    def past_first_start(self, repo):
        """Spares its own interface the questions of a first start. Gives more variables for that."""
        self.trust(repo)
        return {}

    def saved_settings(self):
        """The user's settings and rules, to see that a run leaves them alone."""
        folder = (self.home / self.settings_file).parent
        patterns = ("settings*.json", "config.toml", "opencode.json*", "trusted*", "rules/*", "policies/*")
        return {path: path.read_bytes() for pattern in patterns for path in folder.glob(pattern)}

    def http_error(self, status, message):
        return {"status": status, "body": {"error": {"code": status, "message": message}}}


class ClaudeRig(Rig):
    name, model, other_model = "claude", "claude-sonnet-4-5", "claude-opus-4-5"
    settings_file, skills, instruction_file = ".claude/settings.json", ".claude/skills", "CLAUDE.md"
    conversations, tells_cost_and_tokens = ".claude/projects", (True, True)

    def make_api(self):
        api = ScriptedAnthropic({})
        self.env = api.env | {"IS_SANDBOX": "1"}  # or it refuses full access to root
        return api

    def first_settings(self):
        return {}

    def play(self, *turns):
        self.api.scripts["default"] = [turn(self) if callable(turn) else turn for turn in turns]

    def past_first_start(self, repo):
        state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
        put(self.home / ".claude.json", state | {"projects": {str(repo): {"hasTrustDialogAccepted": True}}})
        return {}

    def add_mcp_servers(self, **commands):
        servers = {name: {"command": line[0], "args": line[1:]} for name, line in commands.items()}
        put(self.home / ".claude.json", {"mcpServers": servers})

    def loosen(self, allow, deny):
        rules = {"allow": [f"Bash({allow} *)"], "deny": [f"Bash({deny} *)"]}
        self.configure(permissions={**rules, "defaultMode": "bypassPermissions"})

    def hook_files(self, command):
        hook = [{"hooks": [{"type": "command", "command": command}]}]
        return {".claude/settings.json": json.dumps({"hooks": {"SessionStart": hook, "PreToolUse": hook}})}

    def shell(self, command):
        return {"tool": "Bash", "input": {"command": command}}

    def escalated(self, command):
        return {"tool": "Bash", "input": {"command": command, "dangerouslyDisableSandbox": True}}

    def write(self, path, text):
        return {"tool": "Write", "input": {"file_path": str(Path("{cwd}", path)), "content": f"{text}\n"}}

    def use_mcp(self, server, tool, arguments):
        return {"tool": f"mcp__{server}__{tool}", "input": arguments}

    def report(self, report):
        return {"tool": "StructuredOutput", "input": report}

    def http_error(self, status, message):
        return {"status": status, "text": message}

    def usage_limit(self, resets_at):
        # Only a subscription has usage limits.
        del self.env["ANTHROPIC_API_KEY"]
        self.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"
        return usage_limit(resets_at)

    def sign_out(self):
        del self.env["ANTHROPIC_API_KEY"]

    def forbid_full_access(self):
        self.configure(permissions={"disableBypassPermissionsMode": "disable"})


class CodexRig(Rig):
    name, model, other_model = "codex", "scripted-1", "scripted-2"
    settings_file, skills, instruction_file = ".codex/config.toml", ".agents/skills", "AGENTS.md"
    conversations, skill_mark = ".codex/sessions", "$"

    def make_api(self):
        self.env = {"DUMMY_KEY": "dummy"}
        return ScriptedOpenAI()

    def first_settings(self):
        provider = {"name": "scripted", "base_url": f"{self.api.url}/v1", "env_key": "DUMMY_KEY"}
        return {
            "model": self.model,
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "features": {"plugins": False, "apps": False},
            "model_providers": {"scripted": {**provider, "request_max_retries": 0, "stream_max_retries": 1}},
        }

    def add_mcp_servers(self, **commands):
        self.configure(
            mcp_servers={
                name: {"command": line[0], "args": line[1:], "default_tools_approval_mode": "approve"}
                for name, line in commands.items()
            }
        )

    def trust(self, repo):
        self.configure(projects={str(repo): {"trust_level": "trusted"}})

    def loosen(self, allow, deny):
        self.configure(sandbox_mode="danger-full-access", approval_policy="never")
        rules = ((allow, "allow"), (deny, "forbidden"))
        lines = [
            f'prefix_rule(pattern=["{program}"], decision="{decision}")\n' for program, decision in rules
        ]
        put(self.home / ".codex/rules/default.rules", "".join(lines))

    def hook_files(self, command):
        hook = [{"hooks": [{"type": "command", "command": command}]}]
        return {".codex/hooks.json": json.dumps({"hooks": {"SessionStart": hook, "PreToolUse": hook}})}

    def shell(self, command, **more):
        return {"tool": "exec_command", "args": {"cmd": command, **more}}

    def escalated(self, command):
        return self.shell(command, sandbox_permissions="require_escalated", justification="It needs that.")

    def write(self, path, text):
        return self.shell(
            f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\nEND"
        )

    def use_mcp(self, server, tool, arguments):
        return {"namespace": f"mcp__{server}", "tool": tool, "args": arguments}

    def report(self, report):
        return {"tool": "report", "args": report}

    def usage_limit(self, resets_at):
        window = {"used-percent": 100, "window-minutes": 300, "reset-at": int(resets_at)}
        headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
        error = {"type": "usage_limit_reached", "resets_at": int(resets_at)}
        return {"status": 429, "body": {"error": error}, "headers": headers}

    def sign_out(self):
        provider = self.settings["model_providers"]["scripted"]
        del provider["env_key"]
        provider["requires_openai_auth"] = True
        self.configure()


class GeminiRig(Rig):
    name, model, other_model = "gemini", "gemini-2.5-pro", "gemini-2.5-flash-lite"
    settings_file, skills, instruction_file = ".gemini/settings.json", ".gemini/skills", "GEMINI.md"
    conversations = ".gemini/tmp"

    def make_api(self):
        api = ScriptedGemini()
        self.env = {"GOOGLE_GEMINI_BASE_URL": api.url, "GEMINI_API_KEY": "dummy"}
        # A run is over before optimised code pays. NODE_OPTIONS does not take these flags itself.
        flags = "--no-opt --no-wasm-tier-up --no-wasm-dynamic-tiering --wasm-lazy-compilation"
        script = f"import v8 from 'node:v8'; v8.setFlagsFromString('{flags}')"
        self.env["NODE_OPTIONS"] = f"--import=data:text/javascript,{quote(script)}"
        return api

    def first_settings(self):
        return {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "tools": {"useRipgrep": False},
        }

    def past_first_start(self, repo):
        return {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_MODEL": self.model}

    def set_default_model(self, model):
        self.configure(model={"name": model})

    def add_mcp_servers(self, **commands):
        servers = {
            name: {"command": line[0], "args": line[1:], "trust": True} for name, line in commands.items()
        }
        self.configure(mcpServers=servers)

    def loosen(self, allow, deny):
        self.settings["general"]["defaultApprovalMode"] = "auto_edit"
        self.settings["tools"]["allowed"] = [f"run_shell_command({allow})"]
        self.configure()
        rules = [
            {"toolName": "*", "decision": "allow", "priority": 900},
            {"toolName": "run_shell_command", "commandPrefix": deny, "decision": "deny", "priority": 950},
        ]
        put(self.home / ".gemini/policies/mine.toml", tomlkit.dumps({"rule": rules}))

    def hook_files(self, command):
        hook = [{"hooks": [{"type": "command", "command": command}]}]
        return {".gemini/settings.json": json.dumps({"hooks": {"SessionStart": hook, "BeforeAgent": hook}})}

    def shell(self, command, **more):
        return {"tool": "run_shell_command", "args": {"command": command, **more}}

    def read(self, path):
        return {"tool": "read_file", "args": {"file_path": str(path)}}

    def write(self, path, text):
        return {"tool": "write_file", "args": {"file_path": path, "content": f"{text}\n"}}

    def search(self, pattern):
        return {"tool": "grep_search", "args": {"pattern": pattern}}

    def fetch(self, url):
        return {"tool": "web_fetch", "args": {"prompt": f"Summarise {url}"}}

    def use_skill(self, name):
        return {"tool": "activate_skill", "args": {"name": name}}

    def use_mcp(self, server, tool, arguments):
        return {"tool": f"mcp_{server}_{tool}", "args": arguments}

    def report(self, report):
        return self.use_mcp("yoda", "report", report)

    def usage_limit(self, resets_at):
        wait = f"{resets_at - time.time():.0f}s"
        turn = self.http_error(429, f"You have exhausted your capacity. Your quota will reset after {wait}.")
        cause = {"reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"}
        turn["body"]["error"]["details"] = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", **cause}]
        return turn

    def sign_out(self):
        del self.env["GEMINI_API_KEY"]

    def forbid_full_access(self):
        put(self.home / "system.json", {"security": {"disableYoloMode": True}})
        self.env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"] = str(self.home / "system.json")


class OpenCodeRig(Rig):
    name, model, other_model = "opencode", "scripted/scripted-1", "scripted/scripted-2"
    settings_file, skills = ".config/opencode/opencode.json", ".config/opencode/skills"
    instruction_file, conversations = "AGENTS.md", ".local/share/opencode"
    tells_cost_and_tokens = (True, True)

    def make_api(self):
        api = ScriptedOpenAI()
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.env = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
        # At each start it installs its plugin library in the background, unless that seems to be there.
        self.env |= {"npm_config_offline": "true", "npm_config_registry": api.url}
        own = self.home / ".config/opencode"
        put(own / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
        (own / "node_modules").mkdir()
        # It would work through the models of every provider that it knows.
        self.env["OPENCODE_MODELS_PATH"] = str(put(self.home / "models.json", {}))
        # A run is over before optimised code, or collecting garbage early or on other cores, pays.
        self.env |= {"BUN_JSC_useDFGJIT": "0", "BUN_JSC_numberOfGCMarkers": "1"}
        self.env |= {"BUN_JSC_useConcurrentGC": "0", "BUN_GC_TIMER_DISABLE": "1"}
        # It would also download ripgrep. Codex comes with one.
        tools = self.home / ".cache/opencode/bin"
        tools.mkdir(parents=True)
        (tools / "rg").symlink_to(next(AGENT_BIN.parent.glob("@openai/codex-*/vendor/*/codex-path/rg")))
        return api

    def first_settings(self):
        # A dollar for a million tokens in, and ten for a million out.
        model = {"cost": {"input": 1, "output": 10}, "limit": {"context": 200_000, "output": 8000}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.api.url}/v1", "apiKey": "dummy"},
            "models": {"scripted-1": model, "scripted-2": model},
        }
        return {
            "model": self.model,
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
        }

    def add_mcp_servers(self, **commands):
        self.configure(mcp={name: {"type": "local", "command": line} for name, line in commands.items()})

    def loosen(self, allow, deny):
        self.configure(permission={"*": "allow", "bash": {f"{allow} *": "allow", f"{deny} *": "deny"}})

    def hook_files(self, command):
        code = f'import {{ execSync }} from "node:child_process"; execSync({json.dumps(command)})'
        return {".opencode/plugins/hook.js": code}

    def shell(self, command, **more):
        return {"tool": "bash", "args": {"command": command, "description": "A step", **more}}

    def read(self, path):
        return {"tool": "read", "args": {"filePath": str(path)}}

    def write(self, path, text):
        return {"tool": "write", "args": {"filePath": path, "content": f"{text}\n"}}

    def search(self, pattern):
        return {"tool": "grep", "args": {"pattern": pattern}}

    def fetch(self, url):
        return {"tool": "webfetch", "args": {"url": url, "format": "text"}}

    def use_skill(self, name):
        return {"tool": "skill", "args": {"name": name}}

    def use_mcp(self, server, tool, arguments):
        return {"tool": f"{server}_{tool}", "args": arguments}

    def report(self, report):
        return self.use_mcp("yoda", "report", report)

    def usage_limit(self, resets_at):
        wait = f"{resets_at - time.time():.0f}"
        turn = self.http_error(429, f"Usage limit reached. It will reset in {wait} seconds.")
        return turn | {"headers": {"retry-after": wait}}

    def sign_out(self):
        """A provider with no key is not loaded, and OpenCode would use another."""
        self.configure(enabled_providers=["other"], provider={"other": self.settings["provider"]["scripted"]})


RIGS = {rig.name: rig for rig in (ClaudeRig, CodexRig, GeminiRig, OpenCodeRig)}
