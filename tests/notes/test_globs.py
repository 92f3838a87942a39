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
        (["{a,b}" * 6 + "/{*,?}" * 2], ["a" * 6 + "/x/y", "b" * 6 + "/x/y"], ["a" * 5 + "/x/y"]),
        (["{a,b}" * 60], [], ["a" * 60]),
        (["app/[id]/*.[ch]"], ["app/[id]/a.c", "app/i/a.c"], ["app/[id]/a.o"]),
        (["*.{py}", "${a,b}"], ["a.py", "../x/a.py", ".x/a.py", "$b"], ["a.pyc"]),
        (["*a" * 40 + "b"], ["a" * 250 + "b"], ["b" + "a" * 250]),
    ],
)
def test_what_globs_cover(globs, covered, others):
    assert [path for path in covered + others if matching_glob(globs, path)] == covered


def test_commas_split_only_outside_braces():
    assert split_globs("a, {b,{c,d}}/*, ,e{,f") == ["a", "{b,{c,d}}/*", "e{", "f"]
