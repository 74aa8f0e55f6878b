"""No name that a client gives reaches outside the user folder, and no text of a client acts on a terminal."""

import itertools
import json
import re
import shutil

import pytest

from support.process import HOST, ROOT, run
from support.raw import RawClient

CORPUS = ROOT / "crates/hardening/corpus"
WORLD = ["--start", "two_cars", "--clock", "stepped"]
SECRET = "s3cret"
FORGERY = "x\r\nERROR forged \x1b[31m\x9b2J\u202e"


def parse(request):
    """JSON, but for keys that are whole numbers."""
    quoted = re.sub(r"(?<=[{ ])(\d+): ", r'"\1": ', request)
    return json.loads(quoted, object_pairs_hook=lambda pairs: {int(k) if k.isdigit() else k: v for k, v in pairs})


def scripts():
    """Together they hold every served request. Each line is a vehicle or none, and a request."""
    for file in sorted((CORPUS / "requests").glob("*.txt")):
        lines = [line.partition("{") for line in file.read_text().splitlines()]
        yield [(vehicle.strip(), parse(brace + rest)) for vehicle, brace, rest in lines]


def with_each_text(value, new):
    """Copies, in each of which `new` stands for one text or key."""
    if isinstance(value, str):
        yield new
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], it, *value[index + 1 :]] for it in with_each_text(item, new))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: it} for it in with_each_text(item, new))
        yield value | {new: {"type": new}}


def send(mock, protocol, vehicle, request):
    """The replies, of which there may be none."""
    with RawClient(HOST, mock.port) as ge:
        # The last `Hello` chooses the release, and some requests are served only by older ones.
        if protocol:
            ge.ask("Hello", protocolVersion=protocol)
        port = ge.ask("StartVehicleConnection", vid=vehicle).get("result") if vehicle else mock.port
        if not port:
            return []
    with RawClient(HOST, int(port)) as client:
        client.send(None, **request)
        client.send("Hello", _id=-1)
        return list(itertools.takewhile(lambda reply: reply.get("_id") != -1, iter(client.receive, None)))


def sweep(mock, texts):
    """Sends each request with each text in each place, and then as it is."""
    for script in scripts():
        protocol = script[0][1].get("protocolVersion")
        for vehicle, request in script:
            for spoilt in (it for text in texts for it in with_each_text(request, text)):
                yield from send(mock, protocol, vehicle, spoilt) if spoilt["type"] != "Quit" else []
            send(mock, protocol, vehicle, request)
        mock.api("POST /reset")


def lua(mock, chunk):
    return mock.raw().ask("QueueLuaCommandGE", chunk=chunk, resp=True)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def link_out(folder):
    for name, target in [("link", "."), ("levels/link", "."), ("link_a.json", "a.json"), ("link_a.png", "a.png")]:
        link = folder.parent / "user/current" / name
        if not link.is_symlink():
            link.unlink(missing_ok=True)
            link.symlink_to(folder / target)


@pytest.fixture
def outside(tmp_path):
    """A folder beside the user folder, with links that lead to it."""
    folder, user = tmp_path / "outside", tmp_path / "user/current"
    (user / "levels").mkdir(parents=True)
    (folder / "scenarios/a").mkdir(parents=True)
    for name in ["a.json", "scenarios/a/a.json"]:
        (folder / name).write_text(
            json.dumps({"name": SECRET, "outputDir": SECRET, "data": f"a[1{{1A4nameA6{SECRET}~"})
        )
    (folder / "a.log").write_text(f'TECH CAPTURE v1 INTERMEDIATE\n0\nGE\n{{"type": "Echo", "data": "{SECRET}"}}\n')
    shutil.copy(CORPUS / "pcd/grey.png", folder / "a.png")
    link_out(folder)
    before = contents(folder)
    yield folder
    assert contents(folder) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["outside", "user"]


def test_no_text_of_any_request_leads_out(serve, outside):
    mock = serve(*WORLD, "--user-path", outside.parent / "user")
    ways = ["../../outside/a.json", "..\\..\\outside\\a.json", "link/a.json", "link/new", "link_a.json", "link"]
    ways += [f"{outside}/a.json", f"{outside}/new", "/levels/link/scenarios/a/a.json"]
    count = 0
    for reply in sweep(mock, ways):
        assert SECRET not in repr(reply)
        # A file that is written takes the place of its link.
        link_out(outside)
        count += 1
    assert count > 5000
    for path in ["../../outside/a.png", f"{outside}/a.png", "link/a.png", "link_a.png"]:
        reply = mock.raw().ask("TerrainAndRoadImport", pngPath=path, zMax=9, roads=[], DOI=1, margin=1)
        assert reply["bngError"].startswith(b"Could not read")


@pytest.mark.parametrize("link", ["run.GE.log", "RUN.7.log", "run.log", "run_response.log"])
def test_no_part_of_a_capture_is_a_way_out(serve, outside, link):
    user = outside.parent / "user"
    (user / "current" / link).symlink_to(outside / "a.log")
    mock = serve(*WORLD, "--user-path", user)
    for chunk in ["tech_techCapture.enableRequestCapture('run')", "tech_capturePlayer.playCapture('run.log', true)"]:
        assert b"is not a plain file" in lua(mock, chunk)["bngError"]
    for name in ["../../outside/a", "link/a"]:
        assert b"cannot use" in lua(mock, f"tech_techCapture.enableRequestCapture('{name}')")["bngError"]


def test_an_error_names_a_file_as_its_client_does(serve):
    error = lua(serve(*WORLD), "tech_capturePlayer.playCapture('none.log')")["bngError"]
    assert error.startswith(b"/none.log: No such file")


def is_plain(output):
    return "forged" in output and not re.search("\nERROR forged|[\r\x1b\x9b\u202e]", output)


@pytest.mark.fail_at_end
def test_no_text_of_any_request_acts_on_a_terminal(serve, tmp_path):
    recording = tmp_path / "run.tcap"
    mock = serve(*WORLD, "--log", "debug", "--record", recording)
    assert len(list(sweep(mock, [FORGERY]))) > 500
    ge = mock.raw()
    ge.ask("SpawnVehicle", name=FORGERY, model=FORGERY, pos=[9, 9, 100])
    mock.raw_vehicle(ge, FORGERY).ask("SetAiMode", mode="span")
    ge.ask("QueueLuaCommandGE", chunk=f"local t = [[{FORGERY}]] print(t) log('E', t, t) dump(t) error(t)")
    assert is_plain(run("check", "--admin-url", f"http://127.0.0.1:{mock.admin_port}").stdout)
    mock.stop()
    assert is_plain(mock.log())
    commands = [["capture", "info"], ["capture", "diff", ROOT / "captures/drive.tcap"], ["verify"], ["play"]]
    results = [run(*command, recording) for command in commands]
    assert is_plain("".join(result.stdout + result.stderr for result in results))
