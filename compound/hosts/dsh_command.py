"""DSH's `/compound` command."""

from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.base.text import counted, one_line
from compound.hook import report as decisions
from compound.hook.decision import silenced_by
from compound.inbox.inbox import list_candidates
from compound.project import config, endpoint
from compound.project.workspace import Workspace
from compound.read.recall import recall
from compound.records import store
from compound.report import report, todo, use_sentence

_MOST_ROWS = 10
_USAGE = """/compound               the status
/compound search WORDS  find saved lessons
/compound report        what needs attention, and how the lessons were used
/compound inbox         the candidate lessons that wait for review
/compound log           why automatic recall last spoke, or kept silent
/compound off, on       silence the cards in this conversation, or bring them back
/compound model         list the models that can judge a lesson before it is shown
/compound model NAME    make that one the judge
/compound model off     use no judge"""


@masked
def answer(cwd: str, typed: str, is_off: bool = False) -> dict[str, str]:
    """A reply for the person; the model does not see it."""
    try:
        match typed.strip().split(maxsplit=1):
            case [] | ["status"]:
                text = _status(Workspace.open(None, cwd), is_off)
            case ["search", words]:
                text = _search(Workspace.open(None, cwd), words)
            case ["report"]:
                text = _report(Workspace.open(None, cwd))
            case ["inbox"]:
                text = _inbox(Workspace.open(None, cwd))
            case ["log"]:
                text = _log(Workspace.open(None, cwd))
            case ["model" | "models"]:
                text = _models()
            case ["model", name]:
                text = _switch(name)
            case _:
                text = _USAGE
    except (CompoundError, OSError) as error:
        return {"kind": "error", "text": as_compound_error(error).message}
    return {"kind": "success", "text": text}


def _status(workspace: Workspace, is_off: bool) -> str:
    settings, warnings = config.load_user()
    silencer = "/compound off" if is_off else silenced_by(settings.hook, workspace.settings.hook)
    others = ", ".join(settings.projects) if settings.hook.all_projects else ""
    lines = [
        f"Records: {len(store.paths(workspace))} in {workspace.root / workspace.records}",
        f"Automatic recall: silent, since {silencer}" if silencer else "Automatic recall: on",
        f"Judge: {settings.chat.model if settings.hook.judge else 'none'}",
        f"Other projects searched: {others or 'none'}",
        f"Settings: {config.user_file()}",
    ]
    return "\n".join([*lines, *warnings, *workspace.warnings, "", _USAGE])


def _search(workspace: Workspace, words: str) -> str:
    result = recall(
        words, workspace=workspace, all_projects=config.load_user()[0].hook.all_projects
    )
    lines = [
        f"{rank}. {hit['title']} ({hit['match']} match, {hit['freshness']})\n   {hit['path']}"
        + (f" in {hit['project']}" if "project" in hit else "")
        for rank, hit in enumerate(result["results"], 1)
    ]
    return "\n".join([*(lines or ["Nothing relevant was found."]), *result["warnings"]])


def _report(workspace: Workspace) -> str:
    result = report(workspace=workspace, limit=_MOST_ROWS)
    lines = [f"{counted(result['lessons'], 'lesson')} in force. {use_sentence(result)}"]
    lines += [f"{todo.HEADINGS[reason]}: {count}" for reason, count in result["counts"].items()]
    lines += [
        one_line(f"- {item['title']}: {item['message']}")
        for item in result["todo"]
        if item["reason"] != "no-cues"
    ]
    lines.append(todo.REFRESH if result["counts"] else "Nothing to do.")
    return "\n".join([*lines, result["use"]["note"], *result["warnings"]])


def _inbox(workspace: Workspace) -> str:
    result = list_candidates(workspace=workspace)
    waiting = result["candidates"]
    lines = [
        f"- {one_line(one['title'])} ({counted(one['conversations'], 'conversation')}; {one['id']})"
        for one in waiting[:_MOST_ROWS]
    ]
    if waiting:
        lines.append(f"{len(waiting)} in all. Ask your agent to work through the inbox.")
    else:
        lines.append("The inbox is empty. `compound extract --all`, in a terminal, fills it.")
    return "\n".join([*lines, *result["warnings"]])


def _log(workspace: Workspace) -> str:
    lines = []
    for decision in decisions.report(workspace=workspace, limit=_MOST_ROWS)["decisions"]:
        reason = decision["reason"]
        lines.append(f"- {decisions.REASONS.get(reason, reason)}: {one_line(decision['text'], 80)}")
        lines += [f"  {one['id']} ({one['reason']})" for one in decision["records"]]
    return "\n".join(lines) or "Automatic recall has decided nothing here yet."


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


def _models() -> str:
    settings, _ = config.load_user()
    judge = settings.chat.model if settings.hook.judge else None
    names = [
        f"{name} (the judge)" if name == judge else name for name in served_models(settings.chat)
    ]
    return "\n".join(names) or f"{settings.chat.url} serves no model."


def _switch(name: str) -> str:
    if name == "off":
        config.change_user({("hook", "judge"): False})
        return "There is no judge now: every strong match is shown."
    chat = config.load_user()[0].chat
    if name not in (served := served_models(chat)):
        raise CompoundError("INVALID_INPUT", f"{chat.url} serves {', '.join(served)}, not {name}.")
    config.change_user({("chat", "model"): name, ("hook", "judge"): True})
    return f"The judge is now {name}."
