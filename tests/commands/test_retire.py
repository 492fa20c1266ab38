from support import OWN

RECORD = f"{OWN}/redis-pool.md"


def test_retiring_is_a_small_diff_that_can_be_undone(project):
    project.capture()
    project.capture(
        "--allow-duplicate",
        id="newer",
        title="Leases",
        problem="Other words.",
        rootCause="So.",
        resolution="Lease.",
        tags=[],
        whenToUse="Always.",
    )
    project.commit()
    assert project.ok("retire", "redis-pool")["retired"]
    assert project.found("redis pool exhausted") == []
    project.ok("retire", "redis-pool", "--by", "newer")
    assert project.git("diff", "--numstat").split() == ["2", "0", RECORD]
    assert project.found("redis pool exhausted") == ["newer"]
    assert "itself" in project.error("retire", "newer", "--by", "redis-pool")["message"]
    assert project.error("retire", "newer", "--by", "nobody")["error"] == "ENOENT"
    project.ok("retire", "redis-pool", "--undo")
    assert project.git("status", "--porcelain") == ""


def test_plain_markdown_is_restored_exactly(project):
    project.write("docs/solutions/plain.md", "# Plain\r\n")
    project.ok("retire", "plain")
    assert project.inspect("plain")["metadata"]["retired"]
    project.ok("retire", "plain", "--undo")
    assert project.read("docs/solutions/plain.md") == "# Plain\r\n"


def test_history_crosses_renames_and_gives_the_source(project):
    project.capture(source={"host": "dsh"})
    project.commit("Add the lesson")
    project.git("mv", RECORD, f"{OWN}/renamed.md")
    project.commit("改名")
    shown = project.ok("inspect", "renamed", "--history")
    revisions = [(row["subject"], row["path"]) for row in shown["history"]]
    assert revisions == [("改名", f"{OWN}/renamed.md"), ("Add the lesson", RECORD)]
    assert shown["source"] == {"host": "dsh"}


def test_retiring_takes_effect_today_and_warns_of_a_retired_successor(project):
    project.capture()
    project.write(RECORD, project.read(RECORD).replace("tags:", "retired: 2999-01-01\ntags:"))
    project.write("docs/solutions/other.md", "---\nretired: 2020-01-01\n---\n# Other\n")
    assert "not in force" in project.ok("retire", "redis-pool", "--by", "other")["warnings"][0]
    assert project.found("redis pool exhausted") == []
