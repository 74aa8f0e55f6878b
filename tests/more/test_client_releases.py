"""Older releases of the client, from PyPI. They cover both framings and both prefab dialects."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.process import BINARY, run

RELEASES = "1.21.1 1.22 1.23.1 1.24 1.25.1 1.26.1 1.27.1 1.28 1.29 1.30 1.31 1.32 1.33.1 1.34.1 1.35.1"


def install(release):
    """Its other dependencies are those of the newest release."""
    folder = BINARY.parents[1] / "clients" / release
    if not (folder / "beamngpy").is_dir():
        packages = [f"beamngpy=={release}"] + ["PyOpenGL"] * (release < "1.29")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", folder]
        subprocess.run(pip + packages, check=True)
    return folder


def drive(release, tmp_path, *command):
    """The last position and speed."""
    folder, script = install(release), Path(__file__).with_name("any_client_drive.py")
    result = run(*command, "--port", 0, "--", sys.executable, script, release, tmp_path, PYTHONPATH=folder)
    assert result.returncode == 0, result.stderr
    client, *readings = json.loads(result.stdout.splitlines()[-1])
    assert Path(client).is_relative_to(folder)
    return readings


@pytest.mark.parametrize("vehicle_ports", ["any", "shared"])
@pytest.mark.parametrize("release", RELEASES.split())
def test_it_drives_a_car(release, vehicle_ports, tmp_path):
    pos, speed_mps = drive(release, tmp_path, "--strict", "--vehicle-ports", vehicle_ports)
    assert pos == [pytest.approx(-60, abs=3), pytest.approx(6, abs=0.01), pytest.approx(0.205)]
    assert speed_mps == pytest.approx(22.5, abs=1)


@pytest.mark.parametrize("release", ["1.21.1", "1.24", "1.26.1", "1.31"])
def test_it_is_recorded_through_the_proxy_and_replayed(serve, release, tmp_path):
    live = drive(release, tmp_path, "proxy", "--to", f"localhost:{serve().port}", "--record", tmp_path / "a.tcap")
    assert live[1] > 20 and drive(release, tmp_path, "replay", tmp_path / "a.tcap", "--strict") == live
