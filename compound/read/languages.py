"""Each language's stems and grammar words, and the words that say little about a problem.

A language is its ISO 639-1 code. English and Chinese need no list from a library, and load none.
"""

import re
from functools import cache

import Stemmer

_GRAMMAR_WORDS = """
    a about after again all also am an and any anyone are as at be because been before being both
    but by can cannot could did do does doing each else even ever for from had has have having he
    her here him his how i if in into is it its itself just let may me might must my no nor not
    of ok okay on onto or other our please really shall she should so some such than thank thanks
    that the their them then there these they this those though to too until us very via was we
    were what when where whether which while who whose why will with would yes yet you your
"""
ENGLISH_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
# A large collection shows these through its own counts. A team's first few records cannot, and
# without them one `ModuleNotFoundError` would look much like any other. They are given as terms.
_EVERYDAY = """
    actual add alreadi alway anoth argument assert attribut back bad bin bug build call caught
    caus chang check class code collect command commit compil complet continu creat current data
    default defin differ directori dist doesn done empti err error exampl except execut exist exit
    expect explain fail failur fals fatal file find first fix found function get give go got help
    http https id import index info instead intern invalid issu js key know last lib like line
    list load local log look main make mani messag method miss modul much name need never new nil
    node non none note now npm null number object off one onli open oper option out output over
    packag panic pass path print problem process program project properti push py pytest python
    rais read reason receiv recent refer requir result return run runtim same script see seem self
    session set short show site someth src stack start state status stderr stdout still str string
    summari support syntax sys take test thing time tmp trace traceback tri true ts two type unabl
    uncaught undefin unexpect unhandl unknown up updat use usr valu var version want warn way work
    write wrong zero
    问题 错误 失败 报错 使用 文件 测试 代码 运行 执行 时候 现在 已经 需要 可以 无法 出现 修改 修复
    添加 结果 时间 进行 通过 支持 如何 直接 发现 导致 情况 正常 异常 继续 以后 之后 然后 帮忙 提交
    fehl datei losung ursach funktioniert pruf solucion funcion erro arquiv soluca erreur fichi
    fonction echec ошибк ошибок фаил проблем решен причин работа провер исправ использова
    エラ ファイ ァイル テスト コード 场合 오류 에러 파일 문제 해결 원인 확인 수정 사용 필요
"""
EVERYDAY = frozenset(_EVERYDAY.split())
_ERROR_WORDS = """
    access address assign bash cannot column connect could declar deni enoent eacc errno field flag
    found hang host implement locat match member nonetyp permiss permit port recogn refus relat
    resolv sh such symbol tabl timeout unrecogn unus variabl zsh
    找不 不到 未找 找到 存在 不存 模块 命令 目录 连接 拒绝 权限 超时
"""
_IN_MANY_ERRORS = frozenset(_ERROR_WORDS.split())
# Unrelated errors pass through the same frames.
FRAME = r'(?m)^(?:Traceback .*|[ \t]*File ".*(?:\n {4}.*)*|[ \t]*at \S+(?: ?\(.*\)|:\d+))$'

# Chinese particles, pronouns and the like. A pair that holds one mostly straddles two words.
GRAMMAR_CHARACTERS = frozenset(
    "的了吗呢吧啊呀么是在我你他它这那就都也还和与很把被着个一不没有怎什该要"
)
# Adverbs, prepositions and the like. Alone they say nothing, but they are part of many nouns.
LIGHT_CHARACTERS = frozenset(
    "得过为会能几哪些太才又再从到给让里上下前后以之而但却只已经总然好像来去看跟向对于其此每各们自己样"
)


def is_everyday(term: str) -> bool:
    return term in EVERYDAY or term.endswith(("error", "except")) or term.isdigit()


def is_commonplace(term: str) -> bool:
    """Whether errors of every kind use it."""
    return is_everyday(term) or term in _IN_MANY_ERRORS


ENGLISH = "en"  # Also the reading for Chinese, and for whatever is not recognised.

