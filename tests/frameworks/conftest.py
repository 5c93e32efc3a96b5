import pytest


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """The frameworks leave files in the current folder."""
    monkeypatch.chdir(tmp_path)
