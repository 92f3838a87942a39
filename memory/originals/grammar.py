"""The words of decision records, and the grammar of their statuses, dates and names.

A status line is one status, a date, and phrases such as "supersedes" with their references. Markup
and punctuation do not count. With any other word in it, the line is not understood.
"""

import contextlib
import functools
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from memory.notes.dates import parse_date
from memory.notes.schema import RECORD_STATUSES
from memory.support.text import one_line

# Each meaning has its phrases in English, German, French, Spanish and Japanese.
WORDS = {
    "accepted": "accepted, approved, active, adopted, agreed, decided, implemented, done, final, "
    "finalized, finalised, ratified, shipped, complete, completed, in effect, in force, "
    "akzeptiert, angenommen, beschlossen, entschieden, genehmigt, freigegeben, umgesetzt, "
    "implementiert, gültig, aktiv, accepté, acceptée, approuvé, approuvée, adopté, adoptée, "
    "validé, validée, aceptado, aceptada, aprobado, aprobada, "
    "承認, 承認済, 承認済み, 採用, 採用済み, 採択, 受理, 決定, 決定済み, 確定, 実装済み",
    "proposed": "proposed, proposal, pending, draft, review, in review, under review, on hold, "
    "open, in discussion, under discussion, deferred, postponed, wip, work in progress, "
    "vorgeschlagen, vorschlag, entwurf, offen, in prüfung, in diskussion, proposé, proposée, "
    "brouillon, propuesto, propuesta, borrador, "
    "提案, 提案中, 提案済み, 検討中, 承認待ち, 下書き, ドラフト, 保留",
    "rejected": "rejected, declined, withdrawn, abandoned, cancelled, canceled, dropped, "
    "abgelehnt, verworfen, zurückgezogen, rejeté, rejetée, refusé, refusée, rechazado, rechazada, "
    "却下, 否認, 棄却, 不採用",
    "superseded": "superseded, replaced, ersetzt, abgelöst, remplacé, remplacée, reemplazado, "
    "reemplazada, sustituido, sustituida, 置き換え, 置き換え済み, 置換, 置換済み",
    "archived": "deprecated, obsolete, obsoleted, retired, archived, reverted, reversed, revoked, "
    "rolled back, veraltet, überholt, obsolet, zurückgenommen, archiviert, obsolète, déprécié, "
    "dépréciée, obsoleto, obsoleta, deprecado, deprecada, 廃止, 廃止済み, 非推奨",
    # What takes references. A record that is amended, or superseded in part, still holds.
    "supersedes": "supersedes, replaces, obsoletes, ersetzt, remplace, reemplaza, reemplaza a, "
    "sustituye, sustituye a, を置き換える, を置き換え, を置換, 置き換え対象",
    "superseded_by": "superseded by, replaced by, obsoleted by, deprecated by, superseded with, "
    "deprecated in favor of, deprecated in favour of, ersetzt durch, ersetzt von, abgelöst durch, "
    "abgelöst von, überholt durch, remplacé par, remplacée par, reemplazado por, reemplazada por, "
    "sustituido por, sustituida por, により置き換え, によって置き換え, に置き換え, で置き換え, "
    "により置換, によって置換, で置換, 後継",
    "amended": "amended, partly superseded, partially superseded, superseded in part, "
    "teilweise ersetzt",
    "amends": "amends, partly supersedes, partially supersedes, extends, extended by",
    "joiner": "on, as of, since, by, see, and, am, seit, durch, siehe, und, le, par, et, el, y",
    # Labels and headings.
    "status": "status, current status, decision status, adr status, status history, statut, état, "
    "estado, ステータス, 状態",
    "date": "date, created, decision date, date decided, decided on, date created, creation date, "
    "date accepted, created on, created at, datum, entscheidungsdatum, erstellt, erstellt am, "
    "entschieden am, fecha, 日付, 決定日, 作成日",
    "owner": "deciders, decider, decision makers, decision maker, decided by, owner, owners, "
    "decision owner, entscheider, entscheiderin, entscheidungsträger, "
    "verantwortlich, décideurs, décideur, decisores, responsable, responsables, 決定者, 意思決定者",
    "title": "title, titel, titre, título, タイトル",
    "id": "id, no, number, adr, nr, nummer",
    "context": "context, context and problem statement, background, problem statement, kontext, "
    "kontext und problemstellung, hintergrund, problemstellung, contexte, contexto, "
    "コンテキスト, 背景, 文脈",
    "decision": "decision, entscheidung, décision, decisión, 決定, 決定事項, 決定内容",
    "outcome": "decision outcome, entscheidungsergebnis, ergebnis der entscheidung",
    "consequences": "consequences, konsequenzen, folgen, auswirkungen, conséquences, "
    "consecuencias, 結果, 影響",
    "metadata": "metadata, meta, header, document information, metadaten, メタデータ",
    "links": "links, related, related decisions, related adrs, references, see also, "
    "more information, verweise, referenzen, liens, références, enlaces, referencias, 関連, 参照",
    # Labels that hold no status, and the first words of sections that are about something else.
    "other": "author, authors, autor, auteur, consulted, informed, technical story, ticket, issue, "
    "summary, description, rationale, why, updated, last updated, modified, field, parent, "
    "nav order, layout, slug, weight, sidebar position",
    "aside": "amendment, amendments, addendum, update, updates, option, options, alternative, "
    "alternatives, considered, example, examples, appendix, template, format, nachtrag, optionen, "
    "alternativen, beispiel, alternativas, opciones, 代替案, 選択肢, 追記",
    "nothing": "n a, na, none, nothing, no, nil, not applicable, not yet, tbd, keine, keiner, "
    "entfällt, aucun, aucune, ninguno, ninguna, なし, 該当なし",
    # In the names of files and folders.
    "record": "adr, adrs, madr, rfc, rfcs, decision, decisions, dr, entscheidung, entscheidungen",
    "collection": "adr, adrs, rfc, rfcs, decisions, decision records, decision record, "
    "decision log, decisionlog, decision register, entscheidungen, architekturentscheidungen, "
    "décisions, decisiones",
}
SUPERSESSION = ("supersedes", "superseded_by")
_RELATIONS = (*SUPERSESSION, "amended", "amends")
_MONTHS = (
    "january february march april may june july august september october november december "
    "jan feb mar apr may jun jul aug sep oct nov dec "
    "januar februar märz april mai juni juli august september oktober november dezember "
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre "
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
)
_MONTH = rf"\b(?:sept|{_MONTHS.replace(' ', '|')})\b"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_DATE = (
    r"(?<!\d)(?:\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?日?|\d\d?[-/.] ?\d\d?[-/.] ?\d{4}|(?:19|20)\d{6}"
    rf"|(?:{_DAY}(?: of| de)?[ -])?{_MONTH}[.,]?(?: {_DAY},?| de)?[ -]\d{{4}})(?!\d)"
)
_LINK = r"\[\[[^\[\]]+\]\]|\[[^\[\]]*\]\((?:[^()]|\([^()]*\))*\)"
_DECORATION = r"~~.*?~~|</?(?:b|i|em|strong|span|font|mark)\b[^<>]*>|(?<!\w):[a-z_]+:|\(s\)|\[x\]"
"""Struck-out text, a tag, an emoji's code, the end of "Owner(s)", and a ticked box."""
_PIECE = (
    rf"(?i)(?P<reference>{_LINK}|(?a:(?<![\w./-])(?:[\w./-]+\.md\b"
    r"|(?:\d{4}-\d\d-\d\d|\d{3,8})-[a-z][\w-]*"
    r"|(?:(?:adr|rfc|decision)[ #-]{0,2}|(?-i:[A-Z]+(?:[-_][A-Z]+){0,4})[-_])\d{1,5}\b)))"
    rf"|(?P<date>{_DATE})|(?P<number>\d+)|(?P<word>[^\W\d_]+|[?❓])"
)
_NAME = (
    r"(?P<prefix>(?:[A-Za-z][A-Za-z\d]{0,19}[-_]){0,4}?[A-Za-z]{1,20}?)??[-_ #]{0,2}"
    r"(?P<digits>\d{1,5})(?![\dA-Za-z]|[-_.]\d\d[-_.]\d\d|\.\d)"
)
"""`7`, `0007`, `ADR 7` or `ACME-ADR-0007`. The year of a date is no number."""
_LONGEST_PHRASE = 6
_LONGEST_LINE = 1000


