"""Records in languages other than English and Chinese. The sentences are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compound import api
from compound.read import languages, terms
from compound.read.query import in_language, parse

# A title, a problem, the problem in other forms of its words, and a prompt with only its grammar.
LESSONS = {
    "de": (
        "Die Anmeldung scheitert, wenn die Uhr nicht stimmt",
        "Das Token ist ungültig, wenn die Uhr auf dem Server nicht zu der des Clients passt.",
        "Anmeldungen mit ungültigen Schlüsseln",
        "mach die Schrift auf der Seite blau, wenn das nicht zu viel ist",
    ),
    "es": (
        "La sesión se pierde al cambiar de pestaña",
        "La cookie no viaja en el iframe de la tienda, por lo que no se guarda el carrito.",
        "guardamos los carritos",
        "pon el logo en el centro de la cabecera para que se vea",
    ),
    "fr": (
        "Les journaux sont effacés au redémarrage",
        "Il n'y a pas de volume dans le conteneur, et l'application ne les écrit que sur place.",
        "effacer un journal",
        "il n'y a pas de logo dans le menu, et je ne le vois que sur la page",
    ),
    "pt": (
        "As notificações não chegam aos clientes",
        "A fila não é lida quando o consumidor está em uma outra região.",
        "a notificação não chegou",
        "quando o botão não está em uma outra cor",
    ),
    "pl": (
        "Kolejka gubi wiadomości, gdy się przepełni",
        "Nie ma limitu, więc broker je odrzuca i nie da się ich już odzyskać.",
        "wiadomość w kolejce",
        "nie da się ich już przesunąć, więc nie ma przycisku",
    ),
    "tr": (
        "Siparişler ödemeden sonra kayboluyor",
        "Bu bir önbellek sorunu ve her sunucu için ayrı olarak temizlenir.",
        "siparişin ödemesi",
        "bu bir logo ve her sayfa için ayrı olarak çizilir",
    ),
    "ru": (
        "Миграция блокирует таблицу заказов",
        "Если у нас нет индекса, то это долго, и мы не знаем, что с этим делать.",
        "миграции блокируют таблицы",
        "что с этим делать, если у нас нет логотипа",
    ),
    "el": (
        "Οι παραγγελίες χάνονται μετά την πληρωμή",
        "Αυτό γίνεται όταν δεν υπάρχει χώρος για την ουρά.",
        "παραγγελιών πληρωμές",
        "αυτό δεν είναι για την εικόνα όταν",
    ),
    "hi": (
        "तालिका में पंक्तियाँ गायब हैं",
        "यह तब होता है जब कतार में जगह नहीं होती है।",
        "तालिकाओं की पंक्तियों",
        "यह तब होता है जब बटन नीला नहीं है",
    ),
    "ar": (
        "الطلبات تختفي بعد الدفع",
        "هذا يحدث عندما لا يكون هناك مكان في الطابور.",
        "طلبات دفع",
        "هذا عندما لا يكون هناك شعار في",
    ),
    "ja": (
        "すべての画像が表示されない",
        "すべての画像が消えてしまいました。ブラウザーキャッシュを削除してください。",
        "ブラウザのキャッシュは削除しましたか",
        "すべてのボタンを青くしてください",
    ),
    "ko": (
        "결제가 두 번 처리됩니다",
        "웹훅을 다시 보내면 주문이 중복됩니다. 그래서 키를 저장해야 합니다.",
        "웹훅으로 주문을 중복해서",
        "그래서 로고를 다시 변경해야 합니다",
    ),
    "th": (
        "ไม่สามารถเชื่อมต่อฐานข้อมูลได้",
        "เนื่องจากรหัสผ่านที่อยู่ในไฟล์นี้หมดอายุแล้ว",
        "ฐานข้อมูลเชื่อมต่อไม่ได้",
        "เนื่องจากโลโก้ที่อยู่ในหน้านี้ไม่ได้แล้ว",
    ),
}


def note(project, name, title, text=""):
    project.write(f"docs/solutions/{name}.md", f"# {title}\n\n{text}\n")


def hits(project, query):
    found = api.recall(query, workspace=project.root)["results"]
    return {hit["id"]: hit["match"] for hit in found}


@pytest.fixture
def mixed(project):
    for code, (title, problem, *_) in LESSONS.items():
        note(project, f"in-{code}", title, problem)
    note(project, "in-en", "Workers die when the pod is drained", "The job has no grace period.")
    return project


@pytest.mark.parametrize("code", LESSONS)
def test_each_record_of_a_mixed_collection_is_read_in_its_own_language(mixed, code):
    title, _, inflected, unrelated = LESSONS[code]
    assert hits(mixed, title) == {f"in-{code}": "strong"}
    assert list(hits(mixed, inflected)) == [f"in-{code}"]
    assert hits(mixed, unrelated) == {}


@pytest.mark.parametrize("word", ["die", "pod"])
def test_another_languages_grammar_word_stays_a_word_in_english(mixed, word):
    assert next(iter(hits(mixed, word))) == "in-en"


@pytest.mark.parametrize("code", LESSONS)
def test_english_inside_other_prose_answers_an_english_query(project, code):
    title, problem, *_ = LESSONS[code]
    note(project, "one", title, f"{problem} `maxPoolSize`: connections refused while retrying")
    assert list(hits(project, "the connection was refused on a retry")) == ["one"]
    assert list(hits(project, "max_pool_size")) == ["one"]


def test_an_english_symptom_of_a_german_record_is_quoted(project):
    title, problem, *_ = LESSONS["de"]
    symptom = "JWTError: signature has expired for tenant"
    project.write("docs/solutions/a.md", f"---\nsymptoms: ['{symptom}']\n---\n# {title}\n{problem}")
    assert hits(project, f"starting\nlistening\n{symptom}\nbye") == {"a": "strong"}


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("La cuenta se bloquea cuando el cliente la comparte.", "cuenta"),
        ("Der Build läuft nicht, wenn das Tag auf dem Server fehlt.", "tag"),
        ("氏名のふりがなが保存されない", "ふりがな"),
    ],
)
def test_a_listed_word_by_itself_finds_a_record_but_never_strongly(project, text, word):
    note(project, "one", text)
    assert hits(project, word) == {"one": "weak"}


@pytest.mark.parametrize("code", ["de", "es", "fr", "pt", "pl", "tr", "ru", "ja"])
def test_a_language_is_told_from_the_prose_around_code(code):
    log = "```\n" + "the file could not be read from the disk\n" * 50 + "```\n"
    assert languages.language_of(log + " ".join(LESSONS[code][:2])) == code


@pytest.mark.parametrize(
    "text",
    ["", "Redis pool exhausted", "Pin pod image tag, final build", "升级 Redis 之后 连接被拒绝"],
)
def test_terse_english_and_chinese_are_not_taken_for_another_language(text):
    assert languages.language_of(text) == languages.ENGLISH


def test_a_record_rewritten_in_another_language_is_read_in_that(project):
    for title, problem, inflected, _ in (LESSONS["de"], LESSONS["es"]):
        note(project, "one", title, problem)
        assert list(hits(project, inflected)) == ["one"]


def test_the_passage_is_found_through_accents(project):
    note(project, "one", "Tienda", "Esto es lo que pasa en la web.\n\nLa sesión se pierde.")
    (hit,) = api.recall("sesiones", workspace=project.root)["results"]
    assert hit["passage"] == "La sesión se pierde."


@pytest.mark.parametrize(
    ("asked", "name"),
    [("C++", "native"), ("c++17", "native"), ("C#", "managed"), ("用C#", "managed")],
)
def test_a_name_with_symbols_is_a_word(project, asked, name):
    note(project, "native", "The C++ linker runs out of memory")
    note(project, "managed", "The C# analyzer misses new files")
    note(project, "plain", "A loop in C", "It has `i++`, at main.c#12.")
    assert list(hits(project, asked)) == [name]


@given(
    st.text(st.characters(max_codepoint=0x3100) | st.sampled_from(" c+#한を")),
    st.sampled_from(["de", "tr", "hr", "fa", "ja"]),
)
def test_terms_agree_and_hold_no_syntax_in_any_language(text, language):
    assert terms.terms(text, language) == terms.marked_terms(text, language)
    for term in in_language(parse(text), language).weights:
        assert term.strip() and not set(term) & set('"*^():+-\0§')
