"""A machine that fails. Some of these mount or unplug things, each in a namespace of its own."""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from faults.stage import Stage, Tally
from memory.support.files import cache_folder

QUESTION = ("Service 3 caches pages", "lessons/seed-3")


def _mount(*arguments: str | Path) -> None:
    subprocess.run(["mount", *map(str, arguments)], check=True)


def _refused(stage: Stage, cause: str, *arguments: str) -> None:
    said = stage.ask(*arguments, status=1).get("error", {}).get("message", "")
    stage.expect(cause in said, f"{arguments} does not name its cause: {said}")


def full_disk(folder: Path, tally: Tally, chance: random.Random) -> None:
    _mount("-t", "tmpfs", "-o", "size=4m", "tmpfs", folder)
    stage = Stage(folder, tally)
    stage.ask("index")
    stage.ask("edit", "seed-1", "--tag", "early")
    stage.write("lessons/late", "# Unindexed zebra")
    with contextlib.suppress(OSError), open(folder / "filler", "wb", 0) as filler:
        while True:
            filler.write(bytes(4096))
    before = stage.files()
    _refused(stage, "space", "add", "lesson", "One more")
    _refused(stage, "space", "edit", "seed-0", "--append", "More")
    stage.finds(*QUESTION)
    stage.finds("zebra", "lessons/late")
    stage.expect(stage.files() == before, "a note changed")
    (folder / "filler").unlink()
    stage.ask("add", "lesson", "One more")
    stage.ask("index", "--rebuild")


def read_only_store(folder: Path, tally: Tally, chance: random.Random) -> None:
    stages = [Stage(folder / name, tally) for name in ("indexed", "never-indexed")]
    stages[0].ask("index")
    shutil.rmtree(folder / "never-indexed/index")
    for stage in stages:
        stage.write("lessons/late", "# Unindexed zebra")
    _mount("--bind", folder, folder)
    _mount("-o", "remount,bind,ro", folder)
    for stage in stages:
        stage.finds(*QUESTION)
        stage.finds("zebra", "lessons/late")
        stage.ask("context")
        _refused(stage, "read-only", "add", "lesson", "One more")


def no_network(folder: Path, tally: Tally, chance: random.Random) -> None:
    stage = Stage(folder / "store", tally)
    stage.finds("Dienst 3 speichert Seiten", QUESTION[1], "--mode=semantic")
    stage.env |= {"MEMORY_CACHE": str(folder / "cache"), "HF_HOME": str(folder / "hub")}
    stage.ask("add", "lesson", "Written offline")
    stage.finds(*QUESTION)
    _refused(stage, "keywords", "index")


def _spoil(path: Path, chance: random.Random, truncate: bool) -> None:
    size = path.stat().st_size
    with open(path, "r+b") as file:
        file.seek(chance.randrange(size) // 4096 * 4096)
        if truncate:
            file.truncate()
        else:
            file.write(chance.randbytes(min(size - file.tell(), 4096 * chance.randint(1, 20))))


def damaged_index(folder: Path, tally: Tally, chance: random.Random) -> None:
    stage = Stage(folder, tally)
    stage.ask("index")
    sound = stage.ask("search", QUESTION[0])
    for truncate in (True, False):
        _spoil(folder / "index/memory.db", chance, truncate)
        stage.finds(*QUESTION)
        stage.ask("index", "--rebuild")
        stage.expect(stage.ask("search", QUESTION[0]) == sound, "the answer changed")


def damaged_model(folder: Path, tally: Tally, chance: random.Random) -> None:
    stage = Stage(folder / "store", tally)
    stage.ask("index")
    sound = stage.ask("search", QUESTION[0])
    shutil.copytree(cache_folder() / "models", folder / "cache/models")
    stage.env["MEMORY_CACHE"] = str(folder / "cache")
    for path in sorted((folder / "cache/models").glob("*/*")):
        if chance.random() < 0.5 or path.name == "weights":
            _spoil(path, chance, truncate=chance.random() < 0.5)
    stage.expect(stage.ask("search", QUESTION[0]) == sound, "the answer changed")


def no_git(folder: Path, tally: Tally, chance: random.Random) -> None:
    stage = Stage(folder, tally)
    stage.git("init", "-q")
    stage.env["PATH"] = os.devnull
    for command in ("add lesson Title", "context", "log", "incidents", "lint --fix", "prune"):
        stage.ask(*command.split())
    stage.finds(*QUESTION)
    _refused(stage, "git", "sync")


MISHAPS: dict[str, tuple[Callable[[Path, Tally, random.Random], None], str]] = {
    "a full disk": (full_disk, "--mount"),
    "a read-only store": (read_only_store, "--mount"),
    "a truncated, then overwritten index": (damaged_index, ""),
    "a damaged model cache": (damaged_model, ""),
    "no git": (no_git, ""),
    "no network": (no_network, "--net"),
}


def can_unshare() -> bool:
    command = ["unshare", "--map-root-user", "--mount", "--net", "true"]
    return bool(shutil.which("unshare")) and not subprocess.run(command).returncode


def mishap(folder: Path, seed: int, name: str, count: int = 1) -> Tally:
    namespace = MISHAPS[name][1]
    command = ["unshare", "--map-root-user", namespace] if namespace else []
    command += [sys.executable, "-m", __name__, str(folder), str(seed), name, str(count)]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True
    )
    return Tally(**json.loads(done.stdout))


def _play(folder: str, seed: str, name: str, count: str) -> None:
    tally = Tally(name, tried=int(count))
    for turn in range(tally.tried):
        scene = Path(folder, str(turn))
        scene.mkdir(parents=True)
        MISHAPS[name][0](scene, tally, random.Random(f"{seed} {turn}"))
    print(json.dumps(asdict(tally)))


if __name__ == "__main__":
    _play(*sys.argv[1:])
