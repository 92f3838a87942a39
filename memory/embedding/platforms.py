"""The Pythons and systems for which every dependency has a wheel. ONNX Runtime sets most limits.

`scripts/environment.sh` runs this file before anything is installed, so it imports nothing of
Halflife's. It then exits with the reason why this Python will not do, if there is one.
"""

import platform
import sys
import sysconfig
from typing import NamedTuple

_MACOS_13, _MACOS_14 = (22,), (23,)
"""The versions of their kernels."""
_PROCESSORS = {
    "Linux": ("x86_64", "aarch64"),
    "Darwin": ("x86_64", "arm64"),
    "Windows": ("AMD64",),
}


class Platform(NamedTuple):
    python: tuple[int, ...]
    is_standard_build: bool
    """Whether it is a 64-bit CPython with the global lock."""
    system: str
    processor: str
    system_version: tuple[int, ...]
    """The version of a Mac's kernel, or on Linux that of glibc. It is empty if there is none."""


def current() -> Platform:
    is_standard_build = (
        sys.implementation.name == "cpython"
        and sys.maxsize > 2**32
        and not sysconfig.get_config_var("Py_GIL_DISABLED")
    )
    python = sys.version_info[:2]
    return Platform(python, is_standard_build, platform.system(), platform.machine(), _version())


def _version() -> tuple[int, ...]:
    library, version = platform.libc_ver()
    if platform.system() == "Darwin":
        # To a Python that was built on an old Mac, every later macOS calls itself 10.16.
        version = platform.release()
    elif library != "glibc":
        return ()
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def obstacle(here: Platform) -> str:
    """Why Halflife cannot be installed from wheels on a platform. It is empty if it can."""
    if here.processor not in _PROCESSORS.get(here.system, ()):
        return f"some dependencies have no wheels for {here.system} on {here.processor}"
    if here.system == "Linux" and here.system_version < (2, 28):
        return "ONNX Runtime needs glibc 2.28 or later, which Alpine and old systems lack"
    if here.system == "Darwin" and here.system_version < _MACOS_13:
        return "ONNX Runtime needs macOS 13 or later"
    is_older_mac = here.system == "Darwin" and (
        here.processor == "x86_64" or here.system_version < _MACOS_14
    )
    newest = 13 if is_older_mac else 14
    if not (3, 11) <= here.python <= (3, newest):
        version = ".".join(map(str, here.python))
        return f"this is Python {version}, and on this system Halflife needs 3.11 to 3.{newest}"
    if not here.is_standard_build:
        return "some dependencies have wheels only for 64-bit CPython that is not free-threaded"
    return ""


if __name__ == "__main__":
    sys.exit(obstacle(current()) or None)