# Snowball's stemmers. Of two languages that fit a text equally, the earlier is taken.
_LATIN = {
    "es": "spanish", "pt": "portuguese", "de": "german", "fr": "french", "it": "italian",
    "nl": "dutch", "pl": "polish", "tr": "turkish", "id": "indonesian", "sv": "swedish",
    "cs": "czech", "da": "danish", "no": "norwegian", "fi": "finnish", "ro": "romanian",
    "hu": "hungarian", "ca": "catalan", "hr": "serbian", "lt": "lithuanian", "et": "estonian",
    "eu": "basque", "ga": "irish", "eo": "esperanto", "st": "sesotho",
}  # fmt: skip
# These are known by their letters, in a record of any language. The first is the default.
_ALPHABETS = (
    ("\u0370", "\u03ff", {"el": "greek"}),
    ("\u0400", "\u052f", {"ru": "russian"}),
    ("\u0530", "\u058f", {"hy": "armenian"}),
    ("\u0590", "\u05ff", {"he": "yiddish"}),
    ("\u0600", "\u06ff", {"ar": "arabic", "fa": "persian"}),
    ("\u0900", "\u097f", {"hi": "hindi"}),
    ("\u0b80", "\u0bff", {"ta": "tamil"}),
)
_STEMMERS = _LATIN | {code: name for *_, names in _ALPHABETS for code, name in names.items()}

_MAY_BE_ACCENTED = "[\u00c0-\u04ff\u1e00-\u1fff]"  # Latin, Greek and Cyrillic.
_READ, _SAMPLE = 8000, 1500  # Characters, before and after code is taken out.
_CODE = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`"
_PLAINLY_ENGLISH = 0.2  # The share of English grammar words that no other language reaches.
_LEAST_SHARE = 0.06  # Of a text's words, in a language's list.


def language_of(text: str) -> str:
    """The language of the prose in `text`: the one with the most grammar words in it."""
    sample = re.sub(_CODE, " ", text[:_READ])[:_SAMPLE].lower()
    chunks = sample.split()
    if sum(map(ENGLISH_GRAMMAR.__contains__, chunks)) >= _PLAINLY_ENGLISH * len(chunks):
        return ENGLISH
    if not sample.isascii():
        if re.search("[\u3041-\u3096]", sample):
            return "ja"
        spread = sample[::10]
        if sum(letter >= "\u3000" for letter in spread) * 10 >= len(spread):
            return ENGLISH
    words = {word for chunk in chunks if len(word := chunk.strip(".,:;!?¿¡()*\"'«»")) > 1}
    found = {code: words & listed for code, listed in _telling_words().items()}
    best = max(found, key=lambda code: len(found[code]))
    is_accented = any(word.isalpha() and not word.isascii() for word in words)
    least = max(1 if is_accented else 2, _LEAST_SHARE * len(words))
    english = words & ENGLISH_GRAMMAR - grammar(best)
    return best if len(found[best]) >= max(least, len(english)) else ENGLISH


def of_word(word: str, language: str) -> str:
    """The language that a word is read in, in a text of `language`."""
    if not word.isascii():
        for first, last, codes in _ALPHABETS:
            if first <= word[-1] <= last:
                return language if language in codes else next(iter(codes))
    return language if language in _LATIN else ENGLISH


def stem(word: str, language: str) -> str:
    """The stem of a lower-case word, without accents.

    Any language's prose has English in it, so English endings come off after its own.
    """
    english = Stemmer.Stemmer("english", 0).stemWord  # A stemmer must not be shared by threads.
    found: str = english(unaccented(word))
    if language != ENGLISH and not is_commonplace(found):
        found = english(unaccented(Stemmer.Stemmer(_STEMMERS[language], 0).stemWord(word) or word))
    return found


def is_grammar(word: str, language: str) -> bool:
    if language == ENGLISH or word.isdigit():
        return False
    # In Latin letters an accent may make another word. The Greek list often leaves it out.
    return (word if language in _LATIN else unaccented(word)) in grammar(language)


@cache
def grammar(language: str) -> frozenset[str]:
    """A language's grammar words, also as they are typed without accents."""
    import unicodedata

    import stopwordsiso

    words = {unicodedata.normalize("NFKC", w).casefold() for w in stopwordsiso.stopwords(language)}
    umlauts = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"} if language == "de" else {})
    accented = [word for word in words if not word.isascii()]
    return frozenset(
        [*words, *map(unaccented, accented), *(w.translate(umlauts) for w in accented)]
    )


@cache
def _telling_words() -> dict[str, set[str]]:
    """Each list, without what may as well be English."""
    import stopwordsiso

    english = stopwordsiso.stopwords(ENGLISH)
    # The English list has country codes, which are other languages' commonest words.
    shared = ENGLISH_GRAMMAR | {word for word in english if len(word) > 2}
    return {code: stopwordsiso.stopwords(code) - shared for code in _STEMMERS}


def unaccented(text: str) -> str:
    """Letter for letter, so that places in the text stay the same."""
    if text.isascii() or not any("\u00c0" <= letter < "\u2000" for letter in set(text)):
        return text
    return re.sub(_MAY_BE_ACCENTED, _base_letter, text)


def _base_letter(letter: re.Match[str]) -> str:
    import unicodedata

    return unicodedata.normalize("NFD", letter[0])[0]
