"""Slips in the files that people type get the right value, or a message that names the cause."""

import json

import pytest

from support.process import run, succeed

VEHICLE = 'level = "smallgrid"\n[[vehicles]]\nname = "ego"\nmodel = "etk800"\n'
BOX = '[[boxes]]\nname = "wall"\n'


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.toml", VEHICLE + "pos = [10,5, 20,5, 0]", ":6: expected 3 numbers, but there are 5; write decimals with a"),
        ("a.toml", VEHICLE + "pos = [0, 0, 0]\nrot = [0, 0, 0,7, 0,7]", ":7: expected 4 numbers, but there are 6"),
        ("a.toml", VEHICLE + "pos = [0, 0, 0]\nrot = [0, 0, 90, 1]", ":7: rot must be a quaternion"),
        ("levels/a.toml", BOX + "pos = [0, 0, 0]\nsize_m = [1, 1, 1]\nrot = [0, 0, 90, 1]", "rot must be a quaternion"),
        ("levels/a.toml", BOX + "pos = [0, 0, 0]\nsize_m = [1, 1, 1,5]", ":5: expected 3 numbers, but there are 4"),
        ("levels/a.toml", "size_m = [1, 2, 3]", ":2: expected 2 numbers"),
        ("levels/a.toml", "size_m = [1.5, 2]", ":2: size_m must be whole numbers"),
        ("levels/a.toml", "ground_anchors = [[0, 0, 40,5]]", ":2: expected 3 numbers"),
        ("levels/a.toml", "signals = [[0, 0, 0]]", ":2: expected 2 numbers"),
        ("levels/a.toml", "waypoints = { depot = [0, 1,5, 0] }", ":2: expected 3 numbers"),
        ("levels/a.toml", "streets = [{ pos = [0, 0, 0], facing = [0, 1] }]", ":2: expected 2 numbers"),
        ("levels/a.toml", "[[roads]]\nwidth_m = 8\nnodes = [[0, 0, 5], [9, 0, 5]]", ":4: expected 2 numbers"),
        ("vehicles/a.toml", "[base]\ntorque_curve = [[1000, 99,5], [6000, 99]]", ":3: expected 2 numbers"),
    ],
)
def test_a_vector_that_would_be_misread_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(f"format = 1\n{text}\n")
    result = run("--port", 0, "--scenarios", tmp_path, "--", "true")
    assert result.returncode == 2 and cause in result.stderr


def test_a_whole_number_may_have_a_decimal_point(serve, tmp_path):
    (tmp_path / "levels").mkdir()
    road = "[[roads]]\nid = 200.0\nwidth_m = 8\nnodes = [[0, 0], [90, 0]]"
    (tmp_path / "levels/a.toml").write_text(f"format = 1.0\nsize_m = [200.0, 300]\n{road}")
    rule = {"when": {"type": "Pause", "nth": 2.0}, "times": 1.0, "then": {"error": "boom", "delay_ms": 2.0}}
    (tmp_path / "rules.json").write_text(json.dumps({"format": 1.0, "rules": [rule]}))
    options = ["--seed", "7.0", "--journal-mb", "2.0", "--threads", "1.0", "--start", "two_cars", "--clock", "stepped"]
    mock = serve("--scenarios", tmp_path, "--rules", tmp_path / "rules.json", *options)
    ge = mock.raw()
    assert [level["size"] for level in ge.ask("GetLevels")["result"] if level["levelName"] == b"a"] == [[200, 300]]
    assert ["bngError" in ge.ask("Pause") for _ in range(3)] == [False, True, False]
    assert mock.api("POST /step", {"count": 120.0})["time"] == pytest.approx(2)
    mock.api("POST /verify", {"when": {"type": "Pause"}, "times": 3.0})
    assert "expected a whole number" in mock.api("POST /rules", {"then": {"delay_ms": 2.5}}, 400)["error"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time (ms);throttle\n0;1\n1.500;0\n", ":3: the time '1.500' may be 1500 with a thousands separator"),
        ("time (ms)\tthrottle\n0\t1\n1,500\t0\n", ":3: the time '1,500' may be 1500"),
        ("time;throttle\n0;0,5\n1.500;0\n", ":3: the time '1.500' may be 1500"),
        ("time,vehicle,throttle\n0,other,1\n1,,0\n", ":3: the vehicle is empty below a named one; repeat the name"),
        ("time,vehicle,throttle\n0,,1\n0,other,1\n1,,0\n", ":4: the vehicle is empty below a named one"),
        ("time,gear\n0,M3\n", ":2: gear 'M3' cannot be selected"),
    ],
)
def test_a_chart_that_would_be_misread_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    result = run("play", tmp_path / "a.csv", "--start", "two_cars", "--speed", "max")
    assert result.returncode == 2 and f"a.csv{cause}" in result.stderr


def test_a_converted_chart_opens_and_names_what_it_cannot_play(tmp_path):
    (tmp_path / "a.csv").write_text("time,vehicle,gear,x,y,z\n0,other,M2,0,0,0\n1,other,M3,0,0,0\n1,,D,0,0,0\n")
    result = run("play", tmp_path / "a.csv", "--start", "two_cars", "--speed", "max")
    assert result.returncode == 0 and "a.csv:2: a gear such as M3 cannot be selected" in result.stderr
    assert "a.csv:4: an empty vehicle is the player's car" in result.stderr


def test_a_chart_names_the_players_car_below_another(serve, tmp_path):
    (tmp_path / "a.csv").write_text("time,vehicle,throttle\n0,other,0\n0,(player),1\n1.500,(player),\n")
    state = serve("--warm-up", tmp_path / "a.csv", "--start", "two_cars", "--clock", "stepped").api("GET /state")
    assert state["time"] == pytest.approx(1.5)
    assert state["vehicles"]["ego"]["vel"][1] < -3 and state["vehicles"]["other"]["vel"] == [0, 0, 0]


@pytest.mark.parametrize("is_live", [False, True], ids=["built in", "live"])
def test_the_lever_of_an_automatic_is_refused_on_a_manual(serve, tmp_path, is_live):
    (data := tmp_path / "data").mkdir()
    (data / "manual.toml").write_text(f'format = 1\n{VEHICLE}config = "etk856t_M"\npos = [0, 0, 0]')
    world = ["--scenarios", data, "--start", "manual"]
    target = ["--to", f"localhost:{serve(*world).port}"] if is_live else world
    (tmp_path / "a.csv").write_text("time,gear\n0,P\n")
    result = run("play", tmp_path / "a.csv", "--speed", "max", *target)
    assert result.returncode != 0 and "this vehicle has a manual gearbox" in result.stdout + result.stderr
    (tmp_path / "a.csv").write_text("time,gear\n0,R\n0.1,N\n0.2,1\n")
    succeed("play", tmp_path / "a.csv", "--speed", "max", *target)


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_refused_with_the_remedy(tmp_path, name, encoding):
    (tmp_path / name).write_text("time,throttle\n0,1\n" if name == "a.csv" else '{"rules": []}', encoding=encoding)
    result = run("--port", 0, "--warm-up" if name == "a.csv" else "--rules", tmp_path / name, "--", "true")
    assert result.returncode == 2 and "save it as UTF-8" in result.stderr
