"""Which paths a list of globs covers."""

import pytest

from memory.support.globs import matching_glob, split_globs


@pytest.mark.parametrize(
    ("globs", "covered", "others"),
    [
        (["*.py"], ["a.py", "x/y/a.py"], ["a.pyc"]),
        (["src/*/a"], ["src/b/a", "src/b/a/c"], ["src/a", "x/src/b/a", "src/b/c/a"]),
        (["build/"], ["build/a", "x/build/a"], ["builder/a"]),
        (["./src/**/t?.[ch]"], ["src/t1.c", "src/a/b/t2.h"], ["src/t.c", "src/t1.o"]),
        (["app/[id]/**"], ["app/[id]/page"], ["app/id/page"]),
        (["{docs/api, *.{md,rst}}"], ["docs/api/a", "x/a.rst"], ["x/docs/api/a"]),
        (["a{b,c"], ["a{b,c"], ["ab"]),
        (["!web/old/**", "web/**"], ["web/a"], ["web/old/a", "api/a"]),
        (["!*.lock", "!dist/**"], ["a.py"], ["x/a.lock", "dist/a.py"]),
        (
            ["{a,b}" * 60 + "/{*,?}" * 2],
            ["a" * 60 + "/x/y", "b" * 60 + "/x/y"],
            ["a" * 59 + "/x/y"],
        ),
    ],
)
def test_what_globs_cover(globs, covered, others):
    assert [path for path in covered + others if matching_glob(globs, path)] == covered


def test_commas_split_only_outside_braces():
    assert split_globs("a, {b,{c,d}}/*, ,e{,f") == ["a", "{b,{c,d}}/*", "e{", "f"]
