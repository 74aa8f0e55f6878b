"""The recipes for CI and for several mocks, run from the files that users copy."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

from support.containers import CLIENT_IMAGE, docker, import_client_image
from support.process import PACKAGE, ROOT, environment, is_alive, wait_until

pytestmark = [pytest.mark.timeout(1200), pytest.mark.xdist_group("docker")]
EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def client_image(image):
    import_client_image()
    yield
    docker("rmi", "--force", CLIENT_IMAGE)


@pytest.fixture
def network():
    yield (name := docker("network", "create", f"beamng-mock-test-{os.getpid()}"))
    docker("network", "rm", name)


def distances_m(output):
    return [float(number) for number in re.findall(r": ([\d.]+) m$", output, re.MULTILINE)]


def run_job(steps, variables, *options):
    """Runs a job's steps as uid 1001. Its image has BeamNGpy already."""
    script = "\n".join(step for step in steps if not step.startswith("pip install"))
    options = ["--rm", "--user=1001", f"--volume={EXAMPLES}:/examples:ro", *flags(variables), *options]
    points, waypoints = docker("run", *options, CLIENT_IMAGE, "sh", "-ec", script).split("points: ")[1:]
    assert int(points.split()[0]) > 10_000 and waypoints == "['goal']"


def flags(variables):
    return [f"--env={name}={value}" for name, value in variables.items()]


def test_github_actions(container, client_image):
    job = yaml.safe_load((EXAMPLES / "ci/github-actions.yml").read_text())["jobs"]["test"]
    service = job["services"]["simulator"]
    container(*shlex.split(service["options"]), *(f"--publish={ports}" for ports in service["ports"]))
    # There the steps run on the host.
    run_job([step["run"] for step in job["steps"] if "run" in step], job["env"], "--network=host", "--ipc=host")


def test_gitlab_ci(network, container, client_image):
    text = (EXAMPLES / "ci/gitlab-ci.yml").read_text()
    job = yaml.safe_load(text)["test"]
    (service,) = job["services"]
    shared = [f"--network={network}", "--volume=" + re.search(r'volumes = \["(.*)"]', text)[1]]
    own = [f"--user={service['docker']['user']}", f"--network-alias={service['alias']}"]
    container(*shared, *own, *flags(service["variables"] | job["variables"]))
    run_job(job["script"], job["variables"], *shared, f"--user={job['image']['docker']['user']}")


def test_a_client_in_another_container_shares_its_memory(container, client_image):
    mock = container("--ipc=shareable", "--shm-size=1g", "--user=1001")
    steps = yaml.safe_load((EXAMPLES / "ci/gitlab-ci.yml").read_text())["test"]["script"]
    run_job(steps, {"SIMULATOR_HOST": "localhost"}, f"--ipc=container:{mock}", f"--network=container:{mock}")


@pytest.mark.parametrize("mocks", [1, 3])
def test_compose(client_image, mocks):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    compose = [*program, "-p", f"beamng-mock-test-{os.getpid()}", "-f", ROOT / "docker/compose.yaml"]
    variables = environment(CLIENT_IMAGE=CLIENT_IMAGE)
    try:
        up = [*compose, "up", "--scale", f"mock={mocks}", "--exit-code-from", "client"]
        covered = distances_m(subprocess.check_output(up, env=variables, text=True))
    finally:
        subprocess.run([*compose, "down"], env=variables, check=True)
    assert covered == [covered[0]] * mocks and 45 < covered[0] < 75


def test_testcontainers(image):
    variables = environment(TESTCONTAINERS_RYUK_DISABLED="true")
    output = subprocess.check_output([sys.executable, EXAMPLES / "in_testcontainers.py"], env=variables, text=True)
    assert 45 < distances_m(output)[0] < 75 and "port 25252" not in output


def test_ray():
    variables = environment(**PACKAGE, RAY_USAGE_STATS_ENABLED=0, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0)
    output = subprocess.check_output([sys.executable, EXAMPLES / "ray_workers.py"], env=variables, text=True)
    covered, servers = distances_m(output), set(re.findall(r"server (\d+)", output))
    assert covered == sorted(set(covered)) and (len(covered), len(servers)) == (4, 2)
    wait_until(lambda: not any(map(is_alive, servers)))
