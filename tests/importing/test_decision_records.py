"""Decision records and logs, in the forms that people write them."""

from datetime import date
from pathlib import Path

import pytest
from originals import put, reasons, results

from memory.importing.drafts import SkipFile
from memory.importing.readers.plain_markdown import holds_decisions, read_pages
from memory.notes.frontmatter import Document

FORM = "## Context\n\nThe kiln cracks.\n\n## Decision\n\nFire slowly.\n"


def drafts(text, name="adr/0004-kiln.md", words=None):
    return read_pages(Path("/work", name), Document(text.encode()), None, False, words or {})


def record(opening, ending="", **options):
    (draft,) = drafts(f"# Kiln\n\n{opening}\n\n{FORM}\n{ending}", **options)
    return draft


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
        "> Moved here.\n\n![badge](b.svg)\n\n# ADR-4: Kiln\n## Status\nApproved (2024-04-09)\n"
        "## Deciders\nUma",
        "# Kiln\n## Metadaten\n- Status: Angenommen\n- Datum: 9. April 2024\n- Entscheider: Uma",
        "# Kiln\n## ステータス\n承認済み\n## 日付\n2024年4月9日\n## 決定者\nUma",
        "## 4. Kiln\n### Status: Approved\n### Date\n2024-04-09\n### Owner\nUma",
        "# Title\nKiln\n# Status\nApproved\n# Date\n2024-04-09\n# Owner\nUma",
        "# Kiln\n<!-- Status: draft -->\n```\nStatus: rejected\n```\n**Status**\nApproved\n\n"
        "Date: 2024-04-09\nOwner: Uma",
    ],
)
def test_every_layout_gives_the_same_record(text):
    (draft,) = drafts(text)
    read = [draft.fields.get(key) for key in ("type", "title", "status", "created", "owner")]
    assert read == ["decision", "Kiln", "accepted", date(2024, 4, 9), "Uma"]
    assert draft.unmapped == {}


@pytest.mark.parametrize(
    ("wording", "status"),
    [
        ("Final", "accepted"),
        (":tada: **Done**", "accepted"),
        ("Accepted, though not yet built", "accepted"),
        ("Accepted / Implemented", "accepted"),
        ("Accepted. The glaze plan was\nrejected in spring.", "accepted"),
        ("Accepted\n\nProposed by Uma", "accepted"),
        ("Accepted\n\nRejected options are below.", "accepted"),
        ("- 2024-05-01 Accepted\n- 2024-04-01 Proposed", "accepted"),
        ("- [ ] Proposed\n- [x] Accepted\n- [ ] Superseded", "accepted"),
        ("| Date | Status |\n|-|-|\n| 2024-01-01 | Draft |\n| 2024-02-02 | Accepted |", "accepted"),
        ("Proposed → Accepted", "accepted"),
        ("Proposed (implemented in a prototype)", "proposed"),
        ("Accepted, later reverted", "archived"),
        ("Accepted (deprecated in 2025)", "archived"),
        ("This decision was reverted.", "archived"),
        ("Abgelehnt", "rejected"),
        ("承認待ち", "proposed"),
        ("Accepted?", None),
        ("Not accepted", None),
        ("Nicht akzeptiert", None),
        ("未承認", None),
        ("Final review", None),
        ("Accepted if the budget allows", None),
        ("Approved (pending a safety check)", None),
        ("accepted | rejected | superseded by ADR-9", None),
        ("- Proposed\n- Accepted\n- Rejected\n- Superseded", None),
        ("Accepted\n\nProposed", None),
        ("Simmering since May", None),
        ("🟢", None),
    ],
)
def test_statuses(wording, status):
    draft = record(f"## Status\n\n{wording}")
    assert (draft.fields["status"], draft.status_is_unknown) == (status or "proposed", not status)
    if status is None:
        word = draft.unmapped["status"].partition("--map-status '")[2].partition("=")[0]
        mapped = record(f"## Status\n\n{wording}", words={word: "archived"})
        assert (mapped.fields["status"], mapped.unmapped) == ("archived", {})


def test_a_mapped_word_is_still_doubted():
    words = {"Blessed": "accepted"}
    assert record("Status: blessed by Uma", words=words).fields["status"] == "accepted"
    assert record("Status: blessed?", words=words).status_is_unknown


@pytest.mark.parametrize(
    "ending",
    [
        "## Amendment\n\n### Status\n\nRejected",
        "## Amendment\n\n## Status\n\nRejected",
        "## Options\n\n### Gas\nStatus: rejected\n\n### Wood\nStatus: rejected",
        "## Links\n\n- [ADR-2](0002-x.md), superseded by ADR-3\n- Status: rejected",
        "## Notes\n\nThe old kiln was replaced by ADR-3.",
    ],
)
def test_what_is_said_of_other_things_does_not_count(ending):
    draft = record("## Status\n\nAccepted", ending)
    assert (draft.fields["status"], draft.unmapped) == ("accepted", {})


