"""`setup --learn`: turn learning on, and read the conversations so far."""

from compound.extract.extract import extract
from compound.hook.candidates import Waiting
from compound.inbox import inbox
from compound.inbox.candidates import Solution
from compound.inbox.store import InboxStore
from compound.project import config
from compound.project.workspace import Workspace
from compound.results import CostlyError, Learned
from compound.search.index import Progress

NOW_ON = (
    "Learning is now on wherever the hook runs, in your other projects too. "
    "To stop it, set hook.extract and hook.drafts to false in your settings."
)
_SHOWN = 10


def turn_on(dry_run: bool) -> list[dict[str, str]]:
    """The change to the user's settings, if one is needed."""
    hook, file = config.load_user()[0].hook, config.user_file()
    if hook.extract and hook.drafts:
        return []
    change = {"path": str(file), "action": "update" if file.exists() else "create"}
    if not dry_run:
        config.change_user({("hook", "extract"): True, ("hook", "drafts"): True})
    return [change]


def read(workspace: Workspace, progress: Progress | None, warnings: list[str]) -> Learned:
    result = extract(workspace, all_logs=True, progress=progress)
    warnings += [warning for warning in result["warnings"] if warning not in warnings]
    waiting = inbox.ranked(InboxStore(workspace).readable(warnings))
    recurring = [one for one in waiting if isinstance(one, Solution) and one.conversations > 1]
    return {
        "workspace": str(workspace.root),
        "logs": result["logs"],
        "candidates": len(waiting),
        "errors": list(map(_costly, recurring[:_SHOWN])),
    }


def _costly(candidate: Solution) -> CostlyError:
    return {
        "id": candidate.id,
        "error": next(iter(candidate.draft.get("symptoms", ())), candidate.draft["title"]),
        "conversations": candidate.conversations,
        "count": candidate.count,
        "fixedIn": candidate.fixedIn,
        "working": candidate.working or None,
        "offered": Waiting(candidate.id, candidate.fixedIn, candidate.working).may_be_offered,
    }
