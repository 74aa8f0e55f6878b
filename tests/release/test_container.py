"""The image that `make image` builds."""

import os
import subprocess
from pathlib import Path

import pytest
from beamngpy import BeamNGpy
from beamngpy.logging import BNGError
from beamngpy.sensors import Lidar

from support.containers import IMAGE, docker, inspect
from support.drives import car, quick_start, start, three_cars_that_redial
from support.process import BINARY, HOST, free_ports, get_json
from support.sights import FACE_Y, cube_scene

pytestmark = [pytest.mark.timeout(600), pytest.mark.xdist_group("docker")]


def drive_twice(port):
    for drive in (quick_start, three_cars_that_redial):
        bng = BeamNGpy(HOST, port).open(launch=False)
        drive(bng)
        bng.close()


def test_the_image_is_small_and_not_root(image):
    built = inspect(IMAGE)
    assert built["Size"] <= 15_000_000
    assert built["Config"]["User"] == "65532:65532"


def test_a_drive_with_the_port_range_published(container):
    # Only the vehicles' ports must keep their numbers.
    ge, old_ge, admin = free_ports(3)
    mappings = [f"{ge}:25252", f"{old_ge}:64256", f"{admin}:26252", "25253-25300:25253-25300"]
    container(*(f"--publish={HOST}:{mapping}" for mapping in mappings))
    drive_twice(ge)
    drive_twice(old_ge)
    assert get_json(admin, "/notices")["notices"] == []


def test_a_drive_with_one_port_published_under_another_number(container):
    (port,) = free_ports(1)
    shared = ["--env=BEAMNG_MOCK_VEHICLE_PORTS=shared", f"--env=BEAMNG_MOCK_ADVERTISE_PORT={port}"]
    container(f"--publish={HOST}:{port}:25252", *shared)
    drive_twice(port)


def test_any_uid_can_serve_with_moved_ports_and_a_mounted_user_folder(container, tmp_path):
    (port,) = free_ports(1)
    tmp_path.chmod(0o777)
    options = ["--user=1001", f"--publish={HOST}:{port}:{port}", f"--volume={tmp_path}:/user"]
    arguments = [f"--port={port}", "--vehicle-ports=shared", "--user-path=/user", f"--advertise-user-path={tmp_path}"]
    container(*options, arguments=arguments)
    bng = BeamNGpy(HOST, port).open(launch=False)
    start(bng, car())
    assert (Path(bng.user_with_version) / "levels/tech_ground/scenarios/test/test.json").stat().st_uid == 1001


@pytest.mark.parametrize("flags", [["--ipc=host", f"--user={os.getuid()}"], ["--ipc=host"], []], ids=len)
def test_the_default_lidar_needs_the_two_flags_that_its_error_names(container, flags):
    (port,) = free_ports(1)
    container(f"--publish={HOST}:{port}:{port}", *flags, arguments=[f"--port={port}", "--vehicle-ports=shared"])
    bng = BeamNGpy(HOST, port).open(launch=False)
    ego, _ = cube_scene(bng)
    if len(flags) < 2:
        with pytest.raises(BNGError, match="--ipc=host --user"):
            Lidar("roof", bng, ego)
    points = Lidar("roof", bng, ego, is_using_shared_memory=len(flags) == 2).poll()["pointCloud"]
    assert points[points[:, 2] > 2, 1].mean() == pytest.approx(FACE_Y, abs=0.01)
    bng.close()


def test_sigterm_stops_it(container):
    name = container()
    # One that ignored the signal would be killed, and show 137.
    docker("stop", name)
    assert inspect(name)["State"]["ExitCode"] == 0


def test_the_image_holds_the_tested_binary(container, tmp_path):
    docker("cp", f"{container()}:/beamng-mock", tmp_path)
    assert (tmp_path / "beamng-mock").read_bytes() == BINARY.read_bytes()


def test_a_host_name_is_looked_up_without_the_systems_plug_ins(image, tmp_path):
    """With `files` left out of this list, only a binary that ignores the list can find the name."""
    (listing := tmp_path / "nsswitch.conf").write_text("hosts: mdns4_minimal\n")
    options = ["--rm", "--network=none", "--add-host=game:127.0.0.1", f"--volume={listing}:/etc/nsswitch.conf"]
    command = ["docker", "run", *options, IMAGE, "check", "--admin-url", "http://game:26252"]
    assert "Connection refused" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
