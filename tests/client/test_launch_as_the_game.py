"""The mock in the place of the game's executable."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from beamngpy import BeamNGpy, Scenario
from beamngpy.beamng.filesystem import BINARIES, BINARIES_LINUX
from beamngpy.logging import BNGValueError
from beamngpy.sensors import GPS, Camera

from support.drives import car, quick_start, start
from support.process import BINARY, HOST, ROOT, Mock, free_ports, get_json, run

CORE = "registerCoreModule('tech/techCore')"
# What each range of clients passes. P and U stand for the port and the user folder.
COMMAND_LINES = {
    "1.21.1": "-console -rport P -nosteam -physicsfps 4000 -lua registerCoreModule('util/researchGE') -userpath U",
    "1.23.1": f"-console -rport P -nosteam -physicsfps 4000 -lua {CORE} -userpath U",
    "1.24": f"-rport P -nosteam -console -physicsfps 4000 -lua {CORE} -userpath U",
    "1.26.1": f"-rport P -nosteam -no-tcom-debug -physicsfps 4000 -lua {CORE} -userpath U",
    "1.27.1": f"-rport P -nosteam -tcom-debug -tcom-listen-ip 127.0.0.1 -lua {CORE} -userpath U",
    "1.28": "-nosteam -tcom-listen-ip 127.0.0.1 -lua extensions.load('tech/techCore');tech_techCore.openServer(P) "
    "-userpath U",
    "1.32": "-nosteam -tcom -tport P -console --odd 3 -h -tcom-listen-ip 127.0.0.1 -userpath U",
    "1.35": "-nosteam -tcom -tport P -tcom-debug -tcom-listen-ip 127.0.0.1 -headless -gfx null -userpath U",
}


@pytest.fixture
def home(tmp_path):
    assert run("home", tmp_path / "game home").returncode == 0
    return tmp_path / "game home"


def test_the_client_launches_drives_and_quits_twice(home, tmp_path):
    bng = BeamNGpy(HOST, free_ports(1)[0], home=str(home), user=str(tmp_path / "user"))
    for _ in range(2):
        with bng:
            process = bng.process
            assert (Path(bng.home), Path(bng.user)) == (home.resolve(), tmp_path / "user")
            quick_start(bng)
        assert process.returncode == 0


@pytest.mark.parametrize("client", COMMAND_LINES)
def test_every_clients_command_line(home, tmp_path, client):
    port, user = free_ports(1)[0], tmp_path / "a user"
    words = [
        {"P": port, "U": user}.get(word, word.replace("(P)", f"({port})")) for word in COMMAND_LINES[client].split()
    ]
    with Mock([home / "BinLinux/BeamNG.tech.x64", *words], BEAMNG_MOCK_PORT=1, BEAMNG_MOCK_STRICT=1) as game:
        assert game.ready_line == f"ready tcom={HOST}:{port} admin=off\n"
        ge = game.raw()
        assert Path(ge.ask("GetEnvironmentPaths")["user"].decode()).parent == user
        assert ge.ask("Quit")["type"] == b"Quit"
        assert game.process.wait() == 0


def test_a_launch_takes_other_options_from_the_environment_and_owns_up_to_its_lua(home):
    command = [home / "BeamNG.tech.exe", "-tcom", "-tport", 0, "-lua", "extensions.load('my/mod');"]
    refused = run(*command[1:])
    assert refused.returncode == 2 and "no extension 'my_mod'" in refused.stderr
    with Mock(command, BEAMNG_MOCK_ADMIN_PORT=0, BEAMNG_MOCK_START="freeroam", BEAMNG_MOCK_ALLOW="lua") as game:
        assert list(game.raw().ask("GetCurrentVehicles")["result"]) == ["thePlayer"]
        assert "no extension 'my_mod'" in get_json(game.admin_port, "/notices")["notices"][0]["message"]


def test_the_run_that_old_clients_make_first_exits_at_once():
    result = run("-console", "-rport", 0, "-nosteam", "-lua", "shutdown(0)")
    assert (result.returncode, result.stdout) == (0, "")


def test_home_holds_every_name_and_can_be_made_again(home):
    (home / BINARIES[0]).unlink()
    shutil.copy(BINARY, home / BINARIES[0])
    assert run("home", home).stdout == f"{home}\n"
    for name in BINARIES + BINARIES_LINUX:
        assert subprocess.check_output([home / name, "--version"], text=True).startswith("beamng-mock")
    assert (home / "tech.key").read_bytes() == b""


@pytest.mark.parametrize("name", ["tech.key", "Bin64/BeamNG.tech.x64.exe", "BinLinux/BeamNG.drive.x64"])
def test_home_leaves_a_real_installation_alone(tmp_path, name):
    real = tmp_path / name
    real.parent.mkdir(exist_ok=True)
    real.write_text("the real thing")
    result = run("home", tmp_path)
    assert result.returncode == 2 and name in result.stderr
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [real]
    assert real.read_text() == "the real thing"


def test_a_script_on_another_port_launches_a_mock_with_the_same_options():
    script = (
        f"from beamngpy import BeamNGpy\nwith BeamNGpy('{HOST}', {free_ports(1)[0]}) as bng:\n"
        "    print(bng.process is not None, list(bng.vehicles.get_current()))"
    )
    result = run("serve", "--port", 0, "--start", "freeroam", "--", sys.executable, "-c", script)
    assert (result.returncode, result.stdout.splitlines()[1:]) == (0, ["True ['thePlayer']"])


def test_the_demo():
    result = run("serve", "--port", 0, "--strict", "--", sys.executable, ROOT / "examples/drive.py")
    assert result.returncode == 0, result.stderr
    speeds_kmh = [float(line.split()[2]) for line in result.stdout.splitlines() if line.endswith("rpm")]
    assert max(speeds_kmh) > 70 and speeds_kmh[-1] == 0


def test_a_launch_without_a_gpu_has_no_rendered_sensors(home):
    with BeamNGpy(HOST, free_ports(1)[0], home=str(home), nogpu=True) as bng:
        start(bng, ego := car())
        with pytest.raises(BNGValueError, match="requires a rendering backend"):
            Camera("camera", bng, ego)
        gps = GPS("gps", bng, ego, ref_lat=48, is_send_immediately=True)
        bng.control.pause()
        bng.control.step(10)
        assert gps.poll()["lat"] == pytest.approx(48, abs=0.001)


def test_a_launch_without_a_user_folder_keeps_its_files(home):
    bng = BeamNGpy(HOST, free_ports(1)[0], home=str(home))
    with bng:
        (scenario := Scenario("tech_ground", "kept")).make(bng)
    with bng:
        assert scenario.path in [found.path for found in bng.scenario.get_level_scenarios("tech_ground")]
    assert list((home / "user").rglob("kept.json"))


def test_a_launch_without_a_gpu_replays_and_verifies_its_own_recording(home, tmp_path):
    command, tape = [home / "BeamNG.tech.exe", "-tcom", "-tport", 0, "-gfx", "null"], tmp_path / "a.tcap"
    for variables in ({"BEAMNG_MOCK_RECORD": tape, "BEAMNG_MOCK_START": "freeroam"}, {"BEAMNG_MOCK_REPLAY": tape}):
        with Mock(command, **variables) as game:
            assert b"rendering backend" in (ge := game.raw()).ask("OpenCamera", name="it")["bngValueError"]
            assert ge.ask("Pause")["type"] == b"Paused" and game.stop() == 0
    assert run("verify", tape).returncode == 0


def test_launches_side_by_side_keep_their_scenarios_apart(home):
    one, other = (BeamNGpy(HOST, port, home=str(home)) for port in free_ports(2))
    with one, other:
        for bng, name in ((one, "of_one"), (other, "of_other")):
            (scenario := Scenario("tech_ground", "same")).add_vehicle(car(name))
            scenario.make(bng)
        one.connection.send({"type": "LoadScenario", "path": scenario.path}).ack("MapLoaded")
        assert list(one.vehicles.get_current()) == ["of_one"]
