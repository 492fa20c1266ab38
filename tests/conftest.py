import compileall
import gc
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from dsh_driver import Dsh
from hypothesis import HealthCheck, settings
from support import CORPORA, ROOT, Project

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    # Where Python keeps no bytecode by itself, each of hundreds of processes would compile it all.
    compileall.compile_dir(ROOT / "compound", quiet=1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "dsh" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all the tests and libraries again.


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(request, monkeypatch):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A throwaway home folder and git identity, with this environment's `compound` on the PATH."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(
            ("GIT_", "DSH_", "CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "XDG_", "GITHUB_")
        ):
            monkeypatch.delenv(name)
    environment = {
        "HOME": folder,
        "USERPROFILE": folder,
        "COMPOUND_HOME": folder / "compound",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_NOSYSTEM": 1,
        "GIT_AUTHOR_NAME": "Test",
        "GIT_COMMITTER_NAME": "Test",
        "GIT_AUTHOR_EMAIL": "test@example.invalid",
        "GIT_COMMITTER_EMAIL": "test@example.invalid",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    return folder


@pytest.fixture
def project(tmp_path):
    """An empty git repository on branch `main`."""
    return Project(tmp_path / "project").init()


@pytest.fixture
def corpora():
    if not CORPORA.is_dir():
        pytest.skip("the public corpora are not beside the project")
    return CORPORA


@pytest.fixture
def dsh(home, project, tmp_path_factory):
    """Real DeepSeek Harness, working in `project`. In CI it is never skipped."""
    needs = {"deepseek-harness-sdk": find_spec("deepseek_harness"), "bwrap": shutil.which("bwrap")}
    if missing := " and ".join(name for name, found in needs.items() if not found):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"real DSH needs {missing}")
    harness = Dsh(tmp_path_factory.mktemp("dsh"), project.root)
    yield harness
    harness.close()
