"""Replays recordings of a given size to their end, and prints the server's peak memory. Linux only."""

import argparse
import itertools
import json
import re
import tempfile
import time
from pathlib import Path

from support.process import BINARY, Mock, succeed
from support.sample_run import FIXTURES, records

POLL = {"type": "SensorRequest", "sensors": {"state": {"type": "State"}, "electrics": {"type": "Electrics"}}}


def write_recording(folder, size_bytes):
    """A training loop in the game's form: control, a step, and a poll with the sample's reply. Gives its rounds."""
    reading = next(message for *_, message in records(FIXTURES / "older/tcomOutput.20614.log") if "data" in message)
    with (folder / "loop.log").open("w") as requests, (folder / "loop_response.log").open("w") as replies:
        requests.write('TECH CAPTURE v1 COMPLETE\n0\nGE\n{"type":"StartVehicleConnection","vid":"ego"}\n')
        replies.write('TECH RESPONSE v1 COMPLETE\n0\nGE\n{"type":"StartVehicleConnection","vid":"ego","result":-1}\n')
        written_bytes = 0
        for lap in itertools.count(1):
            reading["data"]["state"]["state"]["time"] = lap
            control, step = {"type": "Control", "throttle": 1 / lap}, {"type": "Step", "count": 1, "ack": True}
            exchanges = [(1, control, {"type": "Controlled"}), ("GE", step, {"type": "Stepped"}), (1, POLL, reading)]
            for context, *messages in exchanges:
                for file, message in zip((requests, replies), messages, strict=True):
                    written_bytes += file.write(f"{lap}\n{context}\n{json.dumps(message, separators=(',', ':'))}\n")
            if written_bytes >= size_bytes:
                return lap


def replay(path, match, rounds):
    began = time.monotonic()
    with Mock([BINARY, "replay", path, "--port", 0, "--match", match]) as mock:
        ready_s = time.monotonic() - began
        ge = mock.raw()
        ego = mock.raw_vehicle(ge, "ego")
        for lap in range(1, rounds + 1):
            assert ego.ask("Control", throttle=1 / lap)["type"] == b"Controlled"
            assert ge.ask("Step", count=1, ack=True)["type"] == b"Stepped"
            assert ego.ask("SensorRequest", sensors=POLL["sensors"])["data"]["state"]["state"]["time"] == lap
        peak_kb = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{mock.process.pid}/status").read_text())[1])
        assert mock.stop() == 0
    print(
        f"{path.name:10} --match {match:8}  ready in {ready_s:5.1f} s  peak {peak_kb * 1.024 / 1000:5.1f} MB",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    with tempfile.TemporaryDirectory() as temporary:
        folder, size_mb = Path(temporary), parser.parse_args().megabytes
        rounds = write_recording(folder, size_mb * 10**6)
        print(f"{size_mb} MB in the game's form, {3 * rounds} exchanges", flush=True)
        succeed("capture", "convert", folder / "loop.log", folder / "loop.tcap", timeout_s=None)
        for name, match in (("loop.log", "sequence"), ("loop.tcap", "request"), ("loop.tcap", "time")):
            replay(folder / name, match, rounds)


if __name__ == "__main__":
    main()
