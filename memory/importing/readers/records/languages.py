"""The words of decision records. To add a language, add a table with the keys that it needs.

Each value is a list of phrases with commas between them. Letter case and markup do not count.
"""

ENGLISH = {
    # Labels, which may also be headings.
    "status": "status, current status, decision status, adr status, status history",
    "date": "date, created, decision date, date decided, decided on, date created, creation date, "
    "date accepted, created on, created at",
    "owner": "deciders, decider, decision makers, decision maker, decided by, owner, owners, "
    "decision owner",
    "title": "title",
    "id": "id, no, number, adr",
    "supersedes": "supersedes, supersede, superseding, replaces, obsoletes",
    "superseded_by": "superseded by, replaced by, obsoleted by, deprecated by, superseded with, "
    "deprecated in favor of, deprecated in favour of",
    # Sections. An aside is about something other than the record itself.
    "context": "context, context and problem statement, background, problem statement",
    "decision": "decision",
    "outcome": "decision outcome",
    "consequences": "consequences",
    "metadata": "metadata, meta, header, document information, document control",
    "links": "links, related, related decisions, related adrs, related records, references, "
    "related documents, see also, more information, relations, relationships",
    "aside": "amendment, amendments, addendum, update, updates, option, options, alternative, "
    "alternatives, considered, pros and cons, example, examples, appendix, template, format",
    # Statuses.
    "accepted": "accepted, approved, active, adopted, agreed, decided, implemented, amended, done, "
    "final, finalized, finalised, ratified, shipped, complete, completed, in effect, in force",
    "proposed": "proposed, proposal, pending, draft, review, in review, under review, on hold, "
    "open, in discussion, under discussion, deferred, postponed, wip, work in progress",
    "rejected": "rejected, declined, withdrawn, abandoned, cancelled, canceled, dropped",
    "superseded": "superseded, replaced",
    "archived": "deprecated, obsolete, obsoleted, retired, archived, reverted, reversed, revoked, "
    "rolled back",
    # Statuses that tasks and pages have too, so that they are no sign of a decision.
    "everyday": "active, done, final, complete, completed, shipped, implemented, pending, draft, "
    "open, review, in review, on hold, wip, work in progress, archived, deprecated, cancelled, "
    "canceled",
    # The words around a status or a claim of supersession.
    "doubt": "not, never, if, unless, once, when, pending, awaiting, subject to, provided, review, "
    "draft, proposal, conditionally, conditional, provisionally, tentatively, maybe",
    "condition": "if, unless, once, pending, awaiting, subject to, provided, conditionally, "
    "conditional, provisionally, provisional, tentatively, tentative",
    "denial": "no, false, not yet",
    "partly": "partly, partially, partial, part, parts, portion, portions, section, sections, "
    "only, mostly, largely, except, aspects",
    "filler": "this, the, adr, rfc, record, decision, decisions, made, document, proposal, it, is, "
    "was, has, been, now, later, then, since, currently, fully, entirely, also, and, but, note, "
    "warning, important, caution",
    "joiner": "on, in, at, by, as of, since, see",
    "itself": "this",
    "and": "and",
    "or": "or",
    "nothing": "n a, na, none, nothing, no, nil, null, not applicable, not yet, tbd, empty",
    # The words in the names of files and folders.
    "record": "adr, adrs, madr, rfc, rfcs, decision, decisions, dr",
    "collection": "adr, adrs, rfc, rfcs, decisions, decision records, decision record, "
    "decision log, decisionlog, decision register",
    "template": "template",
}
GERMAN = {
    "status": "status",
    "date": "datum, entscheidungsdatum, erstellt, erstellt am, entschieden am",
    "owner": "entscheider, entscheiderin, entscheider innen, entscheidungsträger, verantwortlich",
    "title": "titel",
    "id": "nr, nummer",
    "supersedes": "ersetzt",
    "superseded_by": "ersetzt durch, ersetzt von, abgelöst durch, abgelöst von, überholt durch",
    "context": "kontext, kontext und problemstellung, hintergrund, problemstellung",
    "decision": "entscheidung",
    "outcome": "entscheidungsergebnis, ergebnis der entscheidung",
    "consequences": "konsequenzen, folgen, auswirkungen",
    "metadata": "metadaten",
    "links": "verweise, referenzen, verwandte adrs, verwandte entscheidungen, siehe auch",
    "aside": "nachtrag, ergänzung, änderung, optionen, alternativen, betrachtete, beispiel, anhang",
    "accepted": "akzeptiert, angenommen, beschlossen, entschieden, genehmigt, freigegeben, "
    "umgesetzt, implementiert, gültig, aktiv",
    "proposed": "vorgeschlagen, vorschlag, entwurf, offen, in prüfung, in diskussion",
    "rejected": "abgelehnt, verworfen, zurückgezogen",
    "superseded": "ersetzt, abgelöst",
    "archived": "veraltet, überholt, obsolet, zurückgenommen, archiviert",
    "everyday": "umgesetzt, implementiert, aktiv, entwurf, offen, archiviert",
    "doubt": "nicht, falls, wenn, sofern, vorbehaltlich, vorbehalt, vorläufig",
    "condition": "falls, wenn, sofern, vorbehaltlich, unter vorbehalt, vorläufig",
    "partly": "teilweise, teil, teile, teilen, abschnitt, nur",
    "filler": "diese, dieser, dieses, die, das, entscheidung, ist, wurde, jetzt, später, und, "
    "aber, hinweis",
    "joiner": "am, im, seit, durch, von, siehe",
    "itself": "diese, dieses, diesen",
    "and": "und",
    "or": "oder",
    "nothing": "keine, keiner, keines, keins, nichts, entfällt",
    "record": "entscheidung, entscheidungen",
    "collection": "entscheidungen, architekturentscheidungen",
    "template": "vorlage",
    "months": "januar, februar, märz, april, mai, juni, juli, august, september, oktober, "
    "november, dezember",
}
JAPANESE = {
    "status": "ステータス, 状態",
    "date": "日付, 決定日, 作成日",
    "owner": "決定者, 意思決定者",
    "title": "タイトル",
    "supersedes": "を置き換える, を置き換え, を置換, 置き換え対象",
    "superseded_by": "により置き換え, によって置き換え, に置き換え, で置き換え, により置換, "
    "によって置換, で置換, 後継",
    "context": "コンテキスト, 背景, 文脈",
    "decision": "決定, 決定事項, 決定内容",
    "consequences": "結果, 影響",
    "metadata": "メタデータ",
    "links": "関連, 参照, 参考, 参考資料, リンク, 関連adr",
    "aside": "代替案, 選択肢, 検討した選択肢, 追記, 案",
    "accepted": "承認, 承認済, 承認済み, 採用, 採用済み, 採択, 受理, 決定, 決定済み, 確定, "
    "実装済み",
    "proposed": "提案, 提案中, 提案済み, 検討中, 承認待ち, 下書き, ドラフト, 保留",
    "rejected": "却下, 否認, 棄却, 不採用",
    "superseded": "置き換え, 置き換え済み, 置換, 置換済み",
    "archived": "廃止, 廃止済み, 非推奨",
    "condition": "条件付き, 暫定",
    "partly": "一部, 部分的",
    "nothing": "なし, 無し, 該当なし",
    "template": "テンプレート",
}
FRENCH = {
    "status": "statut, état",
    "owner": "décideurs, décideur",
    "title": "titre",
    "supersedes": "remplace",
    "superseded_by": "remplacé par, remplacée par",
    "context": "contexte",
    "decision": "décision",
    "consequences": "conséquences",
    "links": "liens, références",
    "accepted": "accepté, acceptée, approuvé, approuvée, adopté, adoptée, validé, validée",
    "proposed": "proposé, proposée, brouillon",
    "rejected": "rejeté, rejetée, refusé, refusée",
    "superseded": "remplacé, remplacée",
    "archived": "obsolète, déprécié, dépréciée",
    "doubt": "non, pas, si, sous réserve",
    "condition": "si, sous réserve",
    "partly": "partiellement, partie",
    "joiner": "le, par, depuis, voir",
    "and": "et",
    "or": "ou",
    "nothing": "aucun, aucune, néant",
    "collection": "décisions",
    "template": "modèle",
    "months": "janvier, février, mars, avril, mai, juin, juillet, août, septembre, octobre, "
    "novembre, décembre",
}
SPANISH = {
    "status": "estado",
    "date": "fecha",
    "owner": "decisores, responsable, responsables",
    "title": "título",
    "supersedes": "reemplaza, reemplaza a, sustituye, sustituye a",
    "superseded_by": "reemplazado por, reemplazada por, sustituido por, sustituida por",
    "context": "contexto",
    "decision": "decisión",
    "consequences": "consecuencias",
    "links": "enlaces, referencias",
    "aside": "alternativas, opción, opciones",
    "accepted": "aceptado, aceptada, aprobado, aprobada",
    "proposed": "propuesto, propuesta, borrador",
    "rejected": "rechazado, rechazada",
    "superseded": "reemplazado, reemplazada, sustituido, sustituida",
    "archived": "obsoleto, obsoleta, deprecado, deprecada",
    "partly": "parcialmente, parte",
    "joiner": "el, por, desde, ver",
    "and": "y",
    "nothing": "ninguno, ninguna",
    "collection": "decisiones",
    "template": "plantilla",
    "months": "enero, febrero, marzo, abril, mayo, junio, julio, agosto, septiembre, octubre, "
    "noviembre, diciembre",
}
LANGUAGES = (ENGLISH, GERMAN, JAPANESE, FRENCH, SPANISH)
