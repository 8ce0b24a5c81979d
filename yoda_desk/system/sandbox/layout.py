"""Finds what a sandbox is made of on this machine: the system, the toolchains, and the repository."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from yoda_desk.domain.permissions import rule_syntax
from yoda_desk.domain.permissions.calls import Place
from yoda_desk.domain.sandbox.policy import Layout
from yoda_desk.domain.tasks.task import Task
from yoda_desk.system import credential_files
from yoda_desk.system.checkouts import checkout_around, git_folders
from yoda_desk.system.git.command import GUARD_VARIABLE
from yoda_desk.system.paths import HOME_VARIABLE

#: Listed, and not all of /: other disks hold people's files, and /run and /var the sockets of services.
SYSTEM = """/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /sys /snap /nix/store
    /gnu/store /run/current-system /home/linuxbrew /var/lib/dpkg /var/lib/rpm /var/lib/gems
    /var/lib/ca-certificates /var/cache/fontconfig"""
#: In /etc. Few users can read these, and only for them need they be hidden.
_SYSTEM_SECRETS = ("*shadow", "*shadow-", "ssh/ssh_host_*key", "ssl/private")
#: In HOME. Where a tool keeps its sign-in beside its programs, only the programs are named.
_TOOLCHAINS = """.pyenv .virtualenvs .rye .pixi/envs .conda/envs miniconda3 miniforge3 anaconda3 mambaforge
    micromamba .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools
    .local/share/virtualenvs .local/share/pypoetry .local/share/hatch .cache/pypoetry/virtualenvs
    .nvm .volta .fnm .nodenv .bun/bin .deno/bin .local/share/fnm .local/share/pnpm .cache/node/corepack
    .cache/ms-playwright .cache/puppeteer .cache/Cypress
    .rustup .cargo/bin .cargo/registry .cargo/git go/bin go/pkg/mod sdk
    .rbenv .rvm .gem/ruby .local/share/gem/ruby .sdkman/candidates .jdks .m2/repository .nuget/packages
    .ghcup .opam .elan .juliaup .swiftly .linuxbrew .nix-profile
    .asdf .tool-versions .python-version .local/share/mise .config/git/ignore .config/git/attributes
    .gitignore .gitignore_global"""
#: Readable unless they hold a credential.
_SETTINGS = ".gitconfig .config/git/config .cargo/config.toml .config/mise/config.toml .config/uv/uv.toml"
#: In HOME. They stay hidden even where the task's folder is HOME itself.
_HOME_SECRETS = """.ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials
    .password-store .config/gh .config/gcloud .cargo/credentials .cargo/credentials.toml
    .local/share/keyrings"""
#: Variables that name a toolchain or a file which commands need.
_NAMED = """PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX UV_PYTHON_INSTALL_DIR NVM_DIR VOLTA_HOME RUSTUP_HOME GOROOT
    GOMODCACHE JAVA_HOME ANDROID_HOME DOTNET_ROOT ASDF_DATA_DIR MISE_DATA_DIR PLAYWRIGHT_BROWSERS_PATH
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE YODA_INPUT
    CLAUDE_CODE_EXECPATH"""
#: Beside a folder named bin.
_PREFIX = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_OBEYED = (".git", ".gitmodules", ".claude", ".codex", ".gemini", ".opencode", ".mcp.json")


def find_layout(
    task: Task, place: Place, env: Mapping[str, str], readable: Iterable[str], deny: Sequence[str]
) -> tuple[Layout, dict[str, str]]:
    """The layout, and the links on the way to its paths, each with its target. It blocks."""
    home = Path(place.home)
    also = [rule_syntax.resolve(folder, place.cwd, place.home) for folder in task.also_read]
    # A repository could make a folder that is named from the workspace a link to anywhere.
    also = [one for one in also if not rule_syntax.is_within(one, place.root)]
    trees = [place.root, *also]
    tools = [path for path in map(str, _tools(home, env)) if not _holds(path, place.home)]
    named = [*SYSTEM.split(), *tools, *_git_data(place), *readable, *also]
    named += _outside(place, named_paths(task.allow, "Read", place, ()))
    writable = named_paths(task.allow, "Edit", place, ())
    writable = [path for path in writable if os.path.realpath(path) == path or _outside(place, [path])]
    writable += filter(None, [env.get("YODA_TRACE")])
    private: list[str | Path] = [*_system_secrets(), *sign_ins(home, env)]
    private += [*filter(None, [env.get(HOME_VARIABLE)]), *_checkout(place)]
    layout = Layout(
        workspace=os.path.realpath(place.root),
        scratch=os.path.realpath(place.scratch),
        home=os.path.realpath(home),
        readable=_real(named),
        writable=_real(writable),
        private=_real(private),
        protected=_real([*_obeyed(place), *_git_data(place), *named_paths(deny, "Edit", place, trees)]),
        denied=_real(named_paths(deny, "Read", place, trees)),
    )
    return layout, links_to([*named, *writable, place.root, place.scratch, place.home])


def sign_ins(home: Path, env: Mapping[str, str]) -> list[Path]:
    return [*(home / name for name in _HOME_SECRETS.split()), *credential_files.of_agents(env)]


def links_to(paths: Iterable[str]) -> dict[str, str]:
    steps = {step for path in map(Path, paths) if os.path.exists(path) for step in (path, *path.parents)}  # noqa: PTH110
    links = (step for step in steps if step.is_symlink())
    return {str(link.parent.resolve() / link.name): str(link.resolve()) for link in links}


def _real(paths: Iterable[str | Path]) -> tuple[str, ...]:
    # Unlike Path.exists, this takes a folder that we may not enter for missing.
    return tuple(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.exists(path)))  # noqa: PTH110


def _holds(folder: str, path: str) -> bool:
    return rule_syntax.is_within(os.path.realpath(path), os.path.realpath(folder))


def _outside(place: Place, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not rule_syntax.is_within(path, place.root)]


def _system_secrets() -> list[Path]:
    found = (path for pattern in _SYSTEM_SECRETS for path in Path("/etc").glob(pattern))
    return [path for path in found if os.access(path, os.X_OK if path.is_dir() else os.R_OK)]


def _tools(home: Path, env: Mapping[str, str]) -> Iterator[Path]:
    yield from (home / name for name in _TOOLCHAINS.split())
    yield from (path for name in _SETTINGS.split() if not credential_files.read([path := home / name]))
    yield from (Path(env[name]) for name in _NAMED.split() if env.get(name, "").startswith("/"))
    if cargo := env.get("CARGO_HOME"):
        yield from (Path(cargo, name) for name in ("bin", "registry", "git"))
    if trace := env.get("YODA_TRACE") and env.get("BASH_ENV"):
        yield Path(trace)
    if guard := env.get(env.get(GUARD_VARIABLE, "")):
        yield Path(guard).parent
    for folder in map(Path, env.get("PATH", "").split(os.pathsep)):
        if folder.is_absolute() and not folder.resolve().is_relative_to("/usr"):
            yield from (folder, *_beside(folder))
            with suppress(OSError):
                for program in filter(Path.is_symlink, folder.iterdir()):
                    if (target := program.resolve()).is_file() and os.access(target, os.X_OK):
                        yield Path(os.path.normpath(folder / program.readlink()))
                        yield from _beside(target.parent)


def _beside(folder: Path) -> list[Path]:
    """What the programs in a folder need to run."""
    if packages := [one for one in folder.parents if one.name == "node_modules"]:
        return packages[-1:]
    return [folder, *(folder.parent / name for name in _PREFIX)] if folder.name == "bin" else []


def _git_data(place: Place) -> list[str]:
    root = Path(place.root)
    top = checkout_around(root)
    if not top or (top != root and _holds(str(top), place.home)):
        return []
    found = git_folders(top)
    with suppress(OSError):
        objects = found[-1] / "objects"
        found += [
            objects / os.fsdecode(one) for one in (objects / "info/alternates").read_bytes().splitlines()
        ]
    return [os.path.normpath(path) for path in found]


def worktree_data(place: Place) -> Path | None:
    """The folder in which git keeps the index and HEAD of this worktree alone."""
    return next((path for path in map(Path, _git_data(place)) if (path / "commondir").is_file()), None)


def git_settings(place: Place) -> Path | None:
    """The repository's config file."""
    return next((file.resolve() for one in _git_data(place) if (file := Path(one, "config")).is_file()), None)


