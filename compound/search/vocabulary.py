"""Words that say little about which problem is meant.

A large collection shows this through its own counts. A team's first few records cannot, and
without this list one `ModuleNotFoundError` would look much like any other. Terms are given as
`tokens.terms` makes them.
"""

_GRAMMAR = """
    a about after again all also am an and any anyone are as at be because been before being both
    but by can cannot could did do does doing each else even ever for from had has have having he
    her here him his how i if in into is it its itself just let may me might must my no nor not
    of ok okay on onto or other our please really shall she should so some such than thank thanks
    that the their them then there these they this those though to too until us very via was we
    were what when where whether which while who whose why will with would yes yet you your
"""
ENGLISH_GRAMMAR = frozenset(_GRAMMAR.split())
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
