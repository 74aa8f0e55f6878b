"""Older releases of the client, from PyPI. They cover both framings and both prefab dialects."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.catalogue import request_types, types_declared_for
from support.process import TARGET, environment, free_ports, run, succeed

RELEASES = "1.21.1 1.22 1.23.1 1.24 1.25.1 1.26.1 1.27.1 1.28 1.29 1.30 1.31 1.32 1.33.1 1.34.1 1.35.1"


def install(release):
    """Its other dependencies are those of the newest release."""
    folder = TARGET / "clients" / release
    if not folder.is_dir():
        # Another worker may want the same release.
        draft = f"{folder}.{os.getpid()}"
        packages = [f"beamngpy=={release}"] + ["PyOpenGL"] * (release < "1.29")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", draft]
        subprocess.run(pip + packages, check=True)
        with contextlib.suppress(OSError):
            os.rename(draft, folder)
    return folder


def printed(script, release, arguments, command):
    """The last line of a script that runs with that client, beside that command of the mock."""
    python = [sys.executable, Path(__file__).with_name(script), release, *arguments]
    result = run(*command, "--port", 0, "--", *python, PYTHONPATH=install(release))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def drive(release, tmp_path, *command):
    """The last position and speed."""
    client, *readings = printed("any_client_drive.py", release, [tmp_path], command)
    assert Path(client).is_relative_to(install(release))
    return readings


@pytest.mark.parametrize("vehicle_ports", ["any", "shared"])
@pytest.mark.parametrize("release", RELEASES.split())
def test_it_drives_a_car(release, vehicle_ports, tmp_path):
    pos, speed_mps = drive(release, tmp_path, "--strict", "--vehicle-ports", vehicle_ports)
    assert pos == [pytest.approx(-60, abs=3), pytest.approx(6, abs=0.01), pytest.approx(0.205, abs=0.005)]
    assert speed_mps == pytest.approx(22.5, abs=1)


@pytest.mark.parametrize("release", ["1.21.1", "1.24", "1.26.1", "1.31"])
def test_it_is_recorded_through_the_proxy_and_replayed(serve, release, tmp_path):
    live = drive(release, tmp_path, "proxy", "--to", f"localhost:{serve().port}", "--record", tmp_path / "a.tcap")
    assert live[1] > 20 and drive(release, tmp_path, "replay", tmp_path / "a.tcap", "--strict") == live


@pytest.mark.timeout(600)
def test_one_server_takes_every_release_on_a_tour(mock, tmp_path):
    home = succeed("home", tmp_path / "home").strip()
    for release in [*RELEASES.split(), "1.36"]:
        command = [sys.executable, Path(__file__).with_name("any_client_tour.py"), release, tmp_path]
        variables = environment(BEAMNG_MOCK_PORT=mock.port, BNG_HOME=home, PYTHONPATH=install(release))
        result = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        assert result.returncode == 0, f"{release}: {result.stderr}"
        assert Path(json.loads(result.stdout.splitlines()[-1])).is_relative_to(install(release))
    assert mock.notices() == []


@pytest.mark.parametrize("release", RELEASES[RELEASES.index("1.25.1") :].split())
def test_it_can_send_nothing_that_is_not_declared_for_its_protocol(release):
    package = install(release) / "beamngpy"
    protocol = re.search(r"PROTOCOL_VERSION = .(v1[.][0-9]+)", (package / "connection/connection.py").read_text())[1]
    sent = request_types(package)
    assert len(sent) > 130 and sent - types_declared_for(protocol) == set()


@pytest.mark.parametrize("release", ["1.21.1", "1.22", "1.23.1", "1.24", "1.25.1", "1.28"])
def test_it_launches_the_mock_as_the_game(release, tmp_path):
    home = succeed("home", tmp_path / "home").strip()
    command = [sys.executable, Path(__file__).with_name("any_client_launch.py"), str(free_ports(1)[0]), home, tmp_path]
    output = subprocess.check_output(command, env=environment(PYTHONPATH=install(release)), text=True)
    assert json.loads(output.splitlines()[-1]) == "menu"


SENSING = [*RELEASES[RELEASES.index("1.26.1") :].split(), "1.36"]


@pytest.mark.parametrize(
    ("release", "route"), [(it, "socket") for it in SENSING] + [(it, "memory") for it in SENSING if it >= "1.30"]
)
def test_it_measures_a_cube(release, route, tmp_path):
    seen = printed("any_client_sensors.py", release, [tmp_path, route], ["--strict"])
    assert Path(seen["client"]).is_relative_to(install(release))
    assert seen["pixel"] == [32, 21] and seen["echo_m"] in (None, pytest.approx(4, abs=0.01))
    for view in seen["views"]:
        assert view["outline"] == [25, 54, 15, 44]
        assert view["face"] == pytest.approx([-2, -10, 2, -10], abs=0.1)
        assert view["sky"][2] > view["sky"][0] + 30
        # Clients up to 1.28 rank the depths.
        far, near = view["depths"]
        assert (far, near) == pytest.approx((255, 51), abs=1) if release >= "1.29" else far != near
    speed_mps, *others = seen["speeds_mps"]
    assert speed_mps > 7 and others == pytest.approx([speed_mps] * 2, abs=0.1)
    if release < "1.29":
        assert seen["old_imu"]["gY"] == pytest.approx(seen["old_imu"]["gy"], abs=0.01) and seen["old_imu"]["gy"] < -1
        assert seen["old_imu"]["aZ"] == pytest.approx(0, abs=0.01)
