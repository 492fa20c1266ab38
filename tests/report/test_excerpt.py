"""Which parts of a record stand for it when its cues are written."""

import pytest

from compound.records.record import Record
from compound.report import excerpt

FIELDS = "- **发现时间**: 2026-01-02\n- Bug Type：System Error\n- 状态：Fixed\n\n"


def of(body):
    return excerpt.of(Record("bug", "bug.md", f"# 上传卡住\n\n{FIELDS}{body}\n".encode()))


@pytest.mark.parametrize(
    "body",
    [
        "## 期望效果\n\n应当完成。\n\n## 实际结果\n\n进度停住。\n\n## 用户影响\n\n有人投诉。",
        "## Summary\n\nUploads.\n\n## Actual behaviour\n\n进度停住。",
        "## 现象\n\n进度停住。\n\n## 当前行为\n\n已经正常。",
        "## 证据\n\n进度停住。",
        "- **修复记录**:\n  - 调高上限。\n- **证据**:\n  进度停住。",
    ],
)
def test_the_problem_is_what_was_seen(body):
    assert of(body)["problem"] == "进度停住。"


@pytest.mark.parametrize(
    "body",
    [
        "## 当前行为（之前）\n\n停住。\n\n## 当前行为（现在）\n\n调高上限。\n\n## 建议\n\n再看看。",
    ],
)
def test_the_fix_is_no_status(body):
    assert of(body)["fix"] == "调高上限。"


def test_errors_are_whole_and_distinct_and_no_prose():
    body = (
        "`parse failed: bad type \\`int\\` here`，即“上传失败被掩盖”。\n"
        '"open failed: no \\"main\\" table"，`size limit exceeded: 9`，`size limit exceeded: 12`'
    )
    assert of(body)["errors"] == [
        "parse failed: bad type `int` here",
        'open failed: no "main" table',
        "size limit exceeded: 12",
    ]
