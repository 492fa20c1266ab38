"""Check each piece of an installation, and say how to mend those that are broken."""

import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, NamedTuple

from compound import flags
from compound.base.errors import CompoundError, as_compound_error, extra_advice
from compound.base.masking import masked
from compound.base.text import counted
from compound.commands import projects
from compound.flags import Flag
from compound.hook import state
from compound.hook.decision import is_off, silenced_by
from compound.hook.judge import Judge
from compound.hook.report import REASONS
from compound.hosts import program, setup
from compound.hosts.setup import dsh
from compound.hosts.setup.plan import Plan
from compound.hosts.table import HOSTS
from compound.project import config, endpoint, git, packs
from compound.project.workspace import Workspace
from compound.records import documents, lessons, lookup, store
from compound.results import DoctorCheck, DoctorResult, Health

_PATIENCE_SECONDS = 60
_JUDGE_SAMPLE = ("ECONNREFUSED 127.0.0.1:6379", "Start Redis before you run the tests.")
_OpenWorkspace = Callable[[], Workspace]


class Diagnosis(NamedTuple):
    status: Health
    detail: str
    mend: str | None = None


@flags.command
@masked
def doctor(
    *,
    given: Annotated[
        str | None, Flag("--workspace DIR", "The project's folder; by default found from here.")
    ] = None,
) -> DoctorResult:
    """Check the installation, and say how to mend what is broken."""
    # The workspace is opened inside the checks, since its settings may be what is broken.
    workspace = partial(Workspace.open, given)
    examiners: dict[str, Callable[[], Iterator[Diagnosis]]] = {
        "command": _command,
        "settings": _settings,
        "records": partial(_records, workspace),
        "packs": partial(_packs, workspace),
        "index": partial(_index, workspace),
        "git": partial(_git, workspace),
        **{host: partial(_host, host, workspace, Path(given or ".").resolve()) for host in HOSTS},
        "hook": partial(_hook, workspace),
        "mcp": _mcp,
        "judge": _judge,
        "semantic": _semantic,
        "projects": _projects,
    }
    checks: list[DoctorCheck] = []
    for name, examine in examiners.items():
        try:
            for status, detail, mend in examine():
                checks.append({"name": name, "status": status, "detail": detail, "mend": mend})
        except (CompoundError, OSError) as error:
            detail = as_compound_error(error).message
            # Its message holds the way out. One broken file stops many checks: say so once.
            if all(check["detail"] != detail for check in checks):
                checks.append({"name": name, "status": "problem", "detail": detail, "mend": None})
    return {"ok": all(check["status"] != "problem" for check in checks), "checks": checks}


