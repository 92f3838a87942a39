"""Finding a store's folder. The thin client uses this too, so it imports only `os`."""

import os

SETTINGS_FILE = "memory.toml"
STORE_VARIABLES = ("MEMORY_HOME", "XDG_DATA_HOME")
"""The variables that say where the personal store is."""
MODEL_PATH_VARIABLES = ("MEMORY_CACHE", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")
"""The variables that say where the model is."""


def find_store(
    given: "str | os.PathLike[str] | None", start: str, *, upward: bool = False
) -> str | None:
    """The store that `given` or MEMORY_STORE names, or else the nearest one at or above `start`.

    A relative name counts from `start`. With `upward`, it is also tried from each folder above,
    since an agent may have changed folder after its hooks were set up.
    """
    named = os.path.expanduser(given or os.environ.get("MEMORY_STORE", ""))
    folder = os.path.realpath(start)
    while not os.path.isfile(os.path.join(folder, named, SETTINGS_FILE)):
        if (named and not upward) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return os.path.realpath(os.path.join(folder, named))
