"""The benchmarks still run. Their figures are not judged here."""

import subprocess
import sys

from support.process import ROOT, environment


def test_big_replay():
    command = [sys.executable, ROOT / "tests/bench/big_replay.py", "--megabytes", "12"]
    printed = subprocess.check_output(command, env=environment(PYTHONPATH=ROOT / "tests"), text=True)
    assert printed.count(" MB\n") == 3
