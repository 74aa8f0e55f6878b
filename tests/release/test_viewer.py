"""The viewer, in headless Chromium."""

import gzip
import io
import json
import math
import shutil

import numpy as np
import pytest
from beamngpy import ProceduralCube, Road, Scenario
from beamngpy.logging import BNGError
from beamngpy.sensors import Camera, Lidar
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from support.drives import begin, car, read, start
from support.process import BINARY, HOST, ROOT, Mock, run, wait_until

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=30_000)
ROAD, OBJECT, SELECTED, OTHER = (0x29, 0x32, 0x3E), (0x87, 0x94, 0xA6), (0xFF, 0xB4, 0x54), (0x6C, 0xB2, 0xFF)
DRAWN = (255, 0, 255)
# The zoom at the start.
PX_PER_M = 6


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        yield driver.chromium.launch(executable_path=program, args=["--no-proxy-server"])


@pytest.fixture
def visit(browser):
    """Opens a viewer. Its page may raise no error, and may fetch nothing from elsewhere."""
    troubles, pages = [], []

    def open_page(mock, **options):
        pages.append(page := browser.new_page(viewport={"width": 1280, "height": 800}, **options))
        own = f"http://{HOST}:{mock.admin_port}/"
        page.on("pageerror", troubles.append)
        page.on("request", lambda request: own in request.url or troubles.append(request.url))
        page.goto(own)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert troubles == []


@pytest.fixture
def view(visit):
    servers = []

    def open_file(*files):
        servers.append(Mock([BINARY, "view", *files]))
        page = visit(servers[-1])
        expect(page.locator("#timeline")).to_be_visible()
        return page

    yield open_file
    for server in servers:
        with server:
            assert server.stop() == 0


def pixels(locator):
    return np.array(Image.open(io.BytesIO(locator.screenshot())).convert("RGB")).astype(int)


def colour_at(page, east_m, north_m):
    """On the map, from its middle."""
    image = pixels(page.locator("#map"))
    return tuple(image[round(len(image) / 2 - north_m * PX_PER_M), round(image.shape[1] / 2 + east_m * PX_PER_M)])


def place(page):
    return [float(word.strip(",")) for word in page.locator("#position").inner_text().split()[1::2]]


def is_near(page, pos):
    """The viewer may show the middle of a car, not its `pos`."""
    return len(shown := place(page)) == 2 and math.dist(shown, pos[:2]) < 1


def furnished_drive(bng, is_shared=False):
    """A road along Y, a cube east of it, a sphere west of it, and a car with a camera and a lidar."""
    scenario, ego = Scenario("smallgrid", "furnished"), car()
    scenario.add_vehicle(ego, pos=(0, 0, 0))
    scenario.add_road(road := Road("track_editor_C_center", rid="main"))
    road.add_nodes((0, 100, 0, 10), (0, -300, 0, 10))
    scenario.add_procedural_mesh(ProceduralCube(pos=(20, -5, 2), size=(4, 12, 4), name="cube"))
    begin(bng, scenario)
    sphere = bng.debug.add_spheres([(-20, 10, 1)], [2], [(1, 0, 1, 1)])
    camera = Camera("front", bng, ego, pos=(0, -2, 2), resolution=(120, 90), is_using_shared_memory=is_shared)
    lidar = Lidar("roof", bng, ego, is_using_shared_memory=is_shared, max_distance=40)
    read(ego), lidar.poll()
    return ego, sphere, camera, np.array(camera.poll()["colour"])[..., :3]


def assert_furnished(page, frame):
    def is_drawn():
        image = pixels(page.locator("#map"))
        lidar = (image[..., 1] > 110) & (image[..., 0] < 60)
        colours = [colour_at(page, *at) for at in ((3, 42), (25, -5), (-20, 10))]
        return lidar.sum() > 2000 and colours == [ROAD, OBJECT, DRAWN]

    wait_until(is_drawn)
    picture = page.locator("#cameras img")
    expect(picture).to_have_js_property("naturalWidth", 120)
    shown = picture.evaluate(
        """image => { const context = new OffscreenCanvas(120, 90).getContext("2d");
        context.drawImage(image, 0, 0); return [...context.getImageData(0, 0, 120, 90).data] }"""
    )
    assert np.array_equal(np.reshape(shown, (90, 120, 4))[..., :3], frame)


