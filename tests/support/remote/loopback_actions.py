"""GitHub Actions on loopback: one workflow's REST endpoints, and a runner that takes the workflow's steps."""

import io
import json
import re
import shlex
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import yaml

from tests.support.desk import report
from tests.support.machine import git, make_clone, scrubbed_env
from tests.support.remote.loopback_github import TOKEN, LoopbackGitHub, Reply, error
from yoda_desk.client import cloud

SOURCE = "git+https://github.com/acme/yoda-desk@0123abc"
_REPOSITORY_ID = 1296269


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, json.dumps(data) if isinstance(data, dict) else data)
    return content.getvalue()


def result(link, *findings, **more):
    """The data of a good run's result.json. `more` changes its attempt."""
    attempt = {
        "outcome": "findings" if findings else "silent",
        "reason": "reported" if findings else "clear",
        "summary": "Checked.",
        "started_at": 1,
        "finished_at": 2,
        "agent_started": True,
        "evidence": {"checks": [{"label": "The script succeeded", "ok": True}], "report": report(*findings)},
    }
    return {
        "format": 1,
        "digest": link.job.digest,
        "attempts": [attempt | more],
        "memory": {},
        "blank": False,
    }


class LoopbackActions(LoopbackGitHub):
    """`now` gives GitHub's time. The user's checkout is `clone`."""

    def __init__(self, folder, now):
        super().__init__()
        self.RequestHandlerClass = type(
            "Handler", (self.RequestHandlerClass,), {"do_PUT": lambda s: s.do_GET()}
        )
        self.folder, self.now = folder, now
        self.clone, self.origin, self.colleague = make_clone(
            folder, {"sub/a.txt": "a\n", "README.md": "Hi\n"}
        )
        self.private, self.state, self.may_write = True, "active", True
        self.runs, self.jobs, self.artifacts, self.secrets = [], {}, [], {}
        self.attempts = {}
        self.route(
            "GET", "", lambda _: {"id": _REPOSITORY_ID, "default_branch": "main", "private": self.private}
        )
        self.route("GET", r"actions/workflows/[\w-]+\.yml", self._workflow)
        self.route("PUT", r"actions/workflows/[\w-]+\.yml/(enable|disable)", self._switch)
        self.route("GET", r"actions/workflows/[\w-]+\.yml/runs", self._runs)
        self.route("GET", r"actions/runs/(\d+)/artifacts", self._artifacts)
        self.route(
            "GET", r"actions/runs/(\d+)/jobs", lambda ask, run: self.paged(ask, self.jobs[run], "jobs")
        )
        self.route("GET", r"actions/runs/(\d+/attempts/\d+)", lambda _, which: self.attempts[which])
        self.route("GET", r"actions/artifacts/(\d+)/zip", self._zip)

    def _workflow(self, request):
        return {"id": 161335, "state": self.state} if self.state else error(404, "Not Found")

    def _switch(self, request, how):
        if not self.may_write:
            return error(403, "Resource not accessible by personal access token")
        self.state = "active" if how == "enable" else "disabled_manually"
        return Reply(b"", 204)

    def _runs(self, request):
        return (
            self.paged(request, self.runs[::-1], "workflow_runs") if self.state else error(404, "Not Found")
        )

    def _artifacts(self, request, run_id):
        own = [about for about, _ in self.artifacts if about["workflow_run"]["id"] == int(run_id)]
        return self.paged(request, [one for one in own if request.query["name"] == one["name"]], "artifacts")

    def _zip(self, request, artifact_id):
        about, content = self.artifacts[int(artifact_id)]
        return error(410, "Artifact has expired") if about["expired"] else self.download(content)

    def _stamp(self, ago=0):
        return datetime.fromtimestamp(self.now() - ago, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def begin(self, ago=0, **fields):
        run = {
            "id": 30433642 + len(self.runs),
            "run_attempt": 1,
            "event": "schedule",
            "status": "in_progress",
            "conclusion": None,
            "head_branch": "main",
            "head_repository": {"id": _REPOSITORY_ID},
            "created_at": self._stamp(ago),
            "updated_at": self._stamp(ago),
        }
        self.runs.append(run | fields)
        return self.runs[-1]

    def end(self, run, upload=None, conclusion="success", failed_step=None, name=None, **about):
        """`upload` is the data of result.json, or a whole zip file."""
        if upload is not None:
            content = upload if isinstance(upload, bytes) else zipped({"result.json": upload})
            name = name or f"yoda-desk-result-{run['run_attempt']}"
            known = {"id": len(self.artifacts), "name": name, "size_in_bytes": len(content), "expired": False}
            self.artifacts.append((known | {"workflow_run": {"id": run["id"]}} | about, content))
        steps = [{"name": failed_step, "conclusion": "failure"}] if failed_step else []
        self.jobs[str(run["id"])] = [{"steps": steps}] if upload or steps else []
        run.update(status="completed", conclusion=conclusion, updated_at=self._stamp())
        return run

    def rerun(self, run, all_jobs):
        """Re-running all jobs deletes the run's artifacts."""
        self.attempts[f"{run['id']}/attempts/{run['run_attempt']}"] = dict(run)
        run.update(run_attempt=run["run_attempt"] + 1, status="in_progress", conclusion=None)
        for about, _ in self.artifacts:
            if all_jobs and about["workflow_run"]["id"] == run["id"]:
                about["name"] = None
        return run

    def ran(self, upload, ago=0, **fields):
        return self.end(self.begin(ago, **fields), upload)

    def push(self):
        git(self.clone, "add", ".github")
        git(self.clone, "commit", "-qm", "Run a task on GitHub")
        git(self.clone, "push", "-q", "origin", "main")

    def take_steps(self, link, event="schedule", profile=""):
        """Run the pushed workflow on a new machine, and return its log.

        Installing needs a package index, so this very installation and the tests' agent CLIs stand in
        for what the "Install" steps would bring.
        """
        run = self.begin(event=event)
        machine = self.folder / f"runner-{run['id']}"
        workspace, temporary = machine / "app", machine / "temp"
        temporary.mkdir(parents=True)
        env = scrubbed_env(machine / "home") | self.env
        env |= {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REF_NAME": "main",
            "GITHUB_REPOSITORY": self.repository,
            "GITHUB_WORKFLOW_REF": f"{self.repository}/{link.files[0]}@refs/heads/main",
            "GITHUB_WORKSPACE": str(workspace),
            "RUNNER_TEMP": str(temporary),
        }
        (machine / "home" / ".profile").write_text(profile)
        values = {"github.token": TOKEN, "github.run_attempt": "1", "runner.temp": str(temporary)}

        def evaluated(text):
            def value(found):
                name = found[1].strip()
                return self.secrets.get(name[8:], "") if name.startswith("secrets.") else values[name]

            return re.sub(r"\$\{\{(.*?)\}\}", value, text)

        log, failed, upload, name = "", None, None, None
        for step in yaml.safe_load(git(self.origin, "show", f"main:{link.files[0]}"))["jobs"]["run"]["steps"]:
            action = step.get("uses", "").partition("@")[0]
            if failed and step.get("if") != "always()":
                continue
            if action == "actions/checkout":
                git(machine, "clone", "-q", str(self.origin), str(workspace))
                git(workspace, "remote", "set-url", "origin", str(machine / "no-token-is-kept"))
            elif action == "actions/upload-artifact":
                files = {
                    path.name: path.read_bytes() for path in Path(evaluated(step["with"]["path"])).glob("*")
                }
                upload, name = zipped(files) if files else None, evaluated(step["with"]["name"])
            elif step.get("name", "").startswith("Install"):
                _program(temporary / "yoda-desk/bin/yoda-desk", [sys.executable, "-P", "-m", "yoda_desk"])
            elif "run" in step:
                own = {key: evaluated(value) for key, value in step.get("env", {}).items()}
                command = ["bash", "-e", "-c", evaluated(step["run"])]
                done = subprocess.run(command, cwd=workspace, env=env | own, capture_output=True, text=True)
                log += done.stdout + done.stderr
                failed = step["name"] if done.returncode else None
        self.end(run, upload, "failure" if failed else "success", failed, name)
        assert "Traceback" not in log, log
        return log


def _program(path, command):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    path.chmod(0o755)


def exported(desk, github, instructions="true", source=SOURCE, **keys):
    """A task in the user's clone, and its link."""
    keys = {"workdir": str(github.clone), "schedule": "hourly", "jitter": "0s", "env": github.env, **keys}
    task = desk.add(instructions, **keys)
    return task, cloud.export(desk, task.id, source, github.repository, accept_env=True)
