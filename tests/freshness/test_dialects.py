import pytest

from compound.freshness.anchors import anchoring, anchors, traces
from compound.freshness.anchors.anchors import Source

RUBY = 'def pid(id)\n  join(DIR, "worker-#{id}.pid")\nend\n'
SHELL = '#!/usr/bin/env bash\ncp app "$TARGET"\necho done\n'
TABLE, INDEX = "CREATE TABLE jobs (owner int);\n", "CREATE INDEX a ON jobs (owner);\n"
JSX = 'const a = <p>Please read the <a href={url} rel="noopener">guide</a> first.</p>;\n'
WRAPPED = """\
const a = (
  <p>
    Please read the{" "}
    <a href={url} rel="noopener">
      guide
    </a>{" "}
    first.
  </p>
);
"""


def anchored(path, before, after):
    made = anchoring.on_fix(Source(path, before.encode()), Source(path, after.encode()))
    assert made
    return made


@pytest.mark.parametrize(
    ("path", "before", "after", "later", "holds"),
    [
        ("a.rb", RUBY.replace("-#{id}", ""), RUBY, RUBY.replace('"', "'"), False),
        ("a.rb", "x = 1\n", 'x = "a"\n', "x = 'a'\n", True),
        ("a.rb", "a\n", "a\nb\n", "a\n=begin\nb\n=end\n", False),
        ("bin/deploy", SHELL.replace('"', ""), SHELL, SHELL.replace('"', "'"), False),
        ("a.sql", TABLE, TABLE + INDEX, f"{TABLE}/*\n{INDEX}*/\n", False),
        ("a.sql", TABLE, TABLE + INDEX, f"SELECT '/*';\n{TABLE}{INDEX[:-1]} -- Why\n", True),
        ("a.xml", "<a/>\n", "<a/>\n<b/>\n", "<a/>\n<!--\n<b/>\n-->\n", False),
        ("a.jsx", JSX.replace(' rel="noopener"', ""), JSX, WRAPPED, True),
    ],
)
def test_what_the_first_modes_misread(path, before, after, later, holds):
    made = anchored(path, before, after)
    assert all(map(Source(path, later.encode()).holds, made)) == holds
    # A release that knows only `match` still tells the fix from its undoing.
    plain = [anchor._replace(refined="") for anchor in made]
    assert all(map(anchors.is_valid, plain))
    assert all(map(Source(path, after.encode()).holds, plain))
    assert not all(map(Source(path, before.encode()).holds, plain))


def test_a_line_may_be_inserted_anywhere_in_a_long_fix():
    lines = ["def stop(child):\n", *(f"    child.step_{n}()\n" for n in range(30))]
    made = anchored("a.py", "def stop(child):\n    pass\n", "".join(lines))
    for at in range(1, len(lines)):
        inserted = "".join([*lines[:at], "    log(child)\n", *lines[at:]])
        dropped = "".join([*lines[:at], *lines[at + 1 :]])
        assert all(map(Source("a.py", inserted.encode()).holds, made))
        assert not all(map(Source("a.py", dropped.encode()).holds, made))


def test_the_stored_forms_never_change():
    assert anchored("a.sql", TABLE, TABLE + INDEX * 2)[0].refined == "syntax 01914a6b 0191"
    after = b"a = take(pool)  # Why\nclose(a, 'now')\n"
    assert traces.of_fix("a.py", b"a = take(pool)\n", after, after) == (
        "trace 6 +11f5ba +12c9df +a87be9 +b6ebba +bdd31b +f88e73 -935877 -ec9b2a -fb4bcf"
    )
