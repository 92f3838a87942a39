"""One meaning for a schedule, in a crontab and in the service."""

import json
import os
import queue
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from memory.notes.store import Store
from memory.schedules import jobs
from memory.schedules.timetable import parse, trigger


@pytest.mark.parametrize(
    ("written", "line", "days"),
    [
        # June 2026 starts on a Monday.
        ("0 3 * * 0", "0 3 * * 0", [7, 14, 21]),
        ("0 3 * * 7", "0 3 * * 0", [7, 14, 21]),
        ("0 3 * * 1", "0 3 * * 1", [1, 8, 15]),
        (" 0  03 * JUN Sunday ", "0 3 * 6 0", [7, 14, 21]),
        ("0 3 * * sun-tue", "0 3 * * 0-2", [1, 2, 7, 8]),
        ("0 3 * * fri-mon", "0 3 * * 0-1,5-6", [1, 5, 6, 7, 8]),
        ("0 3 * * sat-sun", "0 3 * * 0,6", [6, 7, 13]),
        ("0 3 * * mon, thu", "0 3 * * 1,4", [1, 4, 8]),
        ("0 3 * * */3", "0 3 * * 0,3,6", [3, 6, 7, 10]),
        ("0 3 */10 * *", "0 3 1,11,21,31 * *", [1, 11, 21]),
        ("0 3 10 * fri", "0 3 10 * 5", [5, 10, 12]),
        ("0 3 1-31 * fri", "0 3 * * *", [1, 2, 3]),
        ("5/20 3 2 * *", "5,25,45 3 2 * *", [2, 2, 2]),
        ("@weekly", "0 0 * * 0", [7, 14]),
        ("daily", "0 0 * * *", [1, 2]),
    ],
)
def test_cron_and_apscheduler_agree(written, line, days):
    schedule = parse(written)
    assert (str(schedule), parse(line)) == (line, schedule)
    moment, fired = datetime(2026, 6, 1, tzinfo=UTC), []
    for _ in days:
        moment = trigger(schedule, UTC).get_next_fire_time(None, moment) + timedelta(seconds=1)
        fired.append(moment.day)
    assert fired == days


@pytest.mark.parametrize(
    "written",
    [
        *("* * * * * touch x #", "* * * * *\n* * * * * touch x", "* * * * $(id)", "* * * * *;id"),
        *("* * * * %", "@reboot", "MAILTO=x", "60 * * * *", "*/0 * * * *", "0 0 30 feb *"),
        *("0 0 */2 * mon", "٣ * * * *", "* * * *"),
    ],
)
def test_nothing_but_a_schedule_reaches_the_crontab(memory, cli, table, written):
    Path("memory.toml").write_text(f"[index]\nschedule = {json.dumps(written)}\n")
    assert "`index.schedule`" in cli("cron", "--install", status=1).err
    assert not table.exists()


def test_missed_runs_are_made_up_once_and_others_wait(memory, monkeypatch):
    store, ran = Store(memory.root), queue.Queue()
    memory.run_job("incidents")
    jobs.mark_scheduled(store)
    os.utime(store.state_path("jobs", "since.json"), (0, 0))
    scheduler = jobs.Scheduler(ran.put, prune=False)
    try:
        scheduler.load_schedules(store)
        assert ran.get(timeout=30) == "index"

        class AfterSleep(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + timedelta(days=5)

        for module in ("schedulers.base", "executors.base"):
            monkeypatch.setattr(f"apscheduler.{module}.datetime", AfterSleep)
        scheduler.wake_up()
        assert {ran.get(timeout=30), ran.get(timeout=30)} == {"index", "incidents"}
        with pytest.raises(queue.Empty):
            ran.get(timeout=0.2)
    finally:
        scheduler.close()
