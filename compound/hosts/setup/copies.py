"""Folders copied out of the package: the skills, and DSH's bundle.

Beside the copies, a receipt says what was written and for whom. It tells an older release's file,
which may be replaced, from one that a person edited, which may not.
"""

import hashlib
import json
from pathlib import Path

from compound.hosts.setup.plan import Plan, unreadable

RECEIPT = ".compound-setup.json"
PACKAGE = Path(__file__).parents[2]
Files = dict[str, bytes]


def files_in(folder: Path) -> Files:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def skills_folder() -> Path:
    packaged = PACKAGE / "skills"
    return packaged if packaged.is_dir() else PACKAGE.parent / "skills"  # As in a checkout.


def plan_skills(plan: Plan, host: str, in_project: str, for_user: Path) -> None:
    plan.was_set_up = False
    for skill in sorted(skills_folder().glob("*/SKILL.md")):
        name, files = skill.parent.name, files_in(skill.parent)
        for file in (*files, RECEIPT):  # Refused if a link leads out of the project.
            plan.place(f"{in_project}/{name}/{file}", for_user)
        # Hosts share a folder when, say, .claude/skills is a link to .agents/skills.
        folder = plan.place(f"{in_project}/{name}", for_user / name)
        hosts = users(plan, folder)
        if host in hosts:
            plan.found = plan.was_set_up = True
        others = [other for other in hosts if other != host]
        staying = [other for other in others if other not in plan.hosts]
        if plan.removing and staying and host in hosts:
            plan.warnings.append(f"Kept {folder}, which the setup of {', '.join(staying)} needs.")
        plan_copy(plan, folder, files, others if plan.removing else [*others, host])


def users(plan: Plan, folder: Path) -> list[str]:
    return _receipt(plan, folder)[0]


def plan_copy(plan: Plan, folder: Path, files: Files, users: list[str]) -> None:
    """Bring the copy up to date for `users`, or remove it if there are none."""
    earlier_users, digests = _receipt(plan, folder)
    if not (plan.removing and users):
        for name, data in files.items():
            present = plan.read(folder / name)
            if present is not None and _digest(present) not in (_digest(data), digests.get(name)):
                plan.keep_edited(str(folder / name))
                continue
            if present is not None and name not in digests:
                continue  # The same text, but a person put it there.
            digests[name] = _digest(data)
            if not users or present is None or _digest(present) != digests[name]:
                plan.write(folder / name, data if users else None)
    if users or earlier_users:
        receipt = json.dumps({"for": sorted(users), "sha256": digests}, indent=2) + "\n"
        plan.write_text(folder / RECEIPT, receipt, emptied=not users)


def _receipt(plan: Plan, folder: Path) -> tuple[list[str], dict[str, str]]:
    try:
        receipt = json.loads(plan.read_text(folder / RECEIPT) or '{"for": [], "sha256": {}}')
        return [str(user) for user in receipt["for"]], dict(receipt["sha256"])
    except (ValueError, TypeError, KeyError, RecursionError):
        raise unreadable(folder / RECEIPT) from None


def _digest(data: bytes) -> str:
    # Git on Windows checks a committed skill out with CRLF.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
