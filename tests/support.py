"""A throwaway project, and `compound` run inside it."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from compound.cli.app import run

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
CORPORA = ROOT.parent / "shared" / "data" / "corpora"
COMPOUND = [sys.executable, "-m", "compound"]
OWN = "docs/solutions/dsh-compound"
windows_only = pytest.mark.skipif(os.name != "nt", reason="needs PATHEXT and batch files")
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links, signals or a pty")


def lesson(**changes):
    """A complete draft."""
    return {
        "id": "redis-pool",
        "title": "Redis pool exhausted under load",
        "tags": ["redis"],
        "problem": "Requests time out each morning while waiting for a connection.",
        "rootCause": "The error path never released its connection.",
        "resolution": "Release the connection in a finally block.",
        "whenToUse": "When a pool runs dry although traffic is normal.",
        "verification": {"command": "pytest -q", "result": "12 passed"},
        "files": [],
    } | changes


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Project:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.root.mkdir(parents=True, exist_ok=True)

    def init(self):
        self.git("init", "-q", "-b", "main")
        return self

    def git(self, *arguments, stdin=None):
        done = subprocess.run(["git", *arguments], cwd=self.root, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", message)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def run(self, *arguments, stdin=b"", cwd="."):
        """The command line, in this process."""
        given = io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin)
        out, err = (io.TextIOWrapper(io.BytesIO(), newline="\n") for _ in range(2))
        streams = {"stdin": io.TextIOWrapper(given), "stdout": out, "stderr": err}
        with contextlib.chdir(self.root / cwd), mock.patch.multiple(sys, **streams):
            status = run([str(argument) for argument in arguments])
        return Result(status, *(stream.detach().getvalue().decode() for stream in (out, err)))

    def ok(self, *arguments, **options):
        """The JSON of a command that must succeed."""
        result = self.run(*arguments, **options)
        assert result.status == 0, result
        return json.loads(result.out)

    def error(self, *arguments, **options):
        """The JSON of a command that must fail."""
        result = self.run(*arguments, **options)
        assert (result.status, result.out) == (1, ""), result
        return json.loads(result.err)

    def capture(self, *flags, **changes):
        return self.ok("capture", "--input", "-", *flags, stdin=json.dumps(lesson(**changes)))

    def refused(self, *flags, **changes):
        return self.error("capture", "--input", "-", *flags, stdin=json.dumps(lesson(**changes)))

    def inspect(self, record_id="redis-pool"):
        return self.ok("inspect", "--id", record_id)

    def found(self, query, *flags):
        """The ids that recall gives, best first."""
        return [hit["id"] for hit in self.ok("recall", f"--query={query}", *flags)["results"]]