@functools.cache
def phrases(*meanings: str) -> dict[str, str]:
    """The phrases of `meanings`, each with the last of them that has it."""
    return {phrase: each for each in meanings for phrase in WORDS[each].split(", ")}


def _undecorated(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    # adr-tools writes "Superceded".
    spelled = re.sub(r"(?i)(?<=super)(?<![-/]super)c(?=ed)", "s", text)
    return re.sub(_DECORATION, " ", spelled, flags=re.IGNORECASE)


def plain_words(text: str) -> str:
    """The words of a label or a name in lower case, without markup and numbers."""
    return " ".join(re.findall(r"[^\W\d_]+", _undecorated(text).lower()))


def has_phrase(text: str, *meanings: str) -> bool:
    return bool(re.search(rf"\b(?:{'|'.join(phrases(*meanings))})\b", plain_words(text)))


def says_nothing(value: str) -> bool:
    """Whether a value is a dash, a word such as "N/A", or a template's placeholder."""
    is_placeholder = re.search(r"(?i)^\W*$|^\{.*\}$|^<[^@]*>$|\b(?:x{3,}|n{3,})\b", value)
    before_remark = re.split(r"\s[(—–-]", value)[0]
    return bool(is_placeholder) or plain_words(before_remark) in phrases("nothing")


def first_date(value: str) -> date:
    """The first date in `value`. The ValueError for none, or an ambiguous one, quotes it."""
    months = _MONTHS.split()
    match = re.search(_DATE, value.lower())
    written = re.sub(r"[年月]", "-", match[0]).rstrip("日") if match else value
    if month := re.search(_MONTH.replace("sept|", ""), written):
        written = written.replace(month[0], months[months.index(month[0]) % 12])
    return parse_date(re.sub(r"(?<=\d)er\b", "", written))


def _date_in(value: str) -> date | None:
    with contextlib.suppress(ValueError):
        return first_date(value)
    return None


def date_in_name(name: str) -> date | None:
    match = re.search(r"(?<![^\W_])((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)", name)
    return _date_in(f"{match[1]}-{match[3]}-{match[4]}") if match else None


@dataclass
class Status:
    """What one line or a whole value says. `word` is "" if that is no status."""

    word: str = ""
    day: date | None = None
    references: dict[str, list[str]] = field(default_factory=dict)
    """As they are written, under the meaning of the phrase that they go with."""


def map_key(wording: str) -> str:
    """The form in which a status is compared with one that the user has mapped."""
    text = re.sub(rf"{_DATE}|(?<=\])\([^()]*\)", " ", _undecorated(wording).lower())
    return " ".join(re.findall(r"[^\W\d_]+|\d+|[?❓]", text)) or one_line(wording)


def _tokens(line: str, mapped: Mapping[str, str]) -> list[tuple[str, str]]:
    """The phrases, dates, references and other words of a line, each after its kind."""
    table = phrases("joiner", *_RELATIONS, *RECORD_STATUSES) | dict(mapped)
    pieces = [(str(match.lastgroup), match[0]) for match in re.finditer(_PIECE, line)]
    tokens: list[tuple[str, str]] = []
    while pieces:
        words = [text.lower() for _, text in pieces[:_LONGEST_PHRASE]]
        while len(words) > 1 and " ".join(words) not in table:
            words.pop()
        phrase = " ".join(words)
        kind = table.get(phrase, pieces[0][0].replace("number", "reference"))
        text, pieces = pieces[len(words) - 1][1], pieces[len(words) :]
        # German's "ersetzt" means "superseded", but "supersedes" right before a reference.
        if phrase in phrases("supersedes") and pieces and pieces[0][0] in ("reference", "number"):
            kind = "supersedes"
        # In Japanese, the references stand before the particle with which the phrase starts.
        position = len(tokens)
        while phrase[0] in "をにで" and position and tokens[position - 1][0] == "reference":
            position -= 1
        tokens.insert(position, (kind, text))
    return tokens


def read_line(line: str, mapped: Mapping[str, str]) -> Status | None:
    """What one line of a status says, or `None` unless every word of it is understood."""
    if len(line) > _LONGEST_LINE:
        return None
    line = _undecorated(line)
    tokens = _tokens(line, mapped)
    kinds = [kind for kind, _ in tokens]
    # Without a link or a number, what follows "Superseded by" or "Supersedes:" may be a title.
    if "word" in kinds and "reference" not in kinds and "?" not in line:
        rest = line.partition(tokens[0][1])[2].lstrip("*_ ")
        if kinds[0] == "superseded_by" or (kinds[0] == "supersedes" and rest.startswith(":")):
            word = "superseded" if kinds[0] == "superseded_by" else ""
            return Status(word, None, {kinds[0]: [rest.strip(" :*_\"'.")]})
    read, relation = Status(), ""
    for kind, text in tokens:
        if kind in _RELATIONS:
            relation = kind
            read.references.setdefault(kind, [])
        elif kind in RECORD_STATUSES and not read.word:
            read.word, relation = kind, "superseded_by" if kind == "superseded" else ""
        elif kind == "reference" and relation:
            read.references.setdefault(relation, []).append(text)
        elif kind == "date" and (relation or not read.day):
            read.day = read.day or _date_in(text)
        elif kind != "joiner":
            return None
    if "superseded_by" in read.references and read.word != "rejected":
        read.word = "superseded"
    return read


def read_status(lines: list[str], mapped: Mapping[str, str]) -> Status:
    """The status that a whole value states. The keys of `mapped` have been through `map_key`."""
    ticked = [line for line in lines if not line.startswith(("[ ]", "☐"))]
    readings = [read_line(line, mapped) for line in ticked]
    understood = [each for each in readings if each]
    steps = [each for each in understood if each.word]
    words = {step.word for step in steps}
    whole = Status(day=steps[0].day if steps else None)
    for each in understood:
        for relation, references in each.references.items():
            whole.references.setdefault(relation, []).extend(references)
    if len(understood) < len(readings):
        whole.word = ""
    elif steps and all(step.day for step in steps):
        whole.word = max(reversed(steps), key=lambda step: step.day or date.min).word
    elif len(words) == 1 or (len(words) == 2 and "superseded_by" in whole.references):
        whole.word = min(words & {"rejected", "superseded"} or words)
    elif not words and "amended" in whole.references:
        whole.word = "accepted"
    whole.word = mapped.get(map_key(" ".join(lines)), whole.word)
    if whole.word not in ("superseded", "rejected"):
        whole.references.pop("superseded_by", None)
    return whole


def not_understood(lines: list[str], labelled: str = "") -> str:
    """The report for a status, or for the value of a `labelled` line that may be one."""
    wording, key = one_line(labelled or " ".join(lines), 100), map_key(" ".join(lines))
    problem = f"`{wording}` is not understood" + (", and may be a status" if labelled else "")
    option = f", or pass --map-status '{key}=accepted'" if key else ""
    return f"{problem}; read as proposed. If it holds, write its status as `accepted`{option}"


class RecordName(NamedTuple):
    """A name such as `ADR-007`. `prefix` is in capitals, and is empty for a bare number."""

    prefix: str
    number: int
    alias: str


def split_name(text: str) -> tuple[RecordName | None, str]:
    """The record's name with which `text` begins, if any, and the rest of it."""
    match = re.match(_NAME, text)
    if match is None:
        return None, text
    prefix = match["prefix"] or ""
    is_code = prefix.isupper() and text[len(prefix)] in "-_"
    if prefix and not is_code and not has_phrase(prefix, "record"):
        return None, text
    prefix = prefix.upper().replace("_", "-").replace("ADRS", "ADR")
    number = int(match["digits"])
    alias = f"ADR-{number:04}" if prefix in ("", "ADR") else f"{prefix}-{match['digits']}"
    return RecordName(prefix, number, alias), text[match.end() :]


def split_title(heading: str) -> tuple[RecordName | None, str]:
    """The name in a title such as "ADR-7: Use X" or "7. Use X", and the title without it."""
    name, rest = split_name(heading.removeprefix("["))
    separator = re.match(r"\]? ?[.:：–—-] +|：|\] +", rest)
    if name and not separator and has_phrase(name.prefix, "record"):
        separator = re.match(r" +|$", rest)
    return (name, rest[separator.end() :] or heading) if name and separator else (None, heading)


def is_named_as_record(text: str) -> bool:
    """Whether a file's name or a title begins like `ADR-7`, `ACME-ADR-7` or `rfc-caching`."""
    if name := split_name(text)[0]:
        return has_phrase(name.prefix, "record")
    return bool(re.match(r"(?i)(adr|rfc)\W+\w", text))


def names_collection(text: str) -> bool:
    """Whether a name or a title ends in words such as "decisions" or "decision log"."""
    words = f" {plain_words(split_name(text)[1])}"
    return any(words.endswith(f" {phrase}") for phrase in phrases("collection"))
