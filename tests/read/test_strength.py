"""`strong` must mean the same with one record as with many."""

import subprocess
import sys
from typing import NamedTuple

import pytest


class Case(NamedTuple):
    title: str
    symptom: str
    log: str  # Another run's output, so numbers and folders differ.
    lookalike: str  # The same kind of failure with another cause.


CASES = {
    "worker-exit": Case(
        "Worker never exits on Windows",
        "TimeoutExpired: worker still running after 30 s",
        """Traceback (most recent call last):
  File "C:\\Users\\ann\\app\\run.py", line 12, in <module>
    main()
  File "C:\\Users\\ann\\app\\run.py", line 9, in main
    stop(child)
subprocess.TimeoutExpired: worker still running after 45 s""",
        "subprocess.CalledProcessError: Command 'make' returned non-zero exit status 2.",
    ),
    "tenant-key": Case(
        "Background jobs lose the tenant",
        "KeyError: 'tenant_id'",
        """[2026-03-02 10:11:12,345: ERROR/ForkPoolWorker-1] Task billing.send raised unexpected
Traceback (most recent call last):
  File "/srv/app/billing/tasks.py", line 31, in send
    owner = context["tenant_id"]
KeyError: 'tenant_id'""",
        "KeyError: 'user_id'",
    ),
    "missing-yaml": Case(
        "The slim image lacks PyYAML",
        "ModuleNotFoundError: No module named 'yaml'",
        """Traceback (most recent call last):
  File "/app/settings.py", line 3, in <module>
    import yaml
ModuleNotFoundError: No module named 'yaml'""",
        "ModuleNotFoundError: No module named 'numpy'",
    ),
    "undefined-rows": Case(
        "Empty report crashes the dashboard",
        "TypeError: Cannot read properties of undefined (reading 'rows')",
        """ \x1b[31mFAIL\x1b[39m  src/report.test.ts > renders
\x1b[31mTypeError\x1b[39m: Cannot read properties of undefined (reading 'rows')
 ❯ render src/report.ts:18:22
 Test Files  1 failed | 12 passed (13)""",
        "TypeError: Cannot read properties of undefined (reading 'length')",
    ),
    "socket-reset": Case(
        "Keep-alive outlives the load balancer",
        "ECONNRESET",
        "> node sync.js\nError: read ECONNRESET\n    at TCP.onStreamRead (node:internal:217:20)",
        "Error: connect ECONNREFUSED 127.0.0.1:5432",
    ),
    "locked-database": Case(
        "Parallel tests share one SQLite file",
        "sqlite3.OperationalError: database is locked",
        "collected 9 items\n\n>   db.commit()\nE   sqlite3.OperationalError: database is locked",
        "sqlite3.OperationalError: no such column: invoices.total",
    ),
    "nil-map": Case(
        "Zero-value registry panics on first use",
        "panic: assignment to entry in nil map",
        """--- FAIL: TestRegister (0.00s)
panic: assignment to entry in nil map [recovered]
goroutine 7 [running]:
testing.tRunner.func1.2({0x5211a0, 0x58d2d0})
FAIL\texample.com/app/registry\t0.004s""",
        "panic: runtime error: index out of range [3] with length 3",
    ),
    "gateway-timeout": Case(
        "上传大文件时网关返回超时",
        "上游服务在规定时间内未响应",
        "10:11:12 开始上传 report.zip\n10:12:12 错误：上游服务在规定时间内未响应\n10:12:12 已放弃",
        "错误：用户名或密码不正确",
    ),
}
ROUTINES = {
    "pytest": "tests/test_{a}.py::test_{b}_error_{n} PASSED [ 12%]",
    "jest": "  ✓ {a} handles a failed {b} ({n} ms)",
    "go": "=== RUN   Test{a}{n}\n--- PASS: Test{b}{n} (0.00s)",
    "cargo": "test {a}::{b}_{n} ... ok",
    "tap": "ok {n} - {a} {b}",
    "server": "2026-03-02T10:11:12Z INFO GET /{a}/{b} 200 in {n}ms",
    "counter": "check number {n} passed",
    "build": "   Compiling {a}-{b} v0.{n}.1",
}
NOUNS = ["worker", "tenant", "report", "registry", "database", "image", "gateway"]
NOUNS += [first + second for first in ("pay", "mail", "cart") for second in NOUNS]


