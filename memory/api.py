"""`Memory`, the library's entry point. Each method hands its work to one feature's folder.

A method imports its feature when it is called, so that a search does not load every other one.
"""

from __future__ import annotations

import builtins
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memory.errors import HalflifeError, Problem
from memory.harnesses import harness_named, read_hook
from memory.index import indexer
from memory.lifecycle import add, edit, fact, verdicts
from memory.lifecycle.check import check
from memory.lifecycle.fields import fields_of
from memory.lifecycle.forget import forget, restore
from memory.lifecycle.init import create_store
from memory.lifecycle.list import binding, list_notes
from memory.lifecycle.log import events
from memory.lifecycle.prune import prune
from memory.lifecycle.related import neighbours
from memory.notes.dates import as_date
from memory.notes.model import Event, Note
from memory.notes.schema import type_named
from memory.notes.store import Store, find_root
from memory.search.filters import make_filter
from memory.settings import Settings
from memory.support.files import Paths, StrPath, as_paths
from memory.support.globs import store_path
from memory.support.text import as_list
from memory.workspace import Workspace

if TYPE_CHECKING:
    from memory import results


class Memory:
    """One store. Every call sees its files as they are at that moment."""

    # Opening and closing

    def __init__(
        self,
        store: StrPath | None = None,
        *,
        today: date | str | None = None,
        actor: str | None = None,
        on_warning: Callable[[str], None] | None = None,
        passive: bool = False,
        recover_settings: bool = False,
    ) -> None:
        """Open `store`, else MEMORY_STORE, else the nearest `memory.toml` upward.

        Warnings go to `on_warning`, or else to the `memory` logger. A `passive` memory never
        downloads a model, embeds many notes or waits for the index, which suits a hook. With
        `recover_settings`, a mistake in the settings is a warning. A wrong value then has its
        default, and a file that cannot be parsed gives way to its last good version in git.
        """
        root = find_root(store)
        warn = on_warning or _log
        if recover_settings:
            from memory.sync.repository import open_store

            files = open_store(root, warn)
        else:
            files = Store(root)
        self.workspace = Workspace(files, warn=warn, today=today, actor=actor, passive=passive)

    @classmethod
    def init(
        cls, folder: StrPath = ".", *, knowledge: str | None = None, index: str | None = None
    ) -> Self:
        """Create a store in `folder`, unless it is one already, and open it."""
        return cls(create_store(Path(folder), knowledge, index))

    @property
    def root(self) -> Path:
        return self.workspace.store.root

    @property
    def settings(self) -> Settings:
        return self.workspace.settings

    @property
    def today(self) -> date:
        return self.workspace.today

    def close(self) -> None:
        self.workspace.catalog.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Writing and reading notes

    def add(
        self,
        type: str,
        title: str,
        body: str = "",
        *,
        said: str | None = None,
        personal: bool = False,
        allow_secrets: bool = False,
        **keys: Any,
    ) -> results.Added:
        """Write a note, unless an active one says exactly the same.

        `keys` are the options of `memory add`, such as `owner`, `tags` or `on_command`. One that
        may be repeated takes a list. `said` is kept if the person in the calling conversation
        typed those words.
        """
        from memory.briefing.threads import add_handoff
        from memory.learning.quotations import with_quotation

        fields = {"type": type, "title": title} | fields_of("add", keys)
        if said:
            fields = with_quotation(self.workspace, fields, said)
        if type_named(str(type)) == "handoff":
            if personal:
                raise HalflifeError("usage", "A handoff is for the team. Leave out --personal.")
            return add_handoff(self.workspace, fields, body or "", allow_secrets=allow_secrets)
        return add.add(
            self.workspace, fields, body or "", allow_secrets=allow_secrets, personal=personal
        )

    def show(self, id: str) -> Note:
        """One note, by its id, a unique tail of that, its slug, its title or an alias."""
        return self.workspace.view().find(id)

    def anchors(self, id: str | Note) -> builtins.list[results.Anchor]:
        """The paths, symbols and errors that a note quotes. Pass the note or its id."""
        from memory.arrival.anchors import mentions

        found = mentions(self.show(id) if isinstance(id, str) else id)
        return [one.anchor for one in found if one.anchor.kind != "message"]

    def edit(
        self,
        id: str,
        *,
        body: str | None = None,
        append: str | None = None,
        replace: tuple[str, str] | None = None,
        untag: Sequence[str] = (),
        unset: Sequence[str] = (),
        reason: str | None = None,
        allow_secrets: bool = False,
        **keys: Any,
    ) -> Note:
        """Change a note. Lists and triggers grow, `unset` removes keys, and the clock runs on.

        `keys` are the options of `memory edit`, such as `title`, `tags` or `on_command`.
        """
        return edit.edit(
            self.workspace,
            id,
            fields_of("edit", keys),
            body=body,
            append=append,
            replace=replace,
            untag=as_list(untag),
            unset=as_list(unset),
            reason=reason,
            allow_secrets=allow_secrets,
        )

    def list(
        self,
        *,
        type: str | Iterable[str] | None = None,
        layer: str | Iterable[str] | None = None,
        status: str | None = None,
        tags: Sequence[str] = (),
        owner: str | None = None,
        entity: str | None = None,
        all: bool = False,
        path: StrPath | None = None,
    ) -> builtins.list[Note]:
        """The active notes that pass every filter; with `all` or `status`, others too.

        With `path`, only the notes that name that file or cover it with a glob.
        """
        from memory.arrival.engine import Engine

        view = (self.workspace.for_upkeep() if all or status else self.workspace).view()
        wanted = make_filter(view, types=type, layers=layer, tags=tags, entity=entity, owner=owner)
        notes = list_notes(view, wanted, status, every_status=all)
        return notes if path is None else Engine(self.workspace).on_file(notes, path)

    def fact_set(
        self,
        entity: str,
        attribute: str,
        value: str,
        *,
        valid_from: date | str | None = None,
        owner: str | None = None,
        source: str | None = None,
        aliases: Sequence[str] = (),
        tags: Sequence[str] = (),
        personal: bool = False,
        allow_secrets: bool = False,
    ) -> results.Added:
        """State a value, from today or `valid_from`. It closes the one that held before."""
        fields: dict[str, object] = {"entity": entity, "attribute": attribute, "value": value}
        fields |= {"valid_from": valid_from, "owner": owner, "source": source}
        fields |= {"aliases": aliases, "tags": tags}
        return fact.set_value(
            self.workspace, fields, allow_secrets=allow_secrets, personal=personal
        )

    def fact_get(
        self,
        entity: str,
        attribute: str | None = None,
        *,
        as_of: date | str | None = None,
        all: bool = False,
    ) -> builtins.list[Note]:
        """The values that hold today or on `as_of`; with `all`, every value there has been."""
        return fact.get(self.workspace, entity, attribute, as_of, every=all)

    def fact_unset(self, entity: str, attribute: str, reason: str) -> builtins.list[Event]:
        """End a value today, with nothing in its place."""
        return fact.unset(self.workspace, entity, attribute, _required_reason(reason))

    # Finding

    def search(
        self,
        query: str,
        k: int = 5,
        *,
        type: str | Iterable[str] | None = None,
        layer: str | Iterable[str] | None = None,
        tags: str | Iterable[str] | None = None,
        entity: str | None = None,
        all: bool = False,
        as_of: date | str | None = None,
        budget: int | None = None,
        mode: str = "hybrid",
        rerank: bool = False,
        explain: bool = False,
    ) -> results.SearchResult:
        """The `k` active notes that best match `query`, by meaning and by keyword.

        Filters apply before the best are chosen. A superseded note's successor takes its place,
        unless `all` asks for notes of every status. `budget` caps the hits' tokens.
        """
        return self.workspace.retriever.search(
            self.workspace.view(as_of),
            query,
            k,
            types=type,
            layers=layer,
            tags=tags,
            entity=entity,
            where=lambda note: not self.workspace.is_actors_own(note),
            all=all,
            budget=budget,
            mode=mode,
            rerank=rerank,
            explain=explain,
        )

    def related(
        self, id: str, *, depth: int = 1, k: int = 8, all: bool = False
    ) -> builtins.list[results.Neighbour]:
        """The notes joined to one by links, supersession, an entity or meaning (`k` at most)."""
        view = self.workspace.view()
        return neighbours(self.workspace.retriever, view, view.find(id), depth, k, all=all)

    def context(self, task: str | None = None, *, budget: int | None = None) -> results.Briefing:
        """The briefing for an agent, within `budget` tokens. Without a task it loads no model."""
        from memory.briefing.context import brief

        return brief(self.workspace, task, budget)

    # Decisions

    def binding(self, path: StrPath | None = None) -> builtins.list[Note]:
        """The accepted decisions and active conventions; with `path`, those that govern it."""
        return binding(self.workspace.view(), store_path(self.root, path) if path else None)

    def check(self, plan: str, k: int = 10) -> builtins.list[results.Bearing]:
        """The binding rules and the rejections that bear on a plan, closest first."""
        return check(self.workspace, self.workspace.view(), plan, k)

    def check_diff(
        self, revision: str | None = None, *, patch: str | None = None, files: Sequence[str] = ()
    ) -> results.CheckedChange:
        """What a change violates, the notes that bear on it, and those that it makes stale.

        The change is the working tree against where it left `revision`, or `patch`, or else what is
        staged. In the last case, those of `files` that have no staged change count as new.
        """
        from memory.findings.changes import asked_for
        from memory.findings.check_diff import check_changes

        asked = asked_for(self.settings.repository(), revision, patch, files)
        return check_changes(self.workspace, *asked)

    def accept(self, id: str | Iterable[str], reason: str | None = None) -> builtins.list[Event]:
        """Put a proposal, or several, into force. What they supersede goes out of force."""
        return verdicts.accept(self.workspace, [id] if isinstance(id, str) else id, reason)

    def reject(self, id: str, reason: str) -> builtins.list[Event]:
        """Turn a proposal down. `check` goes on answering with the reason."""
        return verdicts.reject(self.workspace, id, _required_reason(reason))

    def incidents(self) -> builtins.list[results.Incident]:
        """What needs a person now."""
        from memory.findings.incidents import find

        return find(self.workspace, self.workspace.for_upkeep().view())

    # Reviewing and forgetting

    def review(
        self, *, layer: str | None = None, owner: str | None = None
    ) -> builtins.list[results.QueuedNote]:
        """The notes that are disputed, stale or in conflict, and then those due for their age.

        For `owner`, a note that names none counts as its author's.
        """
        from memory.findings.review import queue

        return queue(self.workspace, layer=layer, owner=owner)

    def usage(self) -> results.Usage:
        """How often each note arrived or refused on this machine lately, and what that cost."""
        from memory.arrival.usage import usage

        return usage(self.workspace.store)

    def dispute(self, id: str, reason: str, *, against: str | None = None) -> builtins.list[Event]:
        """Say that a note is wrong. It stays in force, and shows the reason until it is settled."""
        return verdicts.dispute(self.workspace, id, _required_reason(reason), against)

    def confirm(self, *ids: str, reason: str | None = None) -> builtins.list[Event]:
        """Say that notes still hold, which restarts their clocks."""
        return verdicts.confirm(self.workspace, _flat(ids), reason)

    def forget(self, id: str, reason: str) -> builtins.list[Event]:
        """Archive a note. Its file stays."""
        return forget(self.workspace, id, _required_reason(reason))

    def restore(
        self, id: str, reason: str | None = None, *, as_new: bool = False
    ) -> builtins.list[Event]:
        """Bring back an archived or deleted note, or with `as_new` a copy of a superseded one."""
        return restore(self.workspace, id, reason, as_new=as_new)

    def prune(
        self, layer: str | None = None, *, dry_run: bool = False, force: bool = False
    ) -> builtins.list[Event]:
        """Archive what has decayed or expired. A run that takes much of a layer needs `force`."""
        return prune(self.workspace, layer, dry_run=dry_run, force=force)

    def log(self, since: date | str | None = None) -> builtins.list[Event]:
        """What happened to the notes, oldest first, hand edits and deletions in git included."""
        return events(self.workspace.for_upkeep(), as_date(since, "--since") if since else None)

    # Skills

    def skill_promote(
        self,
        id: str,
        name: str,
        when: str = "",
        *,
        examples: Sequence[str] = (),
        counter_examples: Sequence[str] = (),
        commands: Sequence[str] = (),
        paths: Sequence[str] = (),
        errors: Sequence[str] = (),
        allow_secrets: bool = False,
    ) -> Note:
        """Make a skill of a lesson. Given the same lesson and name again, add to its triggers."""
        from memory.skills.promote import promote

        triggers = {"when": [when], "examples": examples, "not": counter_examples}
        triggers |= {"commands": commands, "paths": paths, "errors": errors}
        return promote(self.workspace, id, name, triggers, allow_secrets=allow_secrets)

    def skill_match(
        self,
        text: str | None = None,
        *,
        command: str | None = None,
        path: StrPath | None = None,
        error: str | None = None,
    ) -> builtins.list[results.SkillMatch]:
        """At most three skills that fire, exact conditions first. Only `text` loads the model."""
        from memory.arrival.engine import Engine

        return Engine(self.workspace).skills(text, command, path, error)

    def skill_test(self, *names: str) -> results.SkillReport:
        """Try the triggers of these skills, or of all, on their examples and counter-examples."""
        from memory.skills.test import run_checks

        return run_checks(self.workspace, names)

    def skill_export(
        self,
        harnesses: Sequence[str] = (),
        *,
        to: StrPath | None = None,
        dry_run: bool = False,
        remove: bool = False,
    ) -> builtins.list[results.Exported]:
        """Copy the active skills to where these harnesses look, and take retired copies away.

        `to` is the project, by default the repository that holds the store. `remove` takes away
        every copy that this store made.
        """
        from memory.skills.export import export

        return export(self.workspace, harnesses, to, dry_run=dry_run, remove=remove)

    # Sharing with a team

    def overlap(
        self,
        *paths: StrPath,
        loose: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> builtins.list[results.Group]:
        """Rules stated more than once in the notes, the project's instruction files and `paths`.

        `loose` finds freer rewordings, with more false alarms. `progress` is called with the number
        of texts embedded, and the total.
        """
        from memory.findings.overlap import find

        return find(self.workspace.without_personal(), paths, loose=loose, progress=progress)

    def import_notes(
        self,
        path: Paths = (),
        *,
        owner: str | None = None,
        type: str | None = None,
        status: str | None = None,
        map_status: Mapping[str, str] | None = None,
        tags: Sequence[str] = (),
        copy: bool = False,
        overwrite: bool = False,
        allow_secrets: bool = False,
        dry_run: bool = False,
    ) -> results.Imported:
        """List files or folders of the repository as sources, whose notes are read in place.

        Without a `path`, it takes the repository's instruction files, rules, skills and decision
        records. `owner`, `type` and a decision's `status` serve where an original states none.
        `map_status` gives the status for a word that is not known. With `copy`, and for files
        elsewhere, it writes notes of its own. `overwrite` replaces a copy that differs.
        """
        from memory.lifecycle.import_ import import_notes

        options = {"owner": owner, "type": type, "status": status, "tags": tags}
        return import_notes(
            self.workspace,
            as_paths(path),
            options | {"map_status": map_status, "allow_secrets": allow_secrets},
            copy=copy,
            overwrite=overwrite,
            dry_run=dry_run,
        )

    def share(self, *ids: str, all: bool = False, dry_run: bool = False) -> builtins.list[Note]:
        """Move personal notes into the team's store, and return them.

        `all` takes those for this project, except preferences and notes that are tagged `personal`.
        """
        from memory.lifecycle.share import share

        return share(self.workspace, _flat(ids), every=all, dry_run=dry_run)

    def sync(self, message: str | None = None, *, force: bool = False) -> results.SyncResult:
        """Commit the store's files, integrate the remote and push. A conflict changes nothing.

        It needs `force` to delete many notes, or to bring back what others deleted.
        """
        from memory.sync.sync import sync

        return sync(self.workspace, message, force=force)

    def install_merge_driver(self) -> Path:
        """Make plain `git merge` join notes as `sync` does. Returns the attributes file."""
        from memory.sync.merge_driver import install

        return install(self.workspace.store)

    # Agents' conversations

    def handoff_save(
        self,
        goal: str,
        *,
        decisions: Sequence[str] = (),
        constraints: Sequence[str] = (),
        next_steps: Sequence[str] = (),
        questions: Sequence[str] = (),
        dead_ends: Sequence[str] = (),
        done: Sequence[str] = (),
        thread: str | None = None,
        conversation: str | None = None,
        allow_secrets: bool = False,
    ) -> results.Added:
        """Write a handoff in place of its thread's last one, and make `goal` the current goal.

        Inside a conversation, the thread is that conversation's own unless one is named. Outside
        of one it is `main`, and no goal is set.
        """
        from memory.briefing import threads

        lists = {"decisions": decisions, "constraints": constraints, "next_steps": next_steps}
        lists |= {"questions": questions, "dead_ends": dead_ends, "done": done}
        return threads.save(
            self.workspace, goal, lists, thread, conversation, allow_secrets=allow_secrets
        )

    def handoff_show(
        self, id: str | None = None, *, thread: str | None = None
    ) -> results.Handoff | None:
        """The latest handoff, or the one named, with its decisions as they stand today.

        A conversation gets its own, if it has one. By naming a `thread`, it takes that one over.
        """
        from memory.briefing import threads

        return threads.show(self.workspace, self.workspace.view(), id, thread)

    def goal(self, text: str | None = None, *, conversation: str | None = None) -> results.Goal:
        """The goal that hooks restate. `text` sets it first, and an empty one ends it."""
        from memory.briefing import goal as goals

        if text is None:
            return goals.get(self.workspace, conversation)
        return goals.put(self.workspace, text, conversation)

    def ledger(self, conversation: str, since: date | str | None = None) -> builtins.list[Event]:
        """What entered one conversation's context, what was withheld or left it, and why."""
        from memory.arrival import ledger

        first_day = str(as_date(since, "--since")) if since else ""
        events = ledger.events(self.workspace, conversation)
        return [event for event in events if event.at >= first_day]

    def recall(
        self, query: str, k: int = 5, *, sources: Paths = ()
    ) -> builtins.list[results.Recalled]:
        """The `k` exchanges of past conversations that best match `query`. They are not rules.

        `sources` are transcripts or folders of them, by default this repository's on this machine.
        """
        from memory.conversations.recall import recall

        return recall(self.workspace, query, k, as_paths(sources))

    def recall_read(
        self, conversation: str, query: str = "", *, budget: int = 2000, sources: Paths = ()
    ) -> results.RecalledTalk:
        """The talk of the conversation with this id, or this start of one, in `budget` tokens.

        If not all fits, it is the turns around the best match for `query`, or else the person's.
        """
        from memory.conversations.recall_read import recall_read

        return recall_read(self.workspace, conversation, query, budget, as_paths(sources))

    def has_conversations(self) -> bool:
        """Whether `recall` has anything to search."""
        from memory.conversations.sources import has_conversations

        return has_conversations(self.workspace)

    def index_conversations(
        self, *, sources: Paths = (), progress: Callable[[int, int], None] | None = None
    ) -> results.IndexedConversations:
        """Index and embed all that `recall` does not have yet, and drop what has gone."""
        from memory.conversations.recall import index_all

        return index_all(self.workspace, as_paths(sources), progress)

    def learn(self, k: int = 10, *, sources: Paths = ()) -> builtins.list[results.Candidate]:
        """The failures that recur across conversations, and that no note covers."""
        from memory.conversations.recurring import learn

        return learn(self.workspace, k, as_paths(sources))

    def learn_with(
        self,
        model: str,
        *,
        sources: Paths = (),
        dry_run: bool = False,
        share: bool = False,
        max_tokens: int | None = None,
    ) -> results.Learned:
        """Send the conversations that no model has read to this one, and keep the notes that pass.

        `model` is `claude-code`, `codex`, or a command line that gets the request on standard
        input. The notes go to the personal store, unless `share` moves them on to the team's.
        """
        from memory.learning.learn import learn

        return learn(
            self.workspace,
            model,
            as_paths(sources),
            dry_run=dry_run,
            share=share,
            max_tokens=max_tokens,
        )

    def unread_conversations(self, *, sources: Paths = ()) -> dict[str, int]:
        """The conversations that wait for `learn_with`, each with the tokens of its unread talk."""
        from memory.learning.learn import waiting

        return waiting(self.workspace, as_paths(sources))

    def dismiss(self, *keys: str) -> None:
        """Keep `learn` and the hooks on this machine from bringing up these candidates again."""
        from memory.conversations.recurring import dismiss

        dismiss(self.workspace, _flat(keys))

    def setup(
        self,
        harness: str,
        *,
        project: StrPath | None = None,
        command: str | None = None,
        spill: bool | None = None,
        dry_run: bool = False,
        remove: bool = False,
    ) -> results.SetUp:
        """Install hooks, the MCP server, skills and instructions in a project's harness files.

        `project` is by default the repository that holds the store. `command` is where the harness
        finds `memory`.
        """
        from memory.setup.setup import set_up

        return set_up(
            self.workspace,
            harness_named(harness),
            project=project,
            program=command,
            spill=spill,
            dry_run=dry_run,
            remove=remove,
        )

    def hook(
        self, event: dict[str, Any], *, harness: str | None = None, spill: bool = False
    ) -> dict[str, Any]:
        """The reply to one of a harness's hook events. It is empty if there is nothing to say."""
        from memory.hooks.hook import respond

        return respond(self.workspace, *read_hook(event, harness), spill=spill)

    # Looking after the store

    def index(
        self, *, rebuild: bool = False, progress: Callable[[int, int], None] | None = None
    ) -> results.IndexResult:
        """Index and embed what has changed, and find what is stale.

        `progress` is called with the number of notes done, and the total.
        """
        from memory.findings.evidence import index_store

        return index_store(self.workspace, rebuild=rebuild, progress=progress)

    def verify_index(self) -> builtins.list[Problem]:
        """Compare the index with a fresh reading of every file. It embeds nothing."""
        return indexer.problems(self.workspace.retriever)

    def lint(self, *, fix: bool = False) -> builtins.list[Problem]:
        """What is wrong with the notes. `fix` first completes and normalises their keys."""
        from memory.findings import lint

        if fix:
            lint.fix(self.workspace)
        return lint.lint(self.workspace)

    def evaluate(
        self, file: StrPath | None = None, *, mode: str = "hybrid", rerank: bool = False
    ) -> results.Evaluation:
        """Ask the questions in `file`, or else in `eval.yaml` in the knowledge folder."""
        from memory.search import eval

        retriever = self.workspace.retriever
        suite = eval.read(self.workspace.view(), file)
        retriever.update(embed=mode != "keyword")
        return eval.run(retriever, self.workspace.view(), suite, mode=mode, rerank=rerank)

    @classmethod
    def evaluate_beir(
        cls,
        folder: StrPath,
        *,
        mode: str = "hybrid",
        rerank: bool = False,
        on_warning: Callable[[str], None] | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> results.Evaluation:
        """Write a set in the BEIR layout into a temporary store, index it and search it."""
        from memory.search import eval

        with eval.as_store(folder) as (root, suite), cls(root, on_warning=on_warning) as memory:
            retriever = memory.workspace.retriever
            retriever.update(embed=mode != "keyword", progress=progress)
            view = memory.workspace.view()
            return eval.run(retriever, view, suite, mode=mode, rerank=rerank)

    def replay(self, paths: Paths) -> results.Replay:
        """Play transcripts, or folders of them, through the hooks, and tell what they would say."""
        from memory.hooks.replay import replay

        self.index()
        return replay(self.workspace, map(Path, as_paths(paths)))

    def cron(self, *, install: bool = False, prune: bool = True) -> builtins.list[str]:
        """The crontab lines for this store's schedules. `install` puts them in your crontab."""
        from memory.schedules import cron

        if install:
            return cron.install(self.workspace.store, prune=prune)
        return cron.lines(self.settings, prune=prune)

    def run_job(self, name: str) -> results.JobRun:
        """Run one scheduled job now, and record how it went. A failure is its outcome."""
        from memory.schedules.jobs import run

        return run(self.workspace, name)

    def overview(self, *, personal: bool = False) -> results.Overview:
        """All that `memory report` shows. It downloads no model, and works without one.

        `memory.report.write_report(overview, path)` writes it as the page.
        """
        from memory.report.overview import overview

        return overview(self.workspace, personal=personal)


def _log(message: str) -> None:
    logging.getLogger("memory").warning("%s", message)


def _required_reason(reason: str) -> str:
    if not reason.strip():
        raise HalflifeError("usage", "The reason is empty. Say why, for whoever asks later.")
    return reason


def _flat(arguments: Iterable[str]) -> list[str]:
    """Positional arguments as one list, since a caller may pass a list in place of any."""
    return [text for argument in arguments for text in as_list(argument)]
