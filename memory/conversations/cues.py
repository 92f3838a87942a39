"""The words that mark a sentence as a lasting rule, a passing errand, a question and so on.

To support another language, add its table to `_CUES`. Each entry lists patterns, with a comma and
white space between them, so a pattern writes its own comma as `[,]`. They match whole words in
lower case, and `^` is the sentence's start. A language may leave out any kind.
"""

import functools
import re

_ENGLISH = {
    "prohibition": r"""never(?! mind), must(?: not|n'?t), may not, should(?: not|n'?t),
        not (?:allowed|permitted),
        (?:^|(?<=[,;:(] )|(?<=- )|(?<=and )|(?<=but )|(?<=so )|(?<=please )|(?<=just )|(?<=also ))
        (?:don'?t|do not|avoid|stop \w+ing)(?! worry| know| think| see| mind| forget),
        (?:^|(?<=[,;:] )|(?<=so ))no (?!i\b|we\b|it\b|that\b|need\b|the\b|let)\w+,
        (?:i|we) (?:don'?t|do not|won'?t) (?:want|use|allow|support|do|ever), we can(?:no|')?t,
        forbidden, banned, prohibited, off[ -]limits, frozen, hands off, no circumstances,
        leave .{1,40} (?:alone|as (?:it )?is|untouched), rules out, (?:is|are) out(?! of),
        nothing (?:may|should|can), can(?:no|')?t (?:change|go)""",
    "obligation": r"""(?<!can )(?<!could )(?<!it )always, must, (?:has|have) to,
        needs? to (?:stay|remain), make sure, ensure,
        requires?, required, requirement, mandatory, remember, don'?t forget, (?:keep|bear) in mind,
        important, only (?:ever|use), (?:is|are) allowed, keep(?! going), stays?, remains?,
        ask(?:ing)? (?:me|first|before), check with, before (?:you|any\w*)""",
    "scope": r"""from (?:now|here) on, going forward, in (?:the )?future, whenever, every time,
        (?:for|in|on) (?:this|the whole|our) (?:repo\w*|project|codebase|product), throughout,
        (?:for|^on) this (?:branch|session|task),
        for the rest of, everywhere, anywhere, nowhere, no exceptions?, at all times, until,
        (?:every|each|any|all) new, ^(?:every|each|all|any\w*|only), in general, as a rule, ever,
        ^when you""",
    "announcement": r"""from (?:now|here) on, going forward, for the rest of, as a rule,
        we(?:'ve| have)? (?:decided|agreed)""",
    "decision": r"""decided, decision, agreed, settled? on, (?:go|going|went) with, prefer,
        stick (?:with|to), rather (?:than|have), i'?d rather, convention, policy, on purpose,
        deliberate(?:ly)?, intentional(?:ly)?, by design, we use, i (?:like|hate), deprecated""",
    "reason": r"""because, since, otherwise, or else, the reason, legal, compliance, auditors?,
        contract, depends? on, rel(?:y|ies) on,
        (?!i |you )\w+ (?:said|insists?|wants|owns|maintains)""",
    "limit": r"""at (?:the )?most, at least \d+, (?:no|not) more than, max(?:imum)?, capped,
        (?:under|below|within) \d+\w*, limit(?:ed)? (?:is|of|to), deadline, budget""",
    "restriction": r"""only, without, except, as long as, (?<=[,] )not, not (?:to be|for),
        nobody, nothing, instead of, rather than,
        (?<=[,] )so (?!i\b|that\b|we (?:can|could)|let)\w+, our, ours""",
    "opening": r"^(?:yes|yeah|yep|ok|okay|cool|thanks|sorry|ah|oh|but|no(?=,| wait))",
    "musing": r"""i think, i feel, i'm, i am, (?:could|would)(?! you), still, we should,
        ^(?:but |and |so )?(?:like|then|if)""",
    "report": r"""i (?:just|did|didn'?t|got|had|tried|ran|see|saw), we were, we have an?, a bug,
        ^this (?!repo|project|branch|codebase)\w+, currently, the current, the (?:issue|problem),
        consider, causes?, incorrectly, lines? \d+, tries to, is failing, [a-z_]{18,}, now$""",
    "errand": r"""(?:have|take) a look, (?:double.?)?check (?:if|whether|that|the), review the,
        let'?s (?:try|do|see|look|think|start), i'?d like (?:to|it), try something, revert, #\d+,
        ^(?:commit|push|merge|deploy) (?:and|the|it|this|that), ^(?:\w+ ){1,2}please$""",
    "moment": r"""this (?:once|time), just once, right now, for a (?:moment|sec\w*), yet, first$,
        (?:try|run|check|look) .{0,30}again""",
    "doubt": r"""maybe, perhaps, i wonder, wondering, not sure, i guess, might, seems?, hm+,
        looks like, confus\w+, in theory""",
    "question": r"""^(?:why|how|where (?:is|are|do|would)|what(?:'?s| is| are| do\w*| about)|which),
        ^(?:is|are|does|did|should|would|could|can)(?:n'?t)? (?:it|we|i|you|there|this|that|the),
        ^do (?:we|i|you), ^q(?:uestion)?(?=:)""",
    "request": r"^(?:\w+,? ){0,2}(?:can|could|would|will) (?:you|we)",
    "leaning": r"""^(?:because|since|otherwise|so|therefore|hence|except|unless|not even|same),
        ^(?:it|its|they|that|those|these|this (?:is|means|goes)|he|she|reason|the reason),
        ^(?:\S+ ){1,4}(?:it|them|there|those|these),
        ^(?:\S+ ){1,4}(?:that|this)(?= again|\W*$), ^[a-z]+$""",
}
_GERMAN = {
    "prohibition": r"""nie, niemals, auf keinen fall, keinesfalls, verboten, tabu, finger weg,
        (?:darf|darfst|dürfen|soll|sollst|sollen) .{0,60}(?:nicht|kein\w*), vermeide\w*,
        (?:^|(?<=bitte ))(?:kein\w*|nicht), nicht (?:anfassen|ändern), in ruhe""",
    "obligation": r"""immer(?! noch), stets, muss, musst, müssen, unbedingt, pflicht, denk daran,
        achte darauf, wichtig, ausschließlich, bleib(?:t|en)""",
    "scope": r"""ab (?:jetzt|sofort), von nun an, in zukunft, künftig, grundsätzlich, überall,
        (?:für|in|auf) diese[mns] (?:branch|repo\w*|projekt), jedes mal, ^(?:alle|jede[rs]?|nur)""",
    "announcement": r"ab (?:jetzt|sofort), von nun an, künftig, beschlossen, vereinbart",
    "decision": r"""entschieden, beschlossen, vereinbart, geeinigt, bevorzuge, lieber, konvention,
        absichtlich, wir (?:verwenden|nutzen|nehmen)""",
    "reason": r"weil, sonst, wegen, rechtsabteilung, datenschutz, vertrag, verlangt",
    "limit": r"höchstens, mindestens, maximal, nicht mehr als, unter \d+",
    "restriction": r"nur, ohne, außer, solange, niemand, nichts, bei uns, unser\w*, also",
    "opening": r"^(?:ja|danke|gut)",
    "musing": r"ich (?:glaube|denke), könnte\w*, würde\w*",
    "report": r"ich habe, immer noch, aktuell, das problem, zeile \d+",
    "errand": r"schau\w*, prüf\w*, probier\w*, mal",
    "moment": r"diesmal, dieses eine mal, ausnahmsweise, gerade, nochmal, noch nicht",
    "doubt": r"vielleicht, eventuell, ich frage mich, nicht sicher, scheint",
    "question": r"^(?:warum|wieso|weshalb|wie|welche\w*)",
    "request": r"^(?:kannst|könntest|würdest) du",
    "leaning": r"""^(?:weil|denn|sonst|deshalb|daher|darum|außer|es|sie|das (?:ist|hat|gilt)),
        ^(?:\S+ ){1,4}(?:daran|davon|damit|dort|ihn)""",
}
_CUES = (_ENGLISH, _GERMAN)
_OFTEN_MISTYPED = ("never", "always", "decided", "niemals")

