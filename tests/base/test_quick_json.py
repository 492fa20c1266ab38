"""It reads and writes what `json` does."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compound.base import quick_json

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(values)
def test_the_same_text_and_values(value):
    assert quick_json.dumps(value) == json.dumps(value, separators=(",", ":"))
    assert quick_json.indented(value) == json.dumps(value, indent=2, ensure_ascii=False)
    assert quick_json.loads(f" {json.dumps(value)}\n".encode()) == value


@pytest.mark.parametrize("text", ["", "{", '{"a": }', '{"a": 1} {', '"a', b"\xff"])
def test_what_is_not_json_is_refused(text):
    with pytest.raises(ValueError):
        quick_json.loads(text)