def test_disagreement_and_ambiguity_are_reported():
    (draft,) = drafts("---\nstatus: rejected\n---\n# Kiln\nStatus: accepted\nDate: 03/04/2024")
    assert draft.fields["status"] == "rejected"
    assert "also says `accepted`" in draft.unmapped["status"]
    assert "ambiguous" in draft.unmapped["date"]
    assert record("> [!WARNING]\n> Deprecated.\n\nStatus: accepted").fields["status"] == "archived"


@pytest.mark.parametrize(
    ("text", "supersedes", "superseded_by"),
    [
        ("Status: Accepted (supersedes ADR-1, ADR-2 and ADR-3)", "ADR-1 ADR-2 ADR-3", ""),
        ("Status: Accepted; replaces 1 and 2", "1 2", ""),
        ("Status: Accepted, supersedes ADR-1 as ADR-2 foresaw", "ADR-1", ""),
        ("Status: Superseded on 2025-01-02 (see RFC-12)", "", "RFC-12"),
        ("Status: Superseded by\nADR-7", "", "ADR-7"),
        ("Status: Superseded by ADR-7, supersedes ADR-1", "ADR-1", "ADR-7"),
        ("Status: Superseded by 7: Gas", "", "7"),
        ("Status: Accepted\nSupersedes:\n- ADR-1\n- ADR-2", "ADR-1 ADR-2", ""),
        ("Status: Accepted\nSupersedes: none (a new topic)\nSuperseded by: —", "", ""),
        ("Status: Accepted\nSuperseded by: ADR-XXXX", "", ""),
        ("Status: Accepted\n\nReplaces the wood kiln, which was superseded by ADR-2.", "", ""),
        ("> **Note:** This record is superseded by ADR-7.\n\nStatus: Accepted", "", "ADR-7"),
        ("Status: Accepted\n## Related\n- ADR-1 (superseded by this record)", "ADR-1", ""),
        ("Status: Accepted\n## Why\nIt is hot. This decision supersedes ADR-1.", "ADR-1", ""),
        ("Status: Accepted, supersedes ADR-1 and 2", "ADR-1 2", ""),
        ("Status: Accepted (replaces the old plan)", "replaces the old plan", ""),
        ("## Status\n\n> Superseded by ADR-7\n\nAccepted", "", "ADR-7"),
        ("Status: Ersetzt durch ADR-7", "", "ADR-7"),
        ("Status: Ersetzt (siehe ADR-7)", "", "ADR-7"),
        ("Status: Akzeptiert, ersetzt ADR-1", "ADR-1", ""),
        ("ステータス: ADR-7により置き換え", "", "ADR-7"),
        ("ステータス: 承認（ADR-1を置き換える）", "ADR-1", ""),
    ],
)
def test_claims(text, supersedes, superseded_by):
    fields = record(text).fields
    read = [" ".join(fields.get(key, ())) for key in ("supersedes", "superseded_by")]
    assert read == [supersedes, superseded_by]
    assert fields["status"] == ("superseded" if superseded_by else "accepted")


@pytest.mark.parametrize(
    "text",
    [
        "Status: Accepted, supersedes the cooling rule of ADR-1",
        "Status: Accepted\nSupersedes: ADR-1 (in part)",
        "Status: Accepted; step 2 is superseded by ADR-1",
        "Status: Superseded by ADR-1 (partially)",
        "Status: Teilweise ersetzt durch ADR-1",
    ],
)
def test_a_part_that_is_superseded_is_only_reported(text):
    draft = record(text)
    assert draft.fields["status"] == "accepted"
    assert not draft.fields.keys() & {"supersedes", "superseded_by"}
    assert "`ADR-1`: only a part" in " ".join(draft.unmapped.values())


def test_references_by_every_kind_of_name(memory):
    for name in ("POT-ADR-0001-a", "RFC-12-b", "20240102-c", "old/0012-d", "0005-e"):
        put(f"adr/{name}.md", f"# Plan {name[-1]}\n\nStatus: accepted")
    put("other/adr/0009-f.md", "# Plan f\n\nStatus: accepted")
    claims = "POT-ADR-1, RFC 12, 20240102-c, ADR-12, [ADR 5](renamed.md), ADR-9, ADR-77"
    put("adr/0020-new.md", f"# New\n\n- Status: accepted\n- Supersedes: {claims}")
    put("adr/0021-lost.md", "# Lost\n\nStatus: superseded")
    imported = memory.import_notes(".", owner="Uma")
    assert {note.title for note in memory.binding()} == {"New", "Plan f"}
    dead_ends, lost = (each.reason for each in imported.unmapped)
    assert "`ADR-9`" in dead_ends and "`ADR-77`" in dead_ends
    assert "no successor" in lost
    assert memory.show("Plan c").created == date(2024, 1, 2)


LOG = """# Decision log

We decide on Fridays.

## 2024

### D-1: Fire with wood
Status: accepted

### D-2: Fire with gas
Status: accepted (supersedes D-1)

#### Options
##### Coal
Status: rejected

### Update the shelves yearly
#### Status
Rejected
"""