@pytest.mark.parametrize("is_proxied", [False, True])
def test_a_live_car_moves_through_its_world(serve, visit, is_proxied):
    mock = serve("proxy", "--to", f"{HOST}:{serve().port}") if is_proxied else serve()
    page, bng = visit(mock), mock.open()
    expect(page.locator("#empty")).to_have_text("Waiting for a vehicle.")
    ego, sphere, _, frame = furnished_drive(bng)
    assert_furnished(page, frame)
    expect(page.locator("#level")).to_have_text("smallgrid")
    expect(page.locator("#status")).to_have_text("paused")
    bng.debug.remove_spheres(sphere)
    wait_until(lambda: colour_at(page, -20, 10) != DRAWN)

    ego.control(throttle=1)
    for _ in range(3):
        bng.control.step(60)
        state = read(ego)
        wait_until(lambda: is_near(page, state["pos"]))  # noqa: B023
    expect(page.locator("#speed-now")).to_have_text(f"{3.6 * math.hypot(*state['vel']):.1f} km/h")
    expect(page.locator("#throttle-now")).to_have_text("100 %, 0 %")
    expect(page.locator("#rpm-now")).to_have_text(f"{read(ego, 'electrics')['rpm']:.0f} rpm")
    assert state["pos"][1] < -15 and colour_at(page, 0.4, 1.2) == SELECTED
    assert colour_at(page, 0, 10)[0] > 120, "its trail"
    assert (pixels(page.locator("#plots canvas").first)[..., 0] > 200).sum() > 50, "its speed over time"
    mock.stop()
    expect(page.locator("#status")).to_have_text("disconnected")


def test_pan_zoom_follow_and_select(mock, bng, visit):
    start(bng, car(), car("other", "pickup"))
    page = visit(mock)
    expect(page.locator("#cars option")).to_have_text(["ego (player)", "other"])
    wait_until(lambda: colour_at(page, 10.3, 1.2) == OTHER)
    box = page.locator("#map").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(x + 10 * PX_PER_M, y)
    expect(page.locator("#cars")).to_have_value("other")
    wait_until(lambda: colour_at(page, -9.7, 1.2) == OTHER)

    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 30 * PX_PER_M, y, steps=3)
    page.mouse.up()
    wait_until(lambda: colour_at(page, 30.3, 1.2) == SELECTED)
    expect(page.locator("#follow")).to_have_attribute("aria-pressed", "false")
    page.mouse.wheel(0, -math.log(2) / 0.0015)
    wait_until(lambda: colour_at(page, 10.6, 2.4) == OTHER)
    page.keyboard.press("f")
    wait_until(lambda: colour_at(page, -19.4, 2.4) == OTHER)


