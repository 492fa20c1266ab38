"""Advice for a missing extra names the place that compound was installed from."""

import json

import pytest
from support import Project

from compound.base.errors import extra_advice

URL = "https://example.invalid/compound"


@pytest.mark.parametrize(
    ("recorded", "wanted"),
    [
        ({"vcs_info": {"vcs": "git"}}, f"dsh-compound[mcp] @ git+{URL}"),
        (
            {"vcs_info": {"vcs": "git", "requested_revision": "v1"}},
            f"dsh-compound[mcp] @ git+{URL}@v1",
        ),
        ({"archive_info": {}}, f"dsh-compound[mcp] @ {URL}"),
        ({"dir_info": {}}, ".[mcp]"),
    ],
)
def test_the_extra_comes_from_the_same_place(tmp_path, monkeypatch, recorded, wanted):
    installed = Project(tmp_path / "dsh_compound-1.dist-info")
    installed.write("direct_url.json", json.dumps({"url": URL, **recorded}))
    monkeypatch.syspath_prepend(tmp_path)
    assert f'`pip install "{wanted}"`' in extra_advice("mcp")
