"""BeamNGpy's own tests, unmodified, from its source archive on PyPI."""

import hashlib
import subprocess
import sys
import tarfile

import pytest

from support.process import TARGET, run

RELEASE = "1.36"
SHA256 = "aa9f6007a1363c6081b924ee6fb6fedef37f11b7a2c469335e7aca8bc4ab0d9f"

# The archive lacks these two. Its tests name port 25252, which may be in use here, so they are led to the mock's port.
SUPPLIED = {
    "tests/conftest.py": """
import os
import pytest
from beamngpy import BeamNGpy

construct = BeamNGpy.__init__

def construct_on_the_mocks_port(self, host, port, *arguments, **options):
    construct(self, host, int(os.environ["BEAMNG_MOCK_PORT"]) if port == 25252 else port, *arguments, **options)

BeamNGpy.__init__ = construct_on_the_mocks_port

@pytest.fixture(scope="session")
def beamng():
    return BeamNGpy("localhost", 25252, quit_on_close=False)
""",
    "examples/data/vsl_signal_config_example.csv": """\
settings,,filename,from_config.csv
settings,,steps,20
signal,Electrics,throttle,How far the throttle is open,number
signal,Kinematics,vehicleGroundSpeed,Speed over the ground,number
signal,Powertrain,gearbox gearRatio,The engaged ratio,number
""",
}


def source_archive():
    archive = TARGET / "clients" / f"beamngpy-{RELEASE}.tar.gz"
    if not archive.exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "beamngpy"]
        subprocess.run([*pip, "--dest", archive.parent, f"beamngpy=={RELEASE}"], check=True)
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == SHA256
    return archive


# BeamNGpy's tests mostly sleep.
@pytest.mark.longest
@pytest.mark.timeout(900)
def test_all_33_pass_with_default_options(tmp_path):
    with tarfile.open(source_archive()) as archive:
        archive.extractall(tmp_path, [it for it in archive if "/tests/" in it.name], filter="data")
    root = tmp_path / f"beamngpy-{RELEASE}"
    for name, text in SUPPLIED.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    result = run(
        "serve",
        "--port=0",
        "--",
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--show-capture=no",
        root / "tests",
        timeout_s=800,
        MPLBACKEND="Agg",
    )
    assert result.returncode == 0 and "\n33 passed" in result.stdout, result.stdout + result.stderr