def test_a_log_gives_a_decision_for_each_entry(memory):
    put("DECISIONS.md", LOG)
    imported = memory.import_notes("DECISIONS.md", owner="Uma")
    assert {
        note.origin.partition("#")[2]: memory.show(note.id).status for note in imported.notes
    } == {
        "d-1": "superseded",
        "d-2": "accepted",
        "update-the-shelves-yearly": "rejected",
        "top": "active",
    }
    put("DECISIONS.md", LOG.replace("with gas", "with propane"))
    again = memory.import_notes("DECISIONS.md")
    assert sorted(results(again)) == ["unchanged", "unchanged", "unchanged", "updated"]


def test_a_table_with_a_decision_in_each_row(memory):
    rows = "| 1 | Use wood | Superseded by 2 | Cheap |\n| 2 | Use gas | Approved | Even |"
    put("log.md", f"# Decisions\n\n| # | Decision | Status | Why |\n|-|-|-|-|\n{rows}\n")
    memory.import_notes("log.md", owner="Uma")
    (gas,) = memory.binding()
    assert (gas.title, "- Why: Even" in gas.body) == ("Use gas", True)
    assert memory.show("Use wood").superseded_by == (gas.id,)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("design/rfc-glaze.md", "Status: proposed\n\n# Glaze", True),
        ("ops/007-glaze.md", "# Glaze\n\nStatus: accepted", True),
        ("adr/0003-glaze/README.md", "# Glaze\n\nStatus: accepted", True),
        ("adr/0007-use-a-template-engine.md", FORM, True),
        ("notes/choices.md", LOG, True),
        ("docs/adr-008-glaze.md", "# Glaze\n\nMatt.", True),
        ("docs/01-intro.md", "---\nstatus: draft\n---\n# Intro", False),
        ("tasks/TASK-012.md", "# Sweep\n\nStatus: done", False),
        ("docs/roadmap.md", "# Roadmap\n## Gas\nStatus: done\n## Wood\nStatus: open", False),
        ("adr/README.md", f"# How we write them\n## Status\nOne word.\n{FORM}", False),
        ("decisions.md", "| Decision | Status |\n|-|-|\n| [Gas](1.md) | accepted |", False),
        ("adr/POT-ADR-0000-template.md", f"# Name\nStatus: approved\n{FORM}", False),
        ("adr/new.md", f"# ADR-NNNN: Name\nStatus: proposed | accepted\n{FORM}", False),
    ],
)
def test_which_files_hold_decisions(name, text, expected):
    assert holds_decisions(Path("/work", name), text) is expected


@pytest.mark.parametrize("name", ["ADR-004.md", "0004-we-write-down-decisions.md", "decisions.md"])
def test_a_record_is_no_log_though_its_parts_have_statuses(name):
    parts = "## Gas\nStatus: rejected\n## Wood\nStatus: rejected\n## Consequences"
    (draft,) = drafts(f"---\nsupersededBy: [POT-9]\n---\n# Kiln\n{FORM}{parts}", name)
    assert (draft.section, draft.fields["superseded_by"]) == ("", ("POT-9",))


def test_a_stray_top_heading_does_not_end_the_record():
    (draft,) = drafts(f"# Kiln\n{FORM}# Shelves\n## Status\nFinal\n## Consequences\nFew.")
    assert draft.fields["status"] == "accepted"


def test_a_template_is_skipped():
    with pytest.raises(SkipFile, match="template"):
        drafts("# Vorlage\n## Status\n[Entwurf | Angenommen]", "adr/0000-adr-template-de.md")


def test_a_status_that_makes_no_decision_is_reported():
    (draft,) = drafts("# Glaze\n\nStatus: rejected", "notes/glaze.md")
    assert draft.fields["type"] == "lesson"
    assert "`rejected` was not applied" in draft.unmapped["status"]


def test_a_record_may_name_the_files_that_it_governs():
    (draft,) = drafts(f"---\nfiles: ['kiln/**']\n---\n{FORM}")
    assert draft.fields["applies_to"] == ("kiln/**",)


def test_plain_pages_with_toml_a_banner_or_a_date_in_their_name(memory):
    put(
        "n/a.md", '+++\ntitle = "Dry first"\ndate = 2021-06-07\ntags = ["clay"]\n+++\nOr it bursts.'
    )
    put("n/2023-08-09.md", "> Moved here.\n\n# Firing day\n\nHot.")
    put("n/c.md", "+++\ntitle = \n+++\nBroken.")
    imported = memory.import_notes("n")
    dry = memory.show("Dry first")
    assert (dry.created, dry.tags, dry.body) == (date(2021, 6, 7), ("clay",), "Or it bursts.")
    assert memory.show("Firing day").created == date(2023, 8, 9)
    assert ([each.field for each in imported.unmapped], reasons(imported)) == (["frontmatter"], {})


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("> Moved.\n\n# Kiln\n\nStatus: accepted", "f9e3f17f25"),
        ('+++\ntitle = "Kiln"\n+++\nText.', "7d2890354f"),
    ],
)
def test_a_files_version_is_the_one_that_stored_notes_hold(text, version):
    assert drafts(text)[0].version == version
