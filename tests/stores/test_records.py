"""Decision records and logs, in the forms that people write them."""

from datetime import date

import pytest

from memory.originals.draft import Options, SkipFile
from memory.originals.reading import holds_decisions, read

FORM = "## Context\n\nThe kiln cracks.\n\n## Decision\n\nFire slowly.\n"


def drafts(text, name="adr/0004-kiln.md", **options):
    return read(name, text.encode(), Options(**options))


def record(opening, ending="", **options):
    (draft,) = drafts(f"# Kiln\n\n{opening}\n\n{FORM}\n{ending}", **options)
    return draft


def suggested_map(draft, status):
    return {draft.unmapped["status"].partition("--map-status '")[2].partition("=")[0]: status}


@pytest.mark.parametrize(
    "text",
    [
        "---\nStatus: Approved\nDatum: 09.04.2024\ndeciders: Uma\n---\n# Kiln",
        '+++\nstatus = "approved"\ndate = 2024-04-09\n[extra]\nowner = "Uma"\n+++\n# Kiln',
        "# Kiln\n- Status: approved\n- Date: 2024-04-09, revised 2025-01-01\n- Deciders: Uma",
        "# Kiln\n**Status**: Approved\n**Date:** April 9, 2024\n**Owner:** Uma\n**Team:** Clay",
        "# Kiln\n**Status:** Approved | **Review:** open | **Owner:** Uma | **Date:** 2024-04-09",
        "# Kiln\nDate: 2024-04-09<br>Status: ✅ Approved<br>Owner: Uma\n---",
        "# Kiln\n| | |\n|-|-|\n| Date | 2024-04-09 |\n| **Status** | Approved |\n| Owner | Uma |",
        "# Kiln\n| Status | Approved |\n|-|-|\n| Date | 9 Apr 2024 |\n| Owner(s) | Uma |",
        "# Kiln\n| Owner | Status | Date |\n|-|-|-|\n| Uma | Approved | 2024-04-09 |",
        "# Kiln\nOwner: Uma\nStatus | Date\n:-- | --:\nApproved | 2024-04-09",
        "> Moved here.\n\n![badge](b.svg)\n\n# ADR-4: Kiln\n## Status\nApproved (2024-04-09)\n"
        "## Deciders\nUma",
        "# Kiln\n## Metadaten\n- Status: Angenommen\n- Datum: 9. April 2024\n- Entscheider: Uma",
        "# Kiln\n> Statut : accepté le 9 avril 2024\n> Décideurs : Uma",
        "# Kiln\nEstado: Aceptada\nFecha: 9 de abril de 2024\nResponsable: Uma",
        "# Kiln\n## ステータス\n承認済み\n## 日付\n2024年4月9日\n## 決定者\nUma",
        "## 4. Kiln\n### Status: Approved\n### Date\n2024-04-09\n### Owner\nUma",
        "# Title\nKiln\n# Status\nApproved\n# Date\n2024-04-09\n# Owner\nUma",
        "# Kiln\n<!-- Status: draft -->\n```\nStatus: rejected\n```\n**Status**\nApproved\n\n"
        "Date: 2024-04-09\nOwner: Uma",
        f"# Kiln\n{FORM}# Shelves\n## Status\nFinal\nDate: 2024-04-09\nOwner: Uma",
    ],
)
def test_every_layout_gives_the_same_record(text):
    (draft,) = drafts(text, owner="nobody")
    values = [draft.fields.get(key) for key in ("type", "title", "status", "created", "owner")]
    assert values == ["decision", "Kiln", "accepted", date(2024, 4, 9), "Uma"]
    assert (draft.unmapped, draft.names) == ({}, ("adr/0004-kiln.md", "adr#4"))