def test_the_log_marks_problems_and_a_clients_text_stays_text(serve, visit):
    mock, name = serve("--admin-token", "sesame", "--allow", "model"), '<img\tsrc="x"\tonerror="throw(1)">'
    bng, token = mock.open(), {"Authorization": "Bearer sesame"}
    start(bng)
    bng.vehicles.spawn(evil := car(name, "<b>hover</b>"), (0, 0, 0))
    bng.debug.add_text((0, 5, 0), name, (1, 1, 1, 1))
    mock.api("POST /rules", {"when": {"type": "Control"}, "then": {"delay_ms": 1}}, headers=token)
    evil.control(throttle=0.25)
    with pytest.raises(BNGError):
        bng.queue_lua_command("error('<script>throw 1</script>', 0)", True)

    page = visit(mock, http_credentials={"username": "", "password": "sesame"})
    expect(page.locator("#cars")).to_have_value(name)
    page.locator("#problems").check()
    expect(page.locator("#log .row")).to_have_class(["row error", "row fault", "row error"])
    # The client asks for the player's car even in an empty scenario.
    expect(page.locator("#log .error")).to_contain_text(["There is no vehicle", "<script>throw 1</script>"])
    expect(page.locator("#notices .notice")).to_contain_text("model '<b>hover</b>' has no data file")
    page.locator("#problems").uncheck()
    page.locator("#filter").fill("img control")
    expect(page.locator("#log .row")).to_contain_text(["[rule 1]  throttle=0.25"])
    page.locator("#log .fault").click()
    expect(page.locator("#detail pre")).to_contain_text('"type": "Controlled"')
    assert page.locator("body :is(img, b, script)").count() == 0


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_recording_is_sought_and_played(serve, view, tmp_path, is_shared):
    mock = serve("--record", tmp_path / "a.tcap")
    bng = mock.open()
    ego, sphere, _, frame = furnished_drive(bng, is_shared)
    ego.control(throttle=1)
    states = [read(ego)] + [bng.control.step(60) or read(ego) for _ in range(10)]
    bng.debug.remove_spheres(sphere)
    bng.close()

    page = view(tmp_path / "a.tcap")
    assert_furnished(page, frame)
    for key, second in [("ArrowRight", 5), ("End", 10), ("ArrowLeft", 5), ("Home", 0)]:
        page.keyboard.press(key)
        expect(page.locator("#clock")).to_have_text(f"0:{second:02}.00 / 0:10.00")
        assert place(page) == pytest.approx(states[second]["pos"][:2], abs=0.06)
    page.locator("#seek").fill("2.5")
    expect(page.locator("#log .row").last).to_contain_text("0:02.00")
    assert place(page)[1] == pytest.approx((states[2]["pos"][1] + states[3]["pos"][1]) / 2, abs=0.06)
    page.keyboard.press(".")
    expect(page.locator("#clock")).to_contain_text("0:02.52")

    page.locator("#speed").select_option("0.1")
    page.keyboard.press(" ")
    expect(page.locator("#play")).to_have_text("Pause")
    for _ in range(7):
        page.keyboard.press(">")
    expect(page.locator("#speed")).to_have_value("30")
    expect(page.locator("#clock")).to_have_text("0:10.00 / 0:10.00")
    expect(page.locator("#play")).to_have_text("Play")


@pytest.mark.parametrize("files", [["older/tcomOutput.log"], ["newer/tcomOutput.GE.log", "newer/tcomCapture.log"]])
def test_the_games_own_captures_open(view, files):
    paths = [ROOT / "tests/fixtures" / file for file in files]
    replies = [
        json.loads(line) for line in paths[0].with_name("tcomOutput.log").read_text().splitlines() if '"pos"' in line
    ]
    polled = [reply["data"]["state"]["state"]["pos"] for reply in replies if reply["type"] == "SensorData"]
    page = view(*paths)
    page.keyboard.press("End")
    wait_until(lambda: any(is_near(page, pos) for pos in polled[-2:]))
    expect(page.locator("#log .row")).to_contain_text(["Hello", "Sensor"])


def test_an_hour_of_200_cars_in_a_sample_file(view, tmp_path):
    def states(time_s):
        return {f"car{n}": {"pos": [10 * time_s, 4 * n, 0], "dir": [1, 0, 0], "vel": [10, 0, 0]} for n in range(200)}

    frames = [{"time": 500 + time_s, "vehicles": states(time_s)} for time_s in range(0, 3601, 2)]
    (tmp_path / "hour.json.gz").write_bytes(gzip.compress(json.dumps({"frames": frames}).encode(), 1))
    page = view(tmp_path / "hour.json.gz")
    expect(page.locator("#cars option")).to_have_count(200)
    page.locator("#cars").select_option("car150")
    page.locator("#seek").fill("2999")
    expect(page.locator("#clock")).to_have_text("49:59.00 / 60:00.00")
    expect(page.locator("#position")).to_have_text("x 29990.0, y 600.0")
    expect(page.locator("#rpm-now")).to_have_text("not polled")


def test_a_capture_is_watched_while_it_is_played(visit):
    with Mock([BINARY, "play", ROOT / "captures/drive.tcap", "--admin-port", 0, "--speed", 0.3]) as player:
        page = visit(player)
        expect(page.locator("#level")).to_have_text("west_coast_usa")
        first = wait_until(lambda: place(page))
        wait_until(lambda: math.dist(place(page), first) > 3)
        expect(page.locator("#log")).to_contain_text("throttle=1")


def test_what_cannot_be_viewed_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"frames": [{"vehicles": {}}]}')
    for file, cause in [(ROOT / "captures/slalom.csv", "only requests"), (tmp_path / "a.json", "missing field `time`")]:
        result = run("view", file)
        assert result.returncode == 2 and cause in result.stderr
