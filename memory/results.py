"""The classes that `Memory`'s methods return, under names that last.

Import them from here. The modules that define them are not part of the public interface.
"""

from memory.arrival.anchors import Anchor
from memory.arrival.offer import SkillMatch
from memory.arrival.usage import NoteUsage, Usage
from memory.briefing.context import Briefing
from memory.briefing.goal import Goal
from memory.briefing.handoff import Cited, Handoff
from memory.conversations.recall import IndexedConversations, Recalled
from memory.conversations.recall_read import RecalledTalk, Turn
from memory.conversations.recurring import Candidate, Evidence
from memory.errors import Finding, Problem, Reason
from memory.findings.check_diff import CheckedChange, Concerned, Violation
from memory.findings.incidents import Incident
from memory.findings.overlap import Group, Version
from memory.findings.review import QueuedNote
from memory.findings.wording import Mark
from memory.hooks.replay import Answered, Moment, NoteCount, Replay
from memory.index.indexer import IndexResult
from memory.learning.answers import Dropped
from memory.learning.learn import Learned
from memory.lifecycle.add import Added
from memory.lifecycle.check import Bearing
from memory.lifecycle.import_ import Imported, ImportedNote, SkippedFile, UnmappedField
from memory.lifecycle.related import Neighbour
from memory.notes.model import Event, Note, Omission
from memory.report.overview import Departure, Overview
from memory.schedules.jobs import JobRun
from memory.search.eval import Evaluation, Miss
from memory.search.graph import Edge
from memory.search.hits import Explanation, Hit, SearchResult
from memory.setup.setup import FileChange, SetUp
from memory.skills.export import Exported
from memory.skills.test import SkillCheck, SkillReport
from memory.sync.sync import SyncResult