@pytest.mark.parametrize(
    ("wording", "status"),
    [
        ("Final", "accepted"),
        (":tada: **Done**", "accepted"),
        ("Accepted (March 2024)", "accepted"),
        ("Accepted on 03/04/2024", "accepted"),
        ("- 2024-05-01 Accepted\n- 2024-04-01 Proposed", "accepted"),
        ("- 2024-04-01: Accepted\n- 2025-05-01: Deprecated", "archived"),
        ("- [ ] Proposed\n- [x] Accepted\n- [ ] Superseded by ADR-9", "accepted"),
        ("| Date | Status |\n|-|-|\n| 2024-01-01 | Draft |\n| 2024-02-02 | Accepted |", "accepted"),
        ("Accepted\n\nAmended by [17. Data](0017-data.md)", "accepted"),
        ("Accepted\n\nPartly supersedes ADR 1", "accepted"),
        ("Partly superseded", "accepted"),
        ("Teilweise ersetzt durch ADR-1", "accepted"),
        ("Rejected\n\nAmended by 7", "rejected"),
        ("~~Accepted~~ Withdrawn", "rejected"),
        ("Abgelehnt", "rejected"),
        ("Deprecated", "archived"),
        ("Superseded", "superseded"),
        ("### On hold", "proposed"),
        ("承認待ち", "proposed"),
    ],
)
def test_statuses_that_are_understood(wording, status):
    draft = record(f"## Status\n\n{wording}", status="accepted")
    assert (draft.fields["status"], draft.unmapped) == (status, {})
    assert not draft.fields.keys() & {"supersedes", "superseded_by"}


@pytest.mark.parametrize("layout", ["## Status\n\n{}", "Status: {}"])
@pytest.mark.parametrize(
    "wording",
    [
        *("Accepted, but no longer valid", "Implemented, then removed", "Accepted?", "🟢"),
        *("Not accepted", "Nicht akzeptiert", "未承認", "Final review", "Simmering since May"),
        *("Accepted if the budget allows", "Approved (pending a safety check)", "Accepted by Uma"),
        *("Accepted / Implemented", "Proposed → Accepted", "Accepted, later reverted"),
        *("Rejected: too slow", "This decision was reverted.", "~~Accepted~~"),
        "Accepted\nuntil the kiln is sold",
        "Accepted 2020-01-01 – 2021-01-01",
        "accepted | rejected | superseded by ADR-9",
        "Proposed\n- Accepted\n- Rejected\n- Superseded by ADR-9",
        "Accepted\n\nDeprecated: 2025-01-01",
        "Accepted, supersedes the cooling rule of ADR-1",
        "Accepted; step 2 is superseded by ADR-1",
        "Superseded by ADR-1 (partially)",
    ],
)
def test_any_other_status_binds_nothing_until_it_is_mapped(layout, wording):
    draft = record(layout.format(wording), status="accepted")
    assert (draft.fields["status"], draft.states_no_status) == ("proposed", False)
    assert wording.split()[0] in draft.unmapped["status"]
    assert not draft.fields.keys() & {"supersedes", "superseded_by"}
    mapped = record(layout.format(wording), map_status=suggested_map(draft, "archived"))
    assert (mapped.fields["status"], mapped.unmapped) == ("archived", {})


def test_a_mapped_word_follows_the_same_grammar():
    words = {"Blessed": "accepted"}
    blessed = record("Status: **blessed** on 2024-01-02, supersedes ADR-1", map_status=words).fields
    assert (blessed["status"], blessed["supersedes"]) == ("accepted", ("adr#1",))
    assert record("Status: blessed?", map_status=words).fields["status"] == "proposed"


@pytest.mark.parametrize(
    "text",
    [
        "# Kiln\n\n- **状态**：已废弃\n- **日期**：2026-02-03\n\n## 背景\n\n窑。",
        "# Kiln\n\n## Статус\n\nОтклонено\n\n## Контекст\n\nПечь.",
        f"---\nstate: dead\n---\n# Kiln\n{FORM}",
        f"# Kiln\n\n| Field | |\n|-|-|\n| Situação | Rejeitada |\n\n{FORM}",
        f"# Kiln\n\n**Draft**\n\n{FORM}",
    ],
)
def test_an_unknown_label_may_state_a_status(text):
    (draft,) = drafts(text, status="accepted")
    assert (draft.fields["status"], draft.states_no_status) == ("proposed", False)
    assert "may be a status" in draft.unmapped["status"]
    (mapped,) = drafts(text, map_status=suggested_map(draft, "accepted"))
    assert mapped.fields["status"] == "accepted"


