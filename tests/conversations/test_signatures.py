"""Which lines of a command's output count as a failure that is worth a lesson."""

import pytest

from memory.conversations.proposals import error_glob
from memory.conversations.signatures import failures_in
from memory.harnesses.event import Event
from memory.language.shell import contains
from memory.support.text import fold

CLIPPY = """warning: unneeded `return` statement
 --> src/kiln.rs:4:5
  |
4 |     return heat;
  |     ^^^^^^^^^^^
  = help: see https://rust-lang.github.io/rust-clippy/master/index.html#needless_return
"""
CHECKERS = {
    "errcheck": "kiln/fire.go:9:2: Error return value of `f.Close` is not checked (errcheck)",
    "G304 (gosec)": "kiln/fire.go:9:2: G304: Potential file inclusion via variable (gosec)",
    "E501": "kiln.py:3:101: E501 line too long (104 > 100 characters)",
    "B006": "B006 Do not use mutable data structures for defaults\n  --> kiln.py:3:12\n   |",
    "no-untyped-def": "kiln.py:7: error: Function is missing a type annotation  [no-untyped-def]",
    "invalid-name": "kiln.py:1:0: C0103: Constant name isn't in upper case (invalid-name)",
    "no-console": "/w/kiln.js\n  4:3  error  Unexpected console statement  no-console\n",
    "Style/GuardClause": "kiln.rb:2:3: C: [Correctable] Style/GuardClause: Use a guard clause.",
    "SC2086": "In fire.sh line 3:\nrm $pot\n   ^--^ SC2086 (info): Double quote to prevent it.",
    "needless_return": CLIPPY,
}


def failed(output, command="make check"):
    return failures_in(Event("call", command=command).with_result(output, 1))


def piped(output, command="make check 2>&1 | tail"):
    return failures_in(Event("call", command=command).with_result(output, 0))


@pytest.mark.parametrize(("rule", "output"), CHECKERS.items())
def test_a_checkers_rule_is_known_by_its_shape_and_its_glob_fires(rule, output):
    (failure,) = failed(f"{output}\n[check] ERROR task failed")
    assert failure.rule == rule
    assert [hidden.key for hidden in piped(output)] == [failure.key]
    assert contains(fold(output), fold(error_glob([failure])))


def test_an_error_is_the_same_whatever_its_names_and_numbers():
    first = failed('ERROR: database "glaze" is being accessed by 2 other users')
    second = piped('\x1b[31mERROR: database "clay_7" is being accessed by 11 other users\x1b[0m')
    other = failed('ERROR: database "glaze" refuses connections from this host')
    assert first[0].key == second[0].key != other[0].key


@pytest.mark.parametrize(
    "output",
    [
        "[check] ERROR task failed",
        "make: *** [Makefile:4: check] Error 2\nError: Process completed with exit code 2.",
        "--- FAIL: TestFire (0.00s)\n    fire_test.go:9: wrong heat (cold)\nError: kiln is cold",
        "E   AssertionError: the kiln was not hot enough\n1 failed in 0.1s",
        "kiln/fire.go:4:2: undefined: heat (typecheck)",
        "kiln/fire.go:4:2: cannot use heat (variable of type int) as string value",
        "kiln/fire.go:1: : # example.org/kiln [example.org/kiln.test]",
        'kiln.py:3: error: Argument 1 has incompatible type "int"; expected "str"  [arg-type]',
        "kiln.ts(3,1): error TS2322: Type 'a' is not assignable to type 'b'.",
        "error[E0308]: mismatched types in this call\n --> src/kiln.rs:4:5",
        "TypeError: unsupported thing was passed here",
        "python: cannot open file glaze: No such file or directory\nError: glazing was aborted",
        "Warning: the kiln could not be cooled",
    ],
)
def test_banners_tests_compilers_and_wrong_paths_are_no_lessons(output):
    assert failed(output) == []


def test_an_exception_that_a_test_met_counts():
    (failure,) = failed("E   redis.ConnectionError: connection refused by peer\n1 failed in 0.2s")
    assert failure.message == "redis.ConnectionError: connection refused by peer"


@pytest.mark.parametrize("was_failure", [True, False])
def test_the_harness_refusing_a_call_is_no_failure(was_failure):
    refusal = "The tool use was rejected, so nothing happened here."
    assert failures_in(Event("result", refusal, command="make", failed=was_failure)) == []


def test_text_that_is_only_shown_is_no_failure_but_git_may_complain():
    assert piped(CHECKERS["errcheck"], "cat lint.log | head") == []
    assert piped("Error: the kiln is already locked", "grep -h Error kiln.log | tail") == []
    assert piped("Error: the kiln is already locked", "make fire") == []
    assert piped("fatal: detected dubious ownership in repository", "git log | head")