def keep(project, name):
    case = CASES[name]
    project.capture(
        "--allow-duplicate",
        id=name,
        title=case.title,
        symptoms=[case.symptom],
        tags=[],
        problem="The run failed with an error in the tests.",
        rootCause="A default was wrong.",
        resolution="Set the value in the file, and run it again.",
        whenToUse="When the same error shows up.",
    )


def strong(project, query):
    hits = project.ok("recall", "--query", "-", stdin=query)["results"]
    return [hit["id"] for hit in hits if hit["match"] == "strong"]


def buried(log, routine):
    lines = [
        routine.format(a=NOUNS[n % len(NOUNS)], b=NOUNS[n // len(NOUNS) % len(NOUNS)], n=n)
        for n in range(2000)
    ]
    return "\n".join([*lines[:1200], log, *lines[1200:]])


@pytest.fixture
def team(project):
    for name in CASES:
        keep(project, name)
    return project


@pytest.mark.parametrize("name", CASES)
def test_a_first_record_is_strong_for_its_own_words_only(project, name):
    keep(project, name)
    case = CASES[name]
    for query in (case.symptom, case.log, case.title, f"Could you look into this: {case.title}?"):
        assert strong(project, query) == [name], query
    others = [text for other in CASES.values() if other is not case for text in other]
    for query in (case.lookalike, f"{case.lookalike}\n1 failed\n[exit code: 1]", *others):
        assert strong(project, query) == [], query


def test_each_of_several_records_is_strong_for_its_own_error(team):
    for name, case in CASES.items():
        assert strong(team, case.log) == [name]
        assert strong(team, case.lookalike) == []


@pytest.mark.parametrize("routine", ROUTINES.values(), ids=ROUTINES)
def test_a_buried_failure_ranks_as_it_does_alone(team, routine):
    for case in CASES.values():
        alone, among = (
            [(hit["id"], hit["score"], hit["match"]) for hit in result["results"]]
            for log in (
                f"{case.log}\n[exit code: 1]",
                buried(f"{case.log}\n[exit code: 1]", routine),
            )
            for result in [team.ok("recall", "--query", "-", stdin=log)]
        )
        assert alone and among == alone
    assert strong(team, buried("", routine)) == []


def test_real_pytest_output_with_many_failures(team, tmp_path):
    others = "".join(
        f"def test_{n}():\n    assert len({n!r}) == 0\n" for n in ("cart", "mail", *"abcdefgh")
    )
    own = "def test_job():\n    context = {}\n    assert context['tenant_id']\n"

    def output(source):
        (tmp_path / "test_app.py").write_text(source)
        command = [sys.executable, "-m", "pytest", "-v", "--color=yes", "test_app.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).stdout

    assert strong(team, output(others + own)) == ["tenant-key"]
    assert strong(team, output(others)) == []


def test_two_failures_in_one_log_are_both_strong(team):
    log = f"{CASES['nil-map'].log}\n{CASES['missing-yaml'].log}"
    assert sorted(strong(team, log)) == ["missing-yaml", "nil-map"]


def test_a_symptom_that_any_failure_shows_is_not_enough(project):
    project.capture(symptoms=["AssertionError", "Test failed", "exit code 1"])
    assert strong(project, "E  AssertionError\nTest failed\n[exit code: 1]") == []


def test_an_error_quoted_only_in_the_prose_is_strong(project):
    project.capture(problem="Each morning: `redis.ConnectionError: Too many connections`.")
    assert strong(project, "redis.ConnectionError: Too many connections") == ["redis-pool"]


def test_copies_of_a_lesson_are_not_each_others_rivals(project):
    project.capture()
    text = project.read("docs/solutions/dsh-compound/redis-pool.md")
    for copy in range(40):
        project.write(f"docs/solutions/copy-{copy}/redis-pool.md", text)
        project.write(f"docs/solutions/other-{copy}.md", f"# Other {copy}\n\nLesson {copy}.")
    assert len(strong(project, "redis pool times out each morning waiting for a connection")) == 5


@pytest.mark.parametrize(
    "query",
    [
        "make the logo on the login page bigger",
        "quokka",
        "what is the",
        "推荐一家好吃的火锅店",
        "*",
    ],
)
def test_an_unrelated_query_gets_no_hits(team, query):
    assert team.found(query) == []


def test_first_records_stay_strong_among_a_thousand(team, corpora):
    for source in corpora.rglob("*.md"):
        team.write(f"docs/solutions/{source.relative_to(corpora)}", source.read_bytes())
    for name, case in CASES.items():
        assert strong(team, case.log)[:1] == [name]
        assert strong(team, case.title)[:1] == [name]
        assert name not in strong(team, case.lookalike)


@pytest.mark.parametrize(
    "routine", ["Error: Process completed with exit code 1.", "fix the bug", "commit and push"]
)
def test_what_every_project_says_daily_is_never_strong(project, routine):
    project.capture(symptoms=[routine])
    assert project.found(routine) == ["redis-pool"] and strong(project, routine) == []


@pytest.mark.parametrize(
    ("query", "is_strong"),
    [
        ("AssertionError: -1 != 5", True),
        ("checking\nE   AssertionError: -1 != 5\n1 failed", True),
        ("AssertionError: -1 != 50", False),
        ("AssertionError: the cart holds 5 items, and 1 was paid for", False),
    ],
)
def test_an_assertion_is_known_by_its_values(project, query, is_strong):
    project.capture(symptoms=["AssertionError: -1 != 5"])
    hits = project.ok("recall", "--query", query)["results"]
    assert any(hit["match"] == "strong" for hit in hits) == is_strong


@pytest.mark.skipif(sys.platform == "win32", reason="there it is read in the code page")
def test_a_query_in_gbk_is_a_warning(project):
    project.capture()
    result = project.ok("recall", "--query", "-", stdin="连接池耗尽".encode("gbk"))
    assert "not UTF-8" in result["warnings"][0]


FRAME = "\n    at Module._compile (node:internal/modules/cjs/loader:1256:14)"
DENIED = r"PermissionError: [WinError 5] Access is denied: 'C:\\Users\\{}\\Temp\\{}\\cache.db'"
UNKNOWN = (
    "'{}' is not recognized as an internal or external command,{}operable program or batch file."
)


@pytest.mark.parametrize(
    ("symptom", "again", "near_miss"),
    [
        (
            "AttributeError: 'NoneType' object has no attribute 'email'",
            "E   AttributeError: 'NoneType' object has no attribute 'email'",
            "AttributeError: 'NoneType' object has no attribute 'group'",
        ),
        (
            "Error: connect ECONNREFUSED 127.0.0.1:6379",
            "Error: connect ECONNREFUSED 10.0.0.7:6379",
            "Error: connect ECONNREFUSED 127.0.0.1:5432",
        ),
        (
            "无法将“pnpm”项识别为 cmdlet、函数、脚本文件或可运行程序的名称。",
            "pnpm : 无法将“pnpm”项识别为 cmdlet、函数、脚本文件或可运行程序的名称。",
            "cargo : 无法将“cargo”项识别为 cmdlet、函数、脚本文件或可运行程序的名称。",
        ),
        (UNKNOWN.format("pnpm", " "), UNKNOWN.format("pnpm", "\n"), UNKNOWN.format("cmake", "\n")),
        (
            f"Error [ERR_REQUIRE_ESM]: require() of ES Module chalk not supported.{FRAME}",
            "Error [ERR_REQUIRE_ESM]: require() of ES Module chalk not supported.",
            f"ReferenceError: window is not defined{FRAME}",
        ),
        (
            DENIED.format("alice", "tmpk3j"),
            DENIED.format("bob", "tmpq8z"),
            DENIED.format("alice", "tmpk3j").replace("5] Access is denied", "2] No such file"),
        ),
        (
            "OrderNotFound: order 3f2b8c1e-9a4d-4e7b-b1c2-5d6e7f8a9b0c does not exist",
            "OrderNotFound: order 7c9e6679-7425-40de-944b-e07fc1f90ae7 does not exist",
            "UserNotFound: user 3f2b8c1e-9a4d-4e7b-b1c2-5d6e7f8a9b0c does not exist",
        ),
    ],
)
def test_the_same_error_is_strong_and_a_near_miss_is_not(project, symptom, again, near_miss):
    def matches(query):
        return [hit["match"] for hit in project.ok("recall", "--query", query)["results"]]

    project.capture(symptoms=[symptom])
    assert matches(again) == matches(f"Building\nLinking\n{again}") == ["strong"]
    assert "strong" not in matches(near_miss) + matches(f"Building\nLinking\n{near_miss}")


def test_fusion_keeps_a_strong_hit_above_weak_ones(project):
    project.capture(symptoms=["KeyError: 'tenant_id'"])
    project.write("docs/solutions/other.md", "# Notes on tools\n\nWe use pnpm, chalk and vite.\n")
    flags = ["--query", "chalk", "--query", "vite", "--query", "KeyError: 'tenant_id'"]
    assert project.found("pnpm", *flags) == ["redis-pool", "other"]
