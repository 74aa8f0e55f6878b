import shutil
import subprocess

import pytest

from support.containers import IMAGE, docker, wait_until_healthy
from support.process import ROOT


@pytest.fixture(scope="session")
def image():
    if not shutil.which("docker") or subprocess.run(["docker", "info"], capture_output=True, check=False).returncode:
        pytest.skip("no Docker engine answers")
    subprocess.run(["make", "image"], cwd=ROOT, check=True)


@pytest.fixture
def container(image):
    """Starts containers, and waits until their own health check passes."""
    started = []

    def run(*options, arguments=()):
        started.append(name := docker("run", "--detach", *options, IMAGE, *arguments))
        wait_until_healthy(name)
        return name

    yield run
    for name in started:
        docker("rm", "--force", name)
