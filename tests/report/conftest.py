import pytest
from browser import chromium


@pytest.fixture(scope="module")
def open_page():
    with chromium() as opener:
        yield opener


@pytest.fixture
def no_model(isolated, monkeypatch, tmp_path_factory):
    for name in ("MEMORY_CACHE", "HF_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("empty")))
