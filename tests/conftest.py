"""What all tests share: quick seeded Hypothesis runs, and things that only some machines have."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    if config.getoption("numprocesses", None):  # The workers already fill the cores.
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session):
    """While xdist's workers collect the tests, compile the detector once for all of them."""
    if session.config.pluginmanager.hasplugin("dsession"):
        import microcalc
        from microcalc.simulation import phantom

        microcalc.detect(phantom()[0])


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_decisions(tmp_path_factory):
    os.environ["MICROCALC_DECISIONS"] = str(tmp_path_factory.mktemp("user") / "decisions.sqlite")


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and yardsticks beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        _missing("needs the public data in ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds a system program by name."""
    return lambda name: shutil.which(name) or _missing(f"needs the program {name}")


@pytest.fixture(scope="session")
def train_extra():
    if not (find_spec("torch") and find_spec("onnx")):
        _missing("needs the train extra")


@pytest.fixture(scope="session")
def command():
    """Runs the real `microcalc` command."""

    def run(*arguments, **options):
        words = [Path(sys.executable).with_name("microcalc"), *map(str, arguments)]
        return subprocess.run(words, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def serve():
    """Starts `microcalc review`, and gives its link and a way to kill it."""
    servers = []

    def start(folder, *options):
        words = [Path(sys.executable).with_name("microcalc"), "review", folder, *options]
        server = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        servers.append(server)
        link = server.stdout.readline().strip()
        return SimpleNamespace(
            link=link, pid=server.pid, kill=lambda: (server.kill(), server.wait())
        )

    yield start
    for server in servers:
        server.kill()
        server.communicate()
