"""The tests of the pytest plugin, with the oldest and the newest pytest behind them."""

import subprocess
import sys

import pytest

from support.process import ROOT, environment


# BeamNGpy's dependencies bring in anyio, whose own plugin needs pytest 7 from its version 4 on.
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "packages", [["pytest==6.2.5", "pytest-xdist<3.6", "anyio<4"], ["pytest", "pytest-xdist"]], ids=lambda it: it[0]
)
def test_the_plugin_works(tmp_path, packages):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run(
        [tmp_path / "bin/pip", "install", "--quiet", "--no-compile", "beamngpy==1.36", *packages], check=True
    )
    files = [ROOT / "tests/interfaces" / name for name in ("test_python_package.py", "test_conformance.py")]
    command = [sys.executable, "-m", "pytest", *files]
    variables = environment(USERS_PYTHON=tmp_path / "bin/python")
    result = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