def _command() -> Iterator[Diagnosis]:
    path, own = program.on_path(), version("dsh-compound")
    if path is None:
        yield Diagnosis("problem", "`compound` is not on the PATH.", program.path_advice())
        return
    try:
        answer = subprocess.run(
            [path, "--version"], input=b"", capture_output=True, timeout=30
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        answer = b""
    if answer.strip() == own.encode():
        yield Diagnosis("ok", f"{path}, version {own}")
    else:
        detail = f"{path} comes first on the PATH, and is not a working compound {own}."
        yield Diagnosis("problem", detail, "Reinstall it, or take it off the PATH.")


def _settings() -> Iterator[Diagnosis]:
    _, warnings = config.load_user()
    path = Path(config.user_file())
    yield Diagnosis("ok", str(path) if path.exists() else f"The defaults; there is no {path}")
    yield from (Diagnosis("warning", warning) for warning in warnings)


def _records(open_workspace: _OpenWorkspace) -> Iterator[Diagnosis]:
    workspace = open_workspace()
    failures: dict[str, CompoundError] = {}
    read = [(bool(r.warnings), len(lessons.of(r))) for r in store.load_all(workspace, failures)]
    flaws, held = [flaw for flaw, _ in read], counted(sum(count for _, count in read), "lesson")
    files = counted(len(read), "file")
    yield Diagnosis("ok", f"{held} in {files}, in {workspace.root / workspace.records}")
    if flawed := sum(flaws) + len(failures):
        yield Diagnosis(
            "warning", f"{counted(flawed, 'file')} cannot be read in full.", "Run `compound check`."
        )
    warnings = list(workspace.warnings)
    documents.files(workspace, workspace.settings.documents, warnings)
    if titles := lookup.titles(workspace, workspace.settings.documents):
        held = counted(sum(map(len, titles.values())), "lesson")
        yield Diagnosis("ok", f"{held} in {counted(len(titles), 'file')}, under `documents`")
    if unread := documents.unread(workspace):
        warnings.append(documents.unread_advice(unread))
    yield from (Diagnosis("warning", warning) for warning in warnings)


def _packs(open_workspace: _OpenWorkspace) -> Iterator[Diagnosis]:
    if shelf := open_workspace().shelf:
        yield from (Diagnosis("problem", problem.message) for problem in shelf.problems)
        for pack in shelf.packs:
            files = counted(len(list(packs.files(pack, []))), "file")
            yield Diagnosis("ok", f"{pack.name}: {files}, from {pack.source.label}")


def _index(open_workspace: _OpenWorkspace) -> Iterator[Diagnosis]:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
        except sqlite3.Error:
            mend = "Use a Python from python.org or uv."
            yield Diagnosis("problem", "This Python's SQLite has no FTS5.", mend)
            return
    workspace = open_workspace()
    state = workspace.root / ".compound"
    plain = workspace.resolve(state) == ".compound" and not state.is_file()
    if plain and os.access(state if state.exists() else workspace.root, os.W_OK):
        yield Diagnosis("ok", f"SQLite {sqlite3.sqlite_version}, in {state}")
    else:
        detail = f"{state} cannot be written, so each search reads every record."
        yield Diagnosis("warning", detail, "Make it a plain folder that you can write.")


def _git(open_workspace: _OpenWorkspace) -> Iterator[Diagnosis]:
    root = open_workspace().root
    if not git.is_usable(root):
        detail = "Without git, a fix is not anchored by itself and records have no history."
        yield Diagnosis("warning", detail, "Install git, and check that `git status` works here.")
    elif git.is_shallow(root):  # If git refuses the repository, its own advice is the diagnosis.
        detail = "The clone is shallow, so records without pins cannot be compared with the code."
        yield Diagnosis("warning", detail, "Run `git fetch --unshallow`.")
    else:
        yield Diagnosis("ok", "The project is a git repository")


def _host(host: str, open_workspace: _OpenWorkspace, here: Path) -> Iterator[Diagnosis]:
    """A setup is sound if running it again would change nothing, and the host has used it."""
    diagnoses: list[Diagnosis] = []
    project, title = open_workspace(), HOSTS[host].title
    is_below, is_heard = project.root.resolve() in here.parents, _is_heard(project, title)
    serves_subfolders = HOSTS[host].serves_subfolders
    scopes = [None] if setup.is_home(project) else [project, None]
    for workspace in scopes:
        profiles = _profiles(workspace) if host == "dsh" else [None]
        for profile in profiles:
            plan = setup.plan(workspace, host, profile=profile)
            if plan.found:
                flags = "" if workspace else " --user"
                if profile:
                    flags += f" --profile {profile}"
                serves_subfolders = serves_subfolders or not workspace
                command = f"compound setup {host}{flags}"
                diagnoses += _diagnoses(plan, command, is_below)
    if host == "dsh":
        added = dsh.profiles_with_bundle(Plan(None, removing=False))
        diagnoses += [Diagnosis("ok", f"The profile {name} has the bundle") for name in added]
    if not diagnoses:
        yield Diagnosis("off", "Not set up", f"Run `compound setup {host}`.")
        return
    for one in diagnoses:
        if one.status == "ok" and not is_heard:
            detail = f"{one.detail}, but no prompt has come from {title} in this project lately."
            mend = "With a lesson saved, restart it, approve what it asks, and send a prompt."
            yield Diagnosis("warning", detail, mend)
        else:
            yield one
    if not serves_subfolders:
        detail = f"Started in a subfolder, {title} does not read the project's setup."
        mend = f"Run `compound setup {host} --user`."
        yield Diagnosis("problem" if is_below else "off", detail, mend)


def _is_heard(project: Workspace, title: str) -> bool:
    for folder in state.log_folders(project):
        if os.path.isfile(os.path.join(folder, state.FILE)):
            with closing(state.State(folder, "")) as notes:
                sql = "SELECT 1 FROM notes WHERE name = 'host' AND value = ?"
                if notes.sql(sql, json.dumps(title)):
                    return True
    return False


def _profiles(workspace: Workspace | None) -> list[str | None]:
    plan = Plan(workspace, removing=False)
    return [name for name in (None, *dsh.profiles()) if dsh.is_set_up(plan, name)] or [None]


def _diagnoses(plan: Plan, command: str, is_below: bool) -> Iterator[Diagnosis]:
    # A clone lacks the personal files, which only a start in a subfolder needs.
    needless = set() if is_below else set(map(str, plan.personal))
    if paths := [change["path"] for change in plan.changes() if change["path"] not in needless]:
        yield Diagnosis(
            "problem", f"Missing or out of date: {', '.join(paths)}", f"Run `{command}`."
        )
    else:
        yield Diagnosis("ok", f"As `{command}` leaves it")
    yield from (Diagnosis("warning", warning) for warning in plan.warnings)
    if plan.has_server and (lack := program.mcp_lack()):
        yield Diagnosis("problem", lack, extra_advice("mcp"))


def _hook(open_workspace: _OpenWorkspace) -> Iterator[Diagnosis]:
    if setting := silenced_by(config.load_user()[0].hook, open_workspace().settings.hook):
        mend = f"Delete it under [hook] in {config.user_file()} or {config.PROJECT_FILE}."
        if is_off():
            mend = "Unset that environment variable."
        yield Diagnosis("warning", f"No card is given, since {setting}.", mend)
    else:
        yield Diagnosis("ok", "The settings allow cards")


def _mcp() -> Iterator[Diagnosis]:
    if lack := program.mcp_lack():
        yield Diagnosis("off", lack, extra_advice("mcp"))
        return
    try:
        from compound.hosts import mcp_server  # It needs the extra.

        mcp_server.sdk_server(None)
    except ImportError as error:
        yield Diagnosis("problem", f"The SDK does not load: {error}.", extra_advice("mcp"))
    else:
        yield Diagnosis("ok", f"The server loads, with version {version('mcp')} of the SDK")


def served_models(chat: config.ChatSettings) -> list[str]:
    if not chat.url:
        raise CompoundError(
            "INVALID_SETTINGS",
            f"No chat endpoint is set. In {config.user_file()}, under [chat], "
            'write a line such as url = "http://localhost:11434/v1".',
        )
    match endpoint.call(chat, "models", None, timeout=5):
        case {"data": list(models)}:
            return [
                str(model["id"]) for model in models if isinstance(model, dict) and "id" in model
            ]
    raise CompoundError("ENDPOINT_ERROR", f"{chat.url}/models gave no list. Check `chat.url`.")


def _judge() -> Iterator[Diagnosis]:
    settings, _ = config.load_user()
    chat = settings.chat
    if not settings.hook.judge:
        yield Diagnosis("off", "None; every strong match is shown")
        return
    if chat.model not in (served := served_models(chat)):
        # Some servers answer to any name.
        mend = f"Set `chat.model` to one of: {', '.join(served)}."
        yield Diagnosis("warning", f"{chat.url} does not list the model {chat.model!r}.", mend)
        return
    started = time.monotonic()
    judge = Judge(chat, None, started + _PATIENCE_SECONDS)
    objection = judge.objection("failure", *_JUDGE_SAMPLE)
    took_ms = round((time.monotonic() - started) * 1000)
    if objection not in ("", "judge-no", "judge-unsure"):
        detail = " ".join([f"{REASONS[objection]}, so it would drop every card.", *judge.warnings])
        yield Diagnosis("problem", detail, "Choose another `chat.model`, or turn `hook.judge` off.")
    elif took_ms > settings.hook.deadline_ms:
        detail = f"{chat.model} took {took_ms} ms to answer, which is past the hook's deadline."
        yield Diagnosis("warning", detail, "Choose a smaller model, or raise `hook.deadline_ms`.")
    else:
        yield Diagnosis("ok", f"{chat.model} at {chat.url} answered in {took_ms} ms")


def _semantic() -> Iterator[Diagnosis]:
    semantic = config.load_user()[0].semantic
    if not semantic.enabled:
        yield Diagnosis("off", "Search is by words only")
        return
    try:
        from compound.index import embedders

        (vector,) = embedders.load(semantic).embed(["The worker never exits."])
    except ImportError as error:
        yield Diagnosis("problem", f"Its packages do not load: {error}.", extra_advice("semantic"))
    else:
        yield Diagnosis("ok", f"The model gave a vector of {len(vector)} numbers")


def _projects() -> Iterator[Diagnosis]:
    registered = projects.list_projects()["projects"]
    for project in registered:
        if project["exists"]:
            yield Diagnosis("ok", f"{project['name']} is {project['path']}")
        else:
            mend = f"Run `compound projects remove {project['name']}`."
            yield Diagnosis("warning", f"{project['path']} is gone.", mend)
    if not registered:
        yield Diagnosis("off", "No other project is registered")
