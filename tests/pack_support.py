"""A repository that publishes lessons, and settings that declare it."""

import json

from hook_support import SYMPTOM, tenant_lesson
from support import Project

ENGINEERING = ".compound-engineering/config.yaml"
MONEY = "Money is kept in whole cents"


def rule(title=MONEY):
    return f"---\ntitle: {title}\napplies_when:\n  - adding a price\n---\n\nStore an integer.\n"


def publisher(folder, **changes):
    """It has the lesson `tenant` under the tag v1."""
    other = Project(folder / "platform").init()
    tenant_lesson(other, **changes)
    return release(other, "v1")


def release(other, tag):
    other.commit()
    other.git("tag", "-f", tag)
    return other


def declare(project, *entries):
    tables = ("".join(f"{key} = {json.dumps(one[key])}\n" for key in one) for one in entries)
    project.write(".compound.toml", "".join(f"[[packs]]\n{table}" for table in tables))


def subscribe(project, other, ref="v1"):
    declare(project, {"source": other.root.as_uri(), "ref": ref})
    return project.ok("sync")


def failed_sync(project):
    result = project.run("sync")
    assert result.status == 1, result
    return json.loads(result.out)


def hits(project, query=SYMPTOM):
    """Each as `PACK/ID`, or as its id alone if it is the project's own."""
    found = project.ok("recall", query)["results"]
    return [f"{hit['project']}/{hit['id']}" if "project" in hit else hit["id"] for hit in found]


def warnings(project):
    return "\n".join(project.ok("recall", MONEY)["warnings"])