@pytest.mark.parametrize(
    "opening", ["", "Date: 2024-01-02\nAuthor: Uma\nSupersedes: ADR-1", "We agreed on it."]
)
def test_the_default_status_is_for_a_record_that_states_none(opening):
    assert record(opening).fields["status"] == "proposed"
    draft = record(opening, status="accepted")
    assert (draft.fields["status"], draft.states_no_status) == ("accepted", True)


@pytest.mark.parametrize(
    "text",
    [
        "> [!WARNING]\n> Deprecated.\n\nStatus: accepted",
        "> **Note:** This record is superseded by ADR-7.\n\nStatus: Accepted",
        "Status: Accepted\nSuperseded by: ADR-7 (in part)",
        "Status: Accepted\n\n## Status\n\nAccepted, but no longer valid",
        "- Status: Accepted\n  - given up in May",
        "## Status\n\nAccepted\n\nWe no longer do this.",
        "## Status\n\n```\nRejected\n```",
        "![status](https://example.org/badge/deprecated.svg)",
    ],
)
def test_what_may_end_a_record_is_reported(text):
    draft = record(text, status="accepted")
    assert (draft.fields["status"], list(draft.unmapped)) == ("proposed", ["status"])


@pytest.mark.parametrize(
    "ending",
    [
        "## Amendment\n\n### Status\n\nRejected",
        "## Amendment\n\n## Status\n\nRejected",
        "## Options\n\n### Gas\nStatus: rejected\n\n### Wood\nStatus: rejected",
        "## Links\n\n- [ADR-2](0002-x.md), superseded by ADR-3\n- Status: rejected",
        "## Notes\n\nThe old kiln was replaced by ADR-3. This decision supersedes ADR-1.",
    ],
)
def test_prose_and_what_is_said_of_other_things_do_not_count(ending):
    draft = record("## Status\n\nAccepted", ending)
    assert (draft.fields["status"], draft.unmapped) == ("accepted", {})
    assert "supersedes" not in draft.fields


def test_disagreement_and_ambiguity_are_reported():
    (draft,) = drafts("---\nstatus: rejected\n---\n# Kiln\nStatus: accepted\nDate: 03/04/2024")
    assert draft.fields["status"] == "rejected"
    assert "also says `accepted`" in draft.unmapped["status"]
    assert "ambiguous" in draft.unmapped["date"]
    partly = record("Status: Accepted\nSupersedes: ADR-1 (in part)")
    assert (partly.fields["status"], partly.fields.get("supersedes")) == ("accepted", None)
    assert "`supersedes: ADR-1 (in part)`" in partly.unmapped["supersedes"]


