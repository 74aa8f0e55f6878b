"""Files that are too large, or that unpack or parse into too much."""

import gzip
import struct
import subprocess

import msgpack
import pytest
import zstandard
from PIL import Image

from support.limits import CAPPED, MIB, error_of, refusal
from support.process import run

DEEP_TOML = (".".join("a" * 79) + " = {") * 78 + "b = 1" + "}" * 78
DATA_FILES = [
    ("vehicles/deep.toml", lambda: f"format = 1\n[base]\n{DEEP_TOML}", "deep.toml:3: values may be nested at most 64"),
    ("levels/large.toml", lambda: "format = 1\n" + "#" * 4 * MIB, "at most 4194304 bytes"),
    ("levels/dense.toml", lambda: "format = 1\na = [" + "0," * (2 * MIB - 9) + "]", "unknown field `a`"),
    ("lua/ge/large.lua", lambda: "-" * (4 * MIB + 1), "at most 4194304 bytes"),
    ("lua/ge/slow.lua", lambda: "if a then " + "elseif a then " * 200_000 + "end", "budget"),
]


@pytest.mark.parametrize(("name", "make", "limit"), DATA_FILES, ids=[file[0] for file in DATA_FILES])
def test_an_uploaded_data_file(capped, name, make, limit):
    assert limit in str(capped.api(f"PUT /scenarios/{name}", make().encode(), status=400))


@pytest.mark.parametrize(
    ("text", "limit"), [(DEEP_TOML, "128 deep"), ("#" * 4 * MIB, "4194304")], ids=["deep", "large"]
)
def test_a_rules_file(tmp_path, text, limit):
    (rules := tmp_path / "a.toml").write_text(f"[[rules]]\n[rules.then.reply]\n{text}")
    assert limit in refusal("--rules", rules, "--", "true")


