"""Release tests: the existing build, installed into temporary prefixes and used from outside the checkout."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from components import need_programs
from harness import BUILD


def call(*words, **keys):
    subprocess.run(list(map(str, words)), check=True, **keys)


@pytest.fixture(scope="session", autouse=True)
def keep_manifest():
    """Restores install_manifest.txt, which is the only record of the files of a real installation from this build."""
    manifest = BUILD / "install_manifest.txt"
    earlier = manifest.read_bytes() if manifest.exists() else None
    yield
    manifest.unlink(missing_ok=True)
    if earlier:
        manifest.write_bytes(earlier)


@pytest.fixture(scope="session")
def shared_folder():
    """A folder that other users can reach, unlike pytest's own temporary folders."""
    folder = Path(tempfile.mkdtemp(prefix="proctor release "))
    folder.chmod(0o755)
    yield folder
    call("chmod", "-R", "u+w", folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    need_programs("dpkg-deb", "dpkg-shlibdeps", "file")
    folder = tmp_path_factory.mktemp("package")
    call("cpack", "-B", folder, cwd=BUILD, umask=0o077)
    (made,) = folder.glob("*.deb")
    return made


@pytest.fixture(scope="session")
def unpacked(package, shared_folder):
    call("dpkg-deb", "--extract", package, shared_folder / "root")
    call("chmod", "-R", "a-w", shared_folder / "root")
    return shared_folder / "root/usr"


@pytest.fixture(scope="session")
def installed(shared_folder):
    prefix = shared_folder / "prefix"
    call("cmake", "--install", BUILD, "--prefix", prefix, umask=0o022)
    call("chmod", "-R", "a-w", prefix)
    return prefix


@pytest.fixture(params=["unpacked", "installed"])
def prefix(request):
    return request.getfixturevalue(request.param)


class NewUser:
    """Runs scripts as a user who has an empty home and no GPU, and cannot write to the installation."""

    def __init__(self, prefix, home):
        self.home = home
        # File permissions do not apply to root, so root switches to the user `nobody`.
        self.identity = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        if self.identity:
            os.chown(home, 65534, 65534)
        self.env = {
            "HOME": str(home),
            "PATH": f"{prefix}/bin:/usr/bin:/bin",
            "CUDA_VISIBLE_DEVICES": "",
            "PROCTOR_GPU_LOCKS": str(home / "locks"),
        }

    def __call__(self, script, code=0):
        done = subprocess.run(
            ["sh", "-ec", script], cwd=self.home, env=self.env, capture_output=True, text=True, **self.identity
        )
        assert done.returncode == code, done
        return done


@pytest.fixture
def new_user(prefix, shared_folder):
    return NewUser(prefix, Path(tempfile.mkdtemp(dir=shared_folder)))