@pytest.mark.parametrize(
    ("text", "supersedes", "superseded_by"),
    [
        ("Status: Accepted (supersedes ADR-1, ADR 2 and ADR-0003)", "adr#1 adr#2 adr#3", ""),
        ("Status: Accepted; replaces 1 and #2", "adr#1 adr#2", ""),
        ("Status: Superseded on 2025-01-02 (see RFC-12)", "", "RFC-12"),
        ("Status: Superseded by ADR-7, supersedes ADR-1", "adr#1", "adr#7"),
        ("Status: Accepted, superseded by 2", "", "adr#2"),
        ("Status: Superseded by Gas firing", "", "Gas firing"),
        ("## Status\nSuperceded by [2. New](./0002-new%20kiln.md#top)", "", "adr/0002-new kiln.md"),
        ("## Status\nAccepted\n\nSupercedes [1](../old/1.md)", "old/1.md", ""),
        (
            "Status: Accepted\nSupersedes:\n- 0001-a.md\n- [[0002-b]]",
            "adr/0001-a.md adr/0002-b.md",
            "",
        ),
        ("Status: Accepted\nSupersedes: [D-2](/DECISIONS.md#d-2-gas)", "DECISIONS.md#2", ""),
        ("Status: Accepted\nSupersedes: Wood firing", "Wood firing", ""),
        ("Status: Accepted\nSupersedes: none (a new topic)\nSuperseded by: —", "", ""),
        ("Status: Accepted\nSuperseded by: ADR-XXXX", "", ""),
        ("Status: Accepted\n\nReplaces the wood kiln, which was superseded by ADR-2.", "", ""),
        ("Status: Accepted\n\nReplaces the wood kiln.", "", ""),
        ("Status: Accepted\n## Links\n- Supersedes [1](1.md)", "adr/1.md", ""),
        ("## Status\n\n> Superseded by ADR-7\n\nAccepted", "", "adr#7"),
        ("Status: Ersetzt durch ADR-7", "", "adr#7"),
        ("Status: Ersetzt (siehe ADR-7)", "", "adr#7"),
        ("## Status\nAkzeptiert\n\nErsetzt ADR-1", "adr#1", ""),
        ("ステータス: ADR-7により置き換え", "", "adr#7"),
        ("ステータス: 承認（ADR-1を置き換える）", "adr#1", ""),
    ],
)
def test_supersession(text, supersedes, superseded_by):
    draft = record(text)
    keys = [" ".join(draft.fields.get(key, ())) for key in ("supersedes", "superseded_by")]
    assert (keys, draft.unmapped) == ([supersedes, superseded_by], {})
    assert draft.fields["status"] == ("superseded" if superseded_by else "accepted")


@pytest.mark.parametrize(
    ("written", "target", "is_meant"),
    [
        ("POT-ADR-1", "adr/POT-ADR-0001-a.md", True),
        ("ADR-1", "adr/POT-ADR-0001-a.md", True),
        ("RFC 12", "adr/RFC-12-b.md", True),
        ("RFC 12", "rfcs/rfc-012-b.md", True),
        ("20240102-c", "adr/20240102-c.md", True),
        ("ADR-12", "adr/old/0012-d.md", True),
        ("[3](0003-e/README.md)", "adr/0003-e/README.md", True),
        ("ADR-12", "adr/RFC-12-b.md", False),
        ("RFC-12", "adr/0012-d.md", False),
        ("ADR-9", "other/adr/0009-f.md", False),
        ("[ADR-9](https://example.org/adr/0009-f.md)", "adr/0009-f.md", False),
    ],
)
def test_a_reference_is_one_of_its_targets_names(written, target, is_meant):
    (reference,) = record(f"Status: accepted\nSupersedes: {written}").fields["supersedes"]
    assert (reference in record("Status: accepted", name=target).names) is is_meant


@pytest.mark.parametrize(
    "head",
    [
        "# X\n\n* Deciders: [ops](https://example.org/ops), [web](mailto:web@example.org)",
        "# X\n\n* Deciders: [ops, web] <!-- optional -->",
        "# X\n\n* Deciders:\n  * ops\n  * web\n* Story: none",
        "# X\n\n**Decision makers:**\n\n- ops\n- web\n\nA remark.",
        "# X\n\n## Deciders\n\n- [[ops]]\n- [[teams/frontend|web]]",
        "---\ndecision-makers: ['[[ops]]', web]\n---\n# X",
    ],
)
def test_deciders_are_names_and_not_links(head):
    (draft,) = drafts(f"{head}\n\n## Decision Outcome\n\nThis.\n", "d/0001-x.md")
    assert draft.fields["owner"] == "ops, web"


def test_a_records_frontmatter():
    head = (
        "status: Agreed\ndate: 2024-02-03\ninformed: all\nfiles: ['kiln/**']\nsupersededBy: [P-9]"
    )
    (draft,) = drafts(f"---\n{head}\n---\n{FORM}")
    assert (draft.fields["applies_to"], draft.fields["superseded_by"]) == (("kiln/**",), ("P-9",))
    assert draft.properties == "Original properties:\n- status: Agreed\n- informed: all"
    assert (list(draft.unmapped), draft.fields["aliases"]) == (["informed"], ("ADR-0004",))