def gzipped(start, filler, size_mib):
    """Members follow each other, so one is packed for all."""
    return gzip.compress(start) + gzip.compress(filler * (MIB // len(filler))) * size_mib


def tcap(*parts):
    return b"TCAP\r\n\x1a\x01" + b"".join(zstandard.compress(part) * count for part, count in parts)


def record(**fields):
    return struct.pack(">I", len(packed := msgpack.packb(fields))) + packed


def widest_window():
    packer = zstandard.ZstdCompressor(compression_params=zstandard.ZstdCompressionParameters(window_log=31))
    stream = packer.compressobj()
    return tcap(HEADER) + stream.compress(bytes(MIB)) + stream.flush()


HEADER = record(kind="header", requests=True, replies=True), 1
MEMORY = record(kind="memory", time=0, connection=1, sensor="a", segment="b", offset=0, bytes=bytes(MIB))
GAME = b'TECH RESPONSE v1 COMPLETE\n0\nGE\n{"a":'
BOMBS = [
    ("replay", "line.log.gz", lambda: gzipped(GAME + b'"', b"a", 4000), "memory budget of 850 MB"),
    ("replay", "values.log.gz", lambda: gzipped(GAME + b"[", b"0,", 100) + gzip.compress(b"]}\n"), "too many values"),
    ("replay", "client.txt.gz", lambda: gzipped(b"Sending {", b"a", 4000), "memory budget of 850 MB"),
    ("replay", "record.tcap", lambda: tcap(HEADER, (b"\xff" * MIB, 4200)), "too long"),
    ("replay", "memory.tcap", lambda: tcap(HEADER, (MEMORY, 4000)), "shared memory wait"),
    ("replay", "window.tcap", widest_window, "too much memory"),
    ("play", "bytes.csv.gz", lambda: gzipped(b"time,brake\n", b"0,1\n", 4000), "at most 268435456 bytes"),
    ("play", "rows.csv.gz", lambda: gzipped(b"time,brake\n", b"0,1\n", 250), "at most 1000000 rows"),
    ("play", "cells.csv.gz", lambda: gzipped(b"time,brake\n", b",", 250), "over 1048576 bytes long"),
    ("view", "text.json.gz", lambda: gzipped(b'{"frames": ["', b"a", 4000), "over 67108864 bytes long"),
]


@pytest.mark.parametrize(("command", "name", "make", "limit"), BOMBS, ids=[bomb[1] for bomb in BOMBS])
def test_a_small_file_that_unpacks_to_gigabytes(tmp_path, command, name, make, limit):
    assert (tmp_path / name).write_bytes(make()) < 5 * MIB
    assert name in (error := refusal(command, tmp_path / name)) and limit in error


def test_a_line_that_never_ends_where_memory_is_plenty(tmp_path):
    (tmp_path / "a.log.gz").write_bytes(gzipped(GAME + b'"', b"a", 4000))
    result = run("replay", tmp_path / "a.log.gz", "--port", 0, "--memory-mb", 9000)
    assert result.returncode == 2 and "over 536870912 bytes long" in result.stderr


def test_images_and_attachments_without_end(capped, tmp_path):
    Image.new("1", (40_000, 40_000)).save(tmp_path / "a.png")
    capped.api("PUT /files/a.png", (tmp_path / "a.png").read_bytes())
    reply = capped.raw().ask("TerrainAndRoadImport", pngPath="a.png", zMax=1, roads=[], DOI=1, margin=1)
    assert "too large" in error_of(reply)
    (tmp_path / "a.pcd").symlink_to("/dev/zero")
    polls = [
        '"PollCamera", "data": {"colour": "a.png"}',
        '"PollRadar", "data": "a.pcd"',
        '"PollRadar", "data": "b.pcd"',
    ]
    sparse(tmp_path / "b.pcd", 4000 * MIB)
    (tmp_path / "a.log").write_text(
        "TECH RESPONSE v1 COMPLETE" + "".join(f'\n0\nGE\n{{"type": {it}}}\n' for it in polls)
    )
    log = subprocess.run([*CAPPED, "capture", "info", tmp_path / "a.log"], capture_output=True, text=True).stderr
    assert "too large" in log and log.count(f"not a plain file of at most {144 * MIB} bytes") == 2


def sparse(path, size_bytes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size_bytes)
    return path


def test_rules_in_json(tmp_path):
    assert "at most 33554432 bytes" in refusal("--rules", sparse(tmp_path / "a.json", 4000 * MIB))
    (tmp_path / "a.json").write_text('{"rules": [{"then": {"reply": {"a": [' + "[0]," * (8 * MIB - 20) + "0]}}}]}")
    assert "500000 values" in refusal("--rules", tmp_path / "a.json")


def test_a_file_in_the_user_folder(serve_capped, tmp_path):
    sparse(tmp_path / "current/a.json", 4000 * MIB)
    mock = serve_capped("--user-path", tmp_path, "--start", "two_cars")
    reply = mock.raw().ask("UnpackMapSensorConfiguration", filepath="a.json")
    assert "at most 134217728 bytes" in error_of(reply)


@pytest.mark.parametrize(
    "make", [lambda: "[" + "0," * 60 * MIB + "0]", lambda: '{"data": "a[99999999' + "|" * 99_999_999 + '~"}']
)
def test_values_in_a_file_of_sensors(capped, make):
    capped.api("PUT /files/a.json", make().encode())
    assert "4000000 values" in error_of(capped.raw().ask("UnpackMapSensorConfiguration", filepath="a.json"))


def xodr_road(number=1, length_m=9, lanes=1):
    lane = '<lane id="-{}" type="driving"><width sOffset="0" a="3" b="0" c="0" d="0"/></lane>'
    return (
        f'<road id="{number}" length="{length_m}" junction="-1"><planView>'
        f'<geometry s="0" x="0" y="{99 * number}" hdg="0" length="{length_m}"><line/></geometry></planView><lanes>'
        f'<laneSection s="0"><right>{"".join(map(lane.format, range(1, lanes + 1)))}</right></laneSection>'
        "</lanes></road>"
    )


MAPS = {
    "bytes": (lambda: " " * 256 * MIB, "at most 268435456 bytes"),
    "elements": (lambda: "<a/>" * 60 * MIB, "4000000 tags and attributes"),
    "attributes": (lambda: "<!--" + "=" * 250 * MIB + "-->", "4000000 tags and attributes"),
    "depth": (lambda: "<a>" * 100_000 + "</a>" * 100_000, "256 deep"),
    "road": (lambda: xodr_road(length_m=100_001), "100"),
    "lanes": (lambda: "".join(xodr_road(number, 99_000, 5) for number in range(5)), "2,000 km"),
}


@pytest.mark.parametrize("case", MAPS)
def test_an_opendrive_file(capped, case):
    make, limit = MAPS[case]
    capped.api("PUT /scenarios/levels/a.xodr", f"<OpenDRIVE>{make()}</OpenDRIVE>".encode())
    assert limit in capped.api("PUT /scenarios/levels/a.toml", b'format = 1\nopendrive = "a.xodr"', 400)["error"]
