"""Telling a user's correction from an ordinary prompt. A miss costs less than a false alarm."""

import re

from compound.base.masking import clean
from compound.base.text import one_line, short_hash
from compound.inbox.candidates import Candidate
from compound.read.terms import simplified

_LONGEST = 500  # Beyond this it is a task or a pasted log, whatever rules it mentions.
_BARE_REQUEST = 10  # Words. Fewer leave the rule itself to the conversation.
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=\S))+[.!?。！？]*")
_REBUKE = re.compile(
    r"(?:(?:no|nope|not like that|wrong(?: \w+)?|stop|actually|wait|again|ugh|don'?t do that)"
    r"(?: no)* ?[,.!:;—-]+|why (?:did|do|are) you [^?]*\?"
    r"|no(?= (?:use (?!\w+ing)|don'?t ))"
    r"|(?:that'?s|that is|this is) (?:wrong|incorrect|not (?:right|how|what|our)[^,.;:]*)[,.!:;—-]*"
    r"|i (?:already |just )?(?:told you|said)(?: to| before)?[,:]?"
    r"|(?:不对|不是这样的?|不行|不是|不|你?[搞弄写用]?错了|停)[，,。！!：: ]+"
    r"|(?:你?怎么|你)又[^，,。？?！!]*[，,。？?！!]+"
    r"|我?(?:都|已经|不是)?(?:跟你)?说(?:过了?|了)(?:多少[次遍]了?)?[，,：: ]*"
    r"|(?:please )?remember[,:]|请?记住[，,：:]) *",
    re.IGNORECASE,
)
_LEAD_IN = r"(?:and |but |so |ok |also |please |you (?:should|must) |(?:make sure|remember) to )*"
_START = rf"(?:^|[,;:—] ?){_LEAD_IN}"
_HABIT = (
    r"(?:use|using|run|call|write|put|add|commit|push|edit|modify|touch|import|install|keep|prefer"
    r"|name|make|create|mock|hard-?code|delete|remove|change|include|check|ask|format|reply|answer"
    r"|respond|log|print|catch|pin|sort|leave|skip|merge|rebase|force|update|store|indent|wrap"
    r"|sign|test|build|deploy|document|validate|return|raise|throw|pass|set|save|follow|squash"
    r"|amend|rename|disable|ignore|expose|assume|quote|escape|handle|place|avoid|generate|bump"
    r"|activate|read|upgrade|publish|comment|swallow|copy)\b"
)
_EVERYWHERE = r"\b(?:from now on|going forward|everywhere|in this (?:project|repo\w*|codebase))\b"
_DO_NOT = r"(?:不要|别)(?![紧的人了急管忘停]|担心|客气|着急)"
# Each of these makes a sentence a rule by itself.
_RULES = {
    "from now on": (
        rf"{_START}(?:we (?:should |must )?)?(?:always|never(?: ever)?) {_HABIT}"
        rf"|{_START}(?:from now on|going forward|in (?:the )?future|next time),? (?:please |we )?"
        rf"(?:always |never |only |don'?t |do not )?{_HABIT}"
        rf"|{_START}(?:{_HABIT}.* (?:from now on|going forward)\b|(?:use|avoid) .*{_EVERYWHERE})"
        r"|(?:^|[，,；：]|请|记住)(?:以后|今后|往后|下次|从现在(?:开始|起))(?!再|有空|可能|也许|会|我)"
        r".{0,30}(?:都|不要|不[许准能]|别|请|要|用|记得|必须|一律)"
        r"|^请(?:始终|永远)|^每次.{0,20}[前后完].{0,10}都(?:要|得|必须)(?!等|花)"
    ),
    "how we do it": (
        rf"^{_EVERYWHERE}.*\b(?:must|should|needs?|(?:go(?:es)?|lives?|belongs?) in)\b"
        r"|^(?:our|the) (?:convention|policy|house style) (?:here )?is "
        r"|\b(?:we|this (?:project|repo|repository|team|codebase)) "
        r"(?:(?:always|only|never|don'?t|do not|doesn'?t) uses?\b"
        r"|(?:uses?|prefers?) .*(?:, not|\bnever|\bhere)\b)"
        r"|(?:我们|项目|仓库|团队)[里中]?不使?用(?!管|担心|再)"
        r"|^[^我你，,]{1,12}(?:必须|统一|一律)使?用"
        r"|(?:我们|项目|仓库|团队).{0,6}(?:一律|统一|一直|只|都是?)使?用"
    ),
    "this, not that": (
        rf"^(?:you should|i'?d (?:rather|prefer) you) {_HABIT}"
        r"|^prefer .* (?:over|to) |^i prefer (?!the |this|that|option|your|\d)"
        r"|^(?:please |you should )?(?:use|be using) (?!th(?:at|is) |the \w+ one)"
        r"\S+(?: \S+){0,2}(?:, not|,? instead of|,? rather than) "
        r"|^不是用.{1,30}是用|(?:^(?:要|应该)?|请)使?用.{1,30}(?:而不是|[，,] ?(?:不要|别|不是))"
    ),
    "do not": (
        rf"^(?:you should(?:n'?t| not)|i'?d (?:rather|prefer) you (?:not|didn'?t)) {_HABIT}"
        rf"|{_START}(?:stop|quit) (?:(?!\w*thing)\w+ing (?:to|new|everything in|\w+s)\b|using )"
        rf"|^(?:please )?(?:don'?t|do not) {_HABIT} (?!anything|it\b|th(?:is|at|ese|ose|em)\b)\w"
        rf"|^请?{_DO_NOT}[^了]{{5,}}$|^你不应?该"
        r"|(?:^|[，,；：]|请|千万|永远|这里|项目[里中]?|我们)(?:不要|别|不许|不准|禁止)(?:再|使?用|直接)"
    ),
}
# A user who asks for something to be written down has said that it is a rule.
_WRITE_IT_DOWN = (
    r"(?i)\b(?:document|record|save|note|remember|capture) (?:this|that|it)\b.{0,30}"
    r"\b(?:learning|lesson|rule|convention|memory|future|next time)"
    r"|\b(?:in|to) (?:the )?(?:agents|claude)[. ]?md,? (?:mention|say|note|that)\b"
)
# Directions that are corrections only after a rebuke.
_DIRECTION = (
    rf"{_START}(?:(?:we |you should |it should )?use |(?:don'?t|do not|not to) {_HABIT}(?! it\b))"
    rf"|\bwe (?:don'?t|do not) {_HABIT}|\b(?:all|every) .* must\b|^keep (?!going|trying)"
    r"|\b(?:go(?:es)?|lives?) in (?:.*, not |\S*/)|^\w+[^i']s,? not \w+s\W*$"
    r"|\bbelongs? in |^we .*, (?:not|never) "
    r"|\b(?:should|must) .*(?:, not |\bin this (?:project|repo|codebase))"
    r"|(?:应该|要|得|改|请|必须|我们|项目|一律|统一)使?用(?![户例很好]|多久)"
    r"|(?:应该|要|必须)(?:放[在到]|写[在成]|先.*再)|用[中英]文|[前后]必须"
)
_PASSING = re.compile(
    r"[?？]$|[吗呢][。！]?$|\b(?:for now|this time|yet|today|just this once|right now)\b"
    r"|^(?:why|what|how|if|when|it says|the (?:error|docs?))\b"
    r"|暂时|这次|先不|先别|先用|为什么|怎么|如果",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
_INLINE_QUOTE = re.compile(r'"[^"]*"|`[^`]*`|“[^”]*”|「[^」]*」')


def candidate(prompt: str) -> Candidate | None:
    """A preference in the user's own words, if `prompt` corrects the agent."""
    text = clean(_QUOTED.sub("", prompt)).replace("’", "'").strip()
    if len(text) > _LONGEST:
        return None
    if re.search(_WRITE_IT_DOWN, text) and len(text.split()) > _BARE_REQUEST:
        return _preference(text)
    rebuke = _REBUKE.match(simplified(text))
    sentences = [one.strip() for one in _SENTENCE.findall(text[rebuke.end() if rebuke else 0 :])]
    rules = [at for at, sentence in enumerate(sentences) if _is_rule(sentence, bool(rebuke))]
    # Without a rebuke, a rule that comes after a request is a condition of that one task.
    if not rules or (rules[0] and not rebuke and not _is_standing(sentences[rules[0]])):
        return None
    # The next sentence often gives the reason or the alternative.
    kept = " ".join(sentences[rules[0] : rules[-1] + 2])
    return _preference(re.sub("(?<=[。！？]) ", "", kept))


def _preference(text: str) -> Candidate:
    key, title = short_hash(re.sub(r"\W+", "", text.casefold())), text.rstrip(".!。！")
    draft = {"kind": "preference", "title": one_line(title, 80), "text": text}
    return Candidate(id=f"preference-{key}", draft=draft)


def _is_rule(sentence: str, rebuked: bool) -> bool:
    own = simplified(_INLINE_QUOTE.sub("X", sentence))
    if _PASSING.search(own):
        return False
    if rebuked and re.search(_DIRECTION, own, re.IGNORECASE):
        return True
    matches = filter(None, (re.search(rule, own, re.IGNORECASE) for rule in _RULES.values()))
    # In the middle of a sentence, it is a condition of one task unless it says otherwise.
    return any(rebuked or not own[: one.start()].strip() or _is_standing(own) for one in matches)


def _is_standing(sentence: str) -> bool:
    pattern = (
        r"\b(?:always|never|ever|from now on|going forward|future|next time|prefer|we"
        r"|this (?:project|repo\w*|team|codebase))\b"
        r"|以后|今后|往后|下次|从现在|一律|统一|永远|我们|项目|仓库|团队"
    )
    return bool(re.search(pattern, simplified(sentence), re.IGNORECASE))
