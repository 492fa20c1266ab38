"""How words are read, in records and queries alike."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opencc import OpenCC

from compound.read import terms
from compound.read.query import parse


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("上传大文件时网关返回超时", "网关"),
        ("上传大文件时网关返回超时", "返回超时"),
        ("上传大文件时网关返回超时", "網關返回超時"),
        ("上傳大檔案時網關逾時", "网关"),
        ("后台任务丢失", "後台"),
        ("升级Redis之后连接被拒绝", "redis"),
        ("释放锁", "锁"),
        ("Ｒｅｄｉｓ　ｐｏｏｌ", "redis"),
        ("Gateway answers 504", "５０４"),
        ("キャッシュが消える", "ｷｬｯｼｭ"),
        ("Le café est fermé", "CAFE"),
        ("Connections leaked while retrying", "leaking connection retries"),
        ("`getUserProfile` throws", "user profile"),
        ("`get_user_profile` throws", "getUserProfile"),
        ("The worker’s lease", "workers"),
    ],
)
def test_a_word_is_found_in_any_of_its_forms(project, written, asked):
    project.write("docs/solutions/one.md", f"# One\n\n{written}\n")
    project.write("docs/solutions/two.md", "# Two\n\nThe printer jams. 打印机卡纸。\n")
    assert project.found(asked) == ["one"]


def test_every_traditional_character_is_folded():
    convert = OpenCC("t2s").convert
    characters = map(chr, range(0x4E00, 0xA000))
    assert [c for c in characters if terms.terms(c) != [convert(c)]] == []


@pytest.mark.parametrize(
    "text", ["乾隆年間的乾燥劑", "一目瞭然地瞭望", "於是資料庫連線逾時", "乾", ""]
)
def test_a_phrase_is_folded_as_opencc_folds_it(text):
    assert terms.simplified(text) == OpenCC("t2s").convert(text)


def test_a_whole_identifier_beats_its_scattered_parts(project):
    project.write("docs/solutions/parts.md", "# Parts\n\nA size for the pool, at its max.\n")
    project.write("docs/solutions/whole.md", "# Whole\n\nRaise `maxPoolSize` for the job.\n")
    assert project.found("max_pool_size") == ["whole", "parts"]


@pytest.mark.parametrize("typed", ["exhuasted", "exausted", "exhaussted", "rdeis", "conection"])
def test_a_slip_of_the_keyboard_is_forgiven(project, typed):
    project.capture()
    assert project.found(typed) == ["redis-pool"]


def test_a_word_that_a_record_has_is_not_corrected(project):
    project.write("docs/solutions/trial.md", "# The trial expired\n")
    project.write("docs/solutions/trail.md", "# The audit trail is empty\n")
    assert project.found("trail") == ["trail"]


@given(st.text(st.characters() | st.sampled_from("aB_1 '网關\n\"*")))
def test_terms_are_the_same_on_both_sides_and_never_hold_syntax(text):
    assert terms.terms(text) == terms.marked_terms(text)
    for term in parse(text).weights:
        assert term.strip() and not set(term) & set('"*^():+-\0')
