import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SEQWAVE_CUDA", os.environ.get("SEQWAVE_CUDA", "OFF"))
    # With paths like the checkout's, a build finds its objects in ccache, if that is in use.
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    monkeypatch.setenv("SKBUILD_BUILD_DIR", "build/wheel")


@pytest.fixture(scope="session")
def git_url(tmp_path_factory):
    """A repository of the files that git tracks or would add, as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-C", folder]
    for command in ("init -q -b main", "add -A", "commit -q --no-gpg-sign -m snapshot"):
        subprocess.run([*git, *command.split()], check=True)
    return folder.as_uri()


@pytest.fixture
def package():
    """Finds what `make package` left in dist/."""

    def find(pattern):
        found = list((ROOT / "dist").glob(pattern))
        assert len(found) == 1, f"expected one dist/{pattern}; run `make package`"
        return found[0]

    return find