_WEIGHTS = {
    "prohibition": 1.0,
    "obligation": 0.7,
    "scope": 0.7,
    "decision": 0.8,
    "announcement": 0.5,
    "reason": 0.3,
    "limit": 0.6,
    "restriction": 0.35,
    "opening": -0.3,
    "musing": -0.5,
    "report": -0.7,
    "errand": -0.5,
    "moment": -0.6,
    "doubt": -0.8,
}


def find(kind: str, sentence: str) -> re.Match[str] | None:
    """The first cue of a kind. The match is in the sentence's lower-case form."""
    return _pattern(kind).search(_plain(sentence))


def strength(sentence: str) -> float:
    """How much its cues mark a sentence as lasting. A plain prohibition has 1."""
    plain = _plain(sentence)
    return sum(weight for kind, weight in _WEIGHTS.items() if _pattern(kind).search(plain))


def states_rule(sentence: str) -> bool:
    return any(find(kind, sentence) for kind in ("prohibition", "obligation", "scope", "decision"))


@functools.lru_cache(maxsize=16)
def _plain(sentence: str) -> str:
    words = sentence.lower().replace("’", "'").strip(".! ").split()
    return " ".join(_typos().get(word, word) for word in words)


@functools.cache
def _typos() -> dict[str, str]:
    """Each of `_OFTEN_MISTYPED` with an inner letter left out, or swapped with the next."""
    typos = {}
    for word in _OFTEN_MISTYPED:
        for place in range(1, len(word) - 1):
            start, end = word[:place], word[place + 2 :]
            letter, following = word[place], word[place + 1]
            typos[start + following + end] = word
            typos[start + following + letter + end] = word
    return typos


@functools.cache
def _pattern(kind: str) -> re.Pattern[str]:
    # A line that does not end with a comma is continued on the next.
    entries = [re.sub(r"(?<!,)\n\s*", "", language.get(kind, "")) for language in _CUES]
    cues = [cue for entry in entries for cue in re.split(r",\s+", entry) if cue]
    return re.compile(rf"(?<!\w)(?:{'|'.join(cues)})(?!\w)")
