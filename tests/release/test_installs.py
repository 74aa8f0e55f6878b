"""Each way to install it, outside the checkout. Those from git take what is committed."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from support.process import BINARY, ROOT, TARGET, environment

# One worker takes them all, since they share a build folder.
pytestmark = [pytest.mark.timeout(1800), pytest.mark.xdist_group("installs")]


@pytest.fixture
def run(tmp_path):
    """Runs a command in a new virtual environment, which has BeamNGpy."""
    # Only the builds of dependencies are shared. Cargo would take our own crates from an earlier commit's build too.
    own_crates = [f"--package={crate.name}" for crate in (ROOT / "crates").iterdir()]
    subprocess.run(
        ["cargo", "clean", "--release", "--target-dir", TARGET / "installs", *own_crates], cwd=ROOT, check=True
    )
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
    assert list(tmp_path.glob("venv/lib/*/site-packages/beamng_mock/conformance/conftest.py"))


def test_cargo(run, tmp_path):
    run("cargo", "install", "--locked", "--root", "venv", "--git", f"file://{ROOT}", "beamng-mock")
    assert_drives(run, tmp_path)


@pytest.mark.parametrize("system", ["manylinux_2_17", "musllinux_1_1"])
def test_pip_takes_the_wheel_for_old_glibc_and_for_musl(tmp_path, system):
    (wheel,) = (TARGET / "wheels").glob("*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "--target", tmp_path]
    subprocess.run([*pip, "--platform", f"{system}_{platform.machine()}", wheel], check=True)
    installed = tmp_path / "bin/beamng-mock"
    assert installed.read_bytes() == BINARY.read_bytes()
    # Without an interpreter the binary loads no C library at all.
    assert "INTERP" not in subprocess.check_output(["readelf", "--program-headers", installed], text=True)