LOG = """# Decision log

We decide on Fridays.

## 2024

### D-1: Fire with wood
Status: accepted

- It is cheap.

### D-2: Fire with gas
Status: accepted (supersedes D-1)

#### Options
##### Coal
Status: rejected

### Update the shelves yearly
#### Status
Rejected

## Template
Status: accepted
"""


def test_a_log_gives_a_decision_for_each_entry():
    wood, gas, *_ = found = drafts(LOG, "DECISIONS.md")
    assert [(draft.section, draft.fields["status"], draft.line) for draft in found] == [
        ("d-1", "accepted", 7),
        ("d-2", "accepted", 12),
        ("update-the-shelves-yearly", "rejected", 19),
        ("top", "active", 1),
    ]
    assert set(gas.fields["supersedes"]) < set(wood.names)
    for draft in found:
        for number, line in enumerate(draft.body.split("\n"), draft.line - 1):
            assert line in ("", LOG.split("\n")[number])


def test_a_table_with_a_decision_in_each_row():
    rows = "| 1 | Use wood | Superseded by 2 | Cheap |\n| 2 | Use gas | Approved | Even |"
    wood, gas = drafts(f"# Decisions\n\n| # | Decision | Status | Why |\n|-|-|-|-|\n{rows}", "l.md")
    assert (gas.fields["title"], gas.fields["status"], gas.line) == ("Use gas", "accepted", 6)
    assert (wood.fields["superseded_by"], gas.names) == (("l.md#2",), ("l.md#2-use-gas", "l.md#2"))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("design/rfc-glaze.md", "Status: proposed\n\n# Glaze", True),
        ("adr/0003-glaze/README.md", "# Glaze\n\nStatus: accepted", True),
        ("adr/0007-use-a-template-engine.md", "Text.", True),
        ("adr/0008-broken.md", "---\na: 1\ntitle: a\ntitle: b\n---", True),
        ("notes/choices.md", LOG, True),
        ("notes/glaze.md", f"# Glaze\nStatus: accepted\n{FORM}", True),
        ("notes/glaze.md", "---\ntype: adr\n---\nMatt.", True),
        ("docs/adr-008-glaze.md", "# Glaze\n\nMatt.", True),
        ("ops/007-glaze.md", "# Glaze\n\nStatus: accepted", False),
        ("p/12-04-SUMMARY.md", "# Plan\n## Status: COMPLETE\n## Context\n## Decisions Made", False),
        ("docs/01-intro.md", "---\nstatus: draft\n---\n# Intro", False),
        ("tasks/TASK-012.md", "# Sweep\n\nStatus: done", False),
        ("docs/roadmap.md", "# Roadmap\n## Gas\nStatus: done\n## Wood\nStatus: open", False),
        ("adr/README.md", f"# How we write them\n## Status\nOne word.\n{FORM}", False),
        ("decisions.md", "| Decision | Status |\n|-|-|\n| [Gas](1.md) | accepted |", False),
    ],
)
def test_which_files_hold_decisions(name, text, expected):
    assert holds_decisions(name, text.encode()) is expected


@pytest.mark.parametrize("name", ["ADR-004.md", "0004-we-write-down-decisions.md", "decisions.md"])
def test_a_record_is_no_log_though_its_parts_have_statuses(name):
    parts = "## Gas\nStatus: rejected\n## Wood\nStatus: rejected\n## Consequences"
    (draft,) = drafts(f"# Kiln\nStatus: accepted\n{FORM}{parts}", name)
    assert (draft.section, draft.fields["status"]) == ("", "accepted")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("adr/0000-adr-template-de.md", "template"),
        ("adr/POT-ADR-0000-template.md", "template"),
        ("adr/README.md", "index"),
    ],
)
def test_templates_and_indexes_are_skipped(name, reason):
    with pytest.raises(SkipFile, match=reason):
        record("Status: approved", name=name)