def _checkout(place: Place) -> list[Path]:
    """The user's own checkout of a worktree's repository, which may lie in a folder of the system."""
    folders = [Path(path).parent for path in _git_data(place) if Path(path).name == ".git"]
    return [one for one in folders if not (_holds(str(one), place.root) or _holds(str(one), place.home))]


def _obeyed(place: Place) -> Iterator[Path]:
    yield from (Path(folder, name) for folder in (place.root, place.cwd) for name in _OBEYED)
    with suppress(OSError):
        listed = os.fsdecode(Path(place.root, ".gitmodules").read_bytes())
        yield from (
            Path(place.root, path, ".git") for path in re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", listed)
        )


def named_paths(rules: Iterable[str], family: str, place: Place, trees: Sequence[str]) -> list[str]:
    """The paths that these rules name. A pattern with a wildcard is looked for in `trees` only."""
    found, patterns = [], []
    for tool, content in (rule_syntax.split(rule_syntax.fill(rule, place)) for rule in rules):
        if rule_syntax.FAMILY.get(tool) == family and content:
            pattern = rule_syntax.absolute_pattern(content, place).removesuffix("/**") or "/"
            if re.search(r"(?<!\\)[*?\[]", pattern):
                patterns.append(pattern)
            else:
                found.append(re.sub(r"\\(.)", r"\1", pattern))
    # The last name alone rules out nearly every file, and is much quicker to try.
    names = {"*" if "\\" in (name := pattern.rpartition("/")[2]) else name for pattern in patterns}
    for walked, folders, files in (
        step for tree in trees if patterns for step in os.walk(rule_syntax.native(tree))
    ):
        parent = rule_syntax.posix(walked)
        for name in [one for one in (*folders, *files) if any(fnmatchcase(one, last) for last in names)]:
            if any(rule_syntax.path_matches(pattern, f"{parent}/{name}") for pattern in patterns):
                found.append(f"{parent}/{name}")
                folders[:] = [one for one in folders if one != name]
    return found
