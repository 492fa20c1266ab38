"""A symptom is found by its wording, and told from the same error about another thing."""

import json

import pytest

from compound.records import symptoms
from compound.records.record import Record


def shows(symptom, output, title="Work stops", fix="Do it the other way."):
    front = f"schema: 2\ntitle: {json.dumps(title)}\nsymptoms: {json.dumps([symptom])}"
    record = Record("a", "a.md", f"---\n{front}\n---\n\n## Resolution\n\n{fix}\n".encode())
    return symptoms.shown(record, f"starting\n{output}\ndone") is not None


@pytest.mark.parametrize(
    ("symptom", "output"),
    [
        ("lock … is held by …, giving up", "a.go:9:2: lock `x y z w v` is held by me, giving up"),
        ("(eval):1: no matches found: a/*.md", "(eval):3: no matches found: docs/b*"),
        ("Value of `w.Write` is not checked (errcheck)", "Value is not checked (errcheck)"),
        ("lock ... is held by", "lock on the five big old tables is held by 7"),
        ("Result is never awaited (floaty)", "a.ts:1: Result of `a.b` is never awaited (floaty)"),
        (
            "TimeoutExpired: worker still running after 30 s",
            "subprocess.TimeoutExpired: worker still running after 4.5 s",
        ),
        ("cannot open /home/ann/app/state.lock", "cannot open C:\\Users\\bo\\app\\state.lock"),
        (
            "2026-03-02 10:00:01 queue stalled at 17 jobs",
            "2027-01-01 09:12:44 queue stalled at 9 jobs",
        ),
        (
            "src/a.py:12: label 'x1' shadows builtin (shade)",
            "b/c.py:3: label 'y' shadows builtin (shade)",
        ),
        ("KeyError: 'tenant_id'", '\x1b[31mKeyError\x1b[0m: "tenant_id"'),
        ("数据库连接池已耗尽，等待 30 秒", "错误：数据库连接池已耗尽，等待 5 秒后放弃"),
        (
            "a.ts(3,7): error TS6133: 'foo' is never read",
            "b.ts(1,1): error TS6133: 'x' is never read",
        ),
        ("a.go:12:2: declared and not used: foo", "./b.go:1:9: declared and not used: bar"),
        ("/bin/bash: line 1: python: command not found", "bash: python: command not found"),
        ('npm ERR! Missing script: "lint"', 'npm error Missing script: "lint"'),
        ("Test timed out in 5000ms.", "Error: Test timed out in 10000ms."),
        ("ECONNRESET", "Error: read ECONNRESET"),
        ("E   assert 41 == 57", "assert 41 == 57"),
    ],
)
def test_what_varies_does_not_hide_it(symptom, output):
    assert shows(symptom, output)


@pytest.mark.parametrize(
    ("symptom", "output"),
    [
        (
            "ModuleNotFoundError: No module named 'yaml'",
            "ModuleNotFoundError: No module named 'toml'",
        ),
        ("No module named 'yaml'", "No module named 'ruamel.yaml'"),
        ("No module named 'yaml'", "No module named 'toml' in yaml"),
        ("unknown flag: --stat", "unknown flag: --status"),
        ("unknown flag: --stat", "unknown flag: --x, try --stat"),
        ("zsh: command not found: rg", "zsh: command not found: jq"),
        ("no such file or directory: bin/ship.sh", "no such file or directory: bin/sail.sh"),
        ('relation "users" does not exist', 'relation "orders" does not exist'),
        (
            "Cannot read properties of undefined (reading 'map')",
            "Cannot read properties of undefined (reading 'id')",
        ),
        ("'NoneType' object has no attribute 'close'", "'NoneType' object has no attribute 'open'"),
        ("connect ECONNREFUSED 127.0.0.1:5432", "connect ECONNREFUSED 127.0.0.1:6379"),
        ("error TS2322: Type mismatch", "error TS2345: Type mismatch"),
        ("assert 41 == 57", "assert 41 == 58"),
        ("pool exhausted badly", "badly exhausted pool"),
        ("pool exhausted badly", "pool\nexhausted badly"),
        ("the cache is corrupt", "the cache is not corrupt"),
        ("Cannot find module '@a/ui'", "Cannot find module '@b/ui'"),
        ("AssertionError: expected 3 to be 4", "AssertionError: expected 5 to be 6"),
        ("Command failed with exit code 1", "Command failed with exit code 1"),
        ("Error", "Error"),
        ("tests failed", "tests failed"),
        ("exit code 1", "exit code 1"),
        ("…", "anything"),
    ],
)
def test_another_thing_or_a_commonplace_is_no_match(symptom, output):
    assert not shows(symptom, output)


def test_a_name_is_held_if_the_lesson_speaks_of_it():
    symptom = 'duplicate key violates unique constraint "users_email_key"'
    other = symptom.replace("users_email", "orders_ref")
    assert shows(symptom, other, fix="Use an upsert.")
    assert not shows(symptom, other, fix="Lower the email's case first.")
    assert shows(symptom, symptom, fix="Lower the email's case first.")


def test_the_folder_that_the_lesson_names_is_the_subject():
    symptom = "Cannot find module 'a' from 'out/old/one.js'"
    assert shows(symptom, "Cannot find module 'b' from '/x/out/old/two.js'", "out/old is stale")
    assert not shows(symptom, "Cannot find module 'b' from 'src/two.js'", "out/old is stale")


def test_a_symptom_of_many_gaps_ends():
    assert not shows("aa … " * 100 + "zebra crossing", "crossing zebra " + "aa " * 30_000)
