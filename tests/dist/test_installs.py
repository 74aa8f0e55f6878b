"""Each way to install it, outside the checkout. Those from git take what is committed."""

import os
import shutil
import subprocess
import sys

import pytest

from support.process import BINARY, ROOT, environment

TARGET = BINARY.parents[1]
pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def run(tmp_path):
    """Runs a command in a new virtual environment, which has BeamNGpy."""
    # Only the builds of dependencies are shared.
    variables = environment(PATH=f"{tmp_path}/venv/bin:{os.environ['PATH']}", CARGO_TARGET_DIR=TARGET / "installs")

    def run(*command):
        return subprocess.check_output(list(map(str, command)), cwd=tmp_path, env=variables, text=True)

    run(sys.executable, "-m", "venv", "venv")
    run("pip", "install", "--quiet", "--no-compile", "beamngpy==1.36", "pytest")
    for example in ("drive.py", "test_braking.py"):
        shutil.copy(ROOT / "examples" / example, tmp_path)
    return run


def assert_drives(run, tmp_path):
    assert run("sh", "-c", "command -v beamng-mock") == f"{tmp_path}/venv/bin/beamng-mock\n"
    assert run("beamng-mock", "serve", "--strict", "--port=0", "--", "python", "drive.py").count("km/h") == 11


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_pip(run, tmp_path, source):
    if source == "sdist":
        subprocess.run([ROOT / ".venv/bin/maturin", "sdist", "--out", tmp_path], cwd=ROOT, check=True)
    built = {"wheel": (TARGET / "wheels").glob("*.whl"), "sdist": tmp_path.glob("*.tar.gz")}
    run("pip", "install", "--quiet", *built.get(source, [f"git+file://{ROOT}"]))
    assert_drives(run, tmp_path)
    assert "1 passed" in run("pytest", "test_braking.py")
    assert "Requires: \n" in run("pip", "show", "beamng-mock")
    assert run("python", "-m", "beamng_mock", "--version").startswith("beamng-mock ")
    assert list(tmp_path.glob("venv/lib/*/site-packages/beamng_mock/py.typed"))


def test_cargo(run, tmp_path):
    run("cargo", "install", "--locked", "--root", "venv", "--git", f"file://{ROOT}", "beamng-mock")
    assert_drives(run, tmp_path)
