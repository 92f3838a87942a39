# Sourced by the other scripts. `environment FOLDER EXTRAS` makes a virtual environment with the
# pinned packages, and installs them again only when the pins or the project's location change.

project=$(cd "$(dirname "$0")/.." && pwd)
# pip would compile all of torch. So it compiles nothing, and Python keeps what it compiles on import.
unset PYTHONDONTWRITEBYTECODE

# Prints why the dependencies cannot be installed for a Python, or nothing if they can.
obstacle() {
    if ! "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "it does not run, or is older than Python 3.11"
    elif ! "$1" -c 'import ensurepip' 2>/dev/null; then
        echo "it cannot make a virtual environment (on Debian, install python3-venv)"
    else
        "$1" -I "$project/memory/embedding/platforms.py" 2>&1 || true
    fi
}

find_python() {
    reasons=""
    for candidate in "${PYTHON:-}" python3 python3.13 python3.12 python3.11 python3.14 python; do
        command -v "$candidate" >/dev/null || continue
        reason=$(obstacle "$candidate")
        if [ -z "$reason" ]; then
            echo "$candidate"
            return
        fi
        reasons="$reasons
  $candidate: $reason."
    done
    echo "Halflife found no Python that it can use. Install 3.13, or name one in PYTHON.$reasons" >&2
    return 1
}

# Whether an environment has a Python that will do, and was not moved or copied to where it is.
is_usable() {
    [ -z "$(obstacle "$1/bin/python")" ] && grep -qsF "$1/bin/python" "$1/bin/pip"
}

environment() {
    venv=$project/$1
    wanted="$(cat "$project/pyproject.toml" "$project/constraints.txt" | cksum) $project"
    if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
        if ! is_usable "$venv"; then
            python=$(find_python)
            "$python" -m venv --clear "$venv"
        fi
        echo "Setting up $venv. This happens once." >&2
        (cd "$project" && "$venv/bin/python" -m pip install --quiet --no-compile \
            --constraint constraints.txt --editable ".$2" >&2)
        echo "$wanted" >"$venv/installed"
    fi
}
