"""`compound` with no arguments."""

import json
import re

from support import Project


def next_step(project):
    result = project.run()
    assert result.status == 0, result
    return re.search("Next: (.*)", result.out)[1]


def test_records_lead_to_the_report_and_then_to_setup(project):
    project.write("docs/solutions/pool.md", "# Pool runs dry\n\nRelease each connection.\n")
    project.commit()
    assert "1 file in docs/solutions" in project.run().out
    assert next_step(project) == "compound report"
    assert project.git("status", "--porcelain", "--ignored") == ""
    project.ok("report")
    assert next_step(project) == "compound setup --all"
    project.ok("setup", "codex")
    assert re.search("Set up for +Codex", project.run().out)
    assert next_step(project) == "compound report"


def test_a_lessons_file_leads_to_setup(project):
    project.write("TROUBLESHOOTING.md", "# Pool runs dry\n\nRelease each connection.\n")
    assert re.search("Not yet read +TROUBLESHOOTING.md", project.run().out)
    assert next_step(project) == "compound setup --all"


def test_the_lessons_in_a_file_are_counted_and_named(project):
    many = "## Pool runs dry\n\nRelease each connection.\n\n## Logs are loud\n\nUse INFO.\n"
    project.write("tasks/lessons.md", f"# Lessons\n\n{many}")
    shown = project.run().out
    assert "tasks/lessons.md: 2 lessons" in shown and "- Logs are loud" in shown
    assert "docs/solutions" not in shown
    assert "2 lessons in tasks/lessons.md" in project.ok("setup", "codex")["nextSteps"][-1]
    assert re.search("Lessons +2 lessons in tasks/lessons.md", project.run().out)
    assert "searched, but not compared" in project.ok("report")["warnings"][0]


def test_conversations_lead_to_learning_from_them(project, home):
    for name, folder in {"a": project.root, "b": project.root, "c": home}.items():
        entry = {"type": "user", "uuid": name, "sessionId": name, "cwd": str(folder)}
        entry |= {"version": "2.1.240", "message": {"content": "Hello"}}
        Project(home).write(f".claude/projects/p/{name}.jsonl", json.dumps(entry) + "\n")
    assert "2 in Claude Code" in project.run().out
    assert next_step(project) == "compound setup claude --learn"


def test_outside_a_project(tmp_path):
    assert next_step(Project(tmp_path / "empty")) == "cd PROJECT"


def test_a_project_with_no_lessons_is_told_what_it_can_learn_from(project, home):
    for text, subject in (("a = 1", "Start"), ("a = 2", "Fix the count")):
        project.write("a.py", text)
        project.commit(subject)
    project.write(".mulch/expertise/api.jsonl", "")
    Project(home).write(".mnemon/data/default/mnemon.db", b"")
    shown = project.run().out
    assert re.search("History +1 fix commit\\s+Other stores +.mulch and ~/.mnemon", shown)
    assert next_step(project) == "compound setup --all"
    step = project.ok("setup", "codex")["nextSteps"][-1]
    assert "1 fix commit, .mulch" in step and next_step(project) in step
    assert "first lessons" in step
    project.capture()
    assert "fix commit" not in project.run().out + str(project.ok("setup", "claude"))
