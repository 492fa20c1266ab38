import os
import sys

import pytest
from support import windows_only

from compound.base import disk
from compound.trials.running import run


def test_each_line_is_read_as_utf8_or_else_in_the_code_page(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "CODE_PAGE", "gbk")
    printed = "测试开始\r\n".encode() + "找不到指定的文件\r\n".encode("gbk")
    command = [sys.executable, "-c", f"import sys; sys.stdout.buffer.write({printed!r})"]
    assert run(command, tmp_path, 60).output == "测试开始\r\n找不到指定的文件\r\n"


def test_a_piped_query_may_be_in_the_code_page(project, monkeypatch):
    monkeypatch.setattr(disk, "CODE_PAGE", "gbk")
    project.capture(symptoms=["连接池已耗尽，无法获取连接"])
    found = project.ok("recall", "--query", "-", stdin="连接池已耗尽，无法获取连接".encode("gbk"))
    assert [hit["id"] for hit in found["results"]] == ["redis-pool"]


def test_what_python_prints_is_read_back(tmp_path):
    assert run([sys.executable, "-c", "print('café')"], tmp_path, 60).output.strip() == "café"


@windows_only
@pytest.mark.parametrize(
    "typed", [r".\t", "./t", r".\t.cmd", "t", "T.CMD", r"my tools\u", "my tools/u", "v1.2"]
)
def test_a_program_is_found_without_its_suffix(project, typed):
    for name in ("t", "my tools/u", "v1.2"):
        project.write(name, "#!/bin/sh\n")  # As npm and Gradle leave beside the batch file.
        project.write(f"{name}.cmd", "@exit /b 7\r\n")
    assert run([typed], project.root, 60).exit_code == 7


@windows_only
def test_the_path_comes_before_the_workspace_and_the_current_folder(project, monkeypatch):
    for name, status in {"bin/t.cmd": 7, "t.cmd": 8, "src/t.cmd": 9}.items():
        project.write(name, f"@exit /b {status}\r\n")
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(project.root / "src")
    assert run(["t"], project.root, 60).exit_code == 7


@windows_only
def test_a_batch_file_hands_on_its_arguments_as_text(project):
    project.write("show.py", "import sys; print(sys.argv[1:])")
    project.write("my tools/t.cmd", f'@"{sys.executable}" show.py %*\r\n')
    words = ["a|b", "c&d", "e>f", "g h", "", "--k=v", 'say "i&j"', "k l\\"]
    assert run(["my tools/t", *words], project.root, 60).output.strip() == str(words)
