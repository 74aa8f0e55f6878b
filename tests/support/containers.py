"""Docker, the mock's image, and a client's image that needs no pull."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from importlib import metadata
from pathlib import Path

from support.process import wait_until

IMAGE, CLIENT_IMAGE = "beamng-mock:latest", "beamng-mock-test-client"


def docker(*arguments):
    return subprocess.check_output(["docker", *map(str, arguments)], text=True).strip()


def inspect(name):
    return json.loads(docker("inspect", name))[0]


def wait_until_healthy(name):
    state = wait_until(lambda: (state := inspect(name)["State"])["Health"]["Status"] != "starting" and state)
    assert state["Health"]["Status"] == "healthy", state


def files_of(package, seen):
    """Those of a distribution, and of all that it always needs."""
    found = metadata.distribution(package)
    if found.name not in seen:
        seen.add(found.name)
        yield from (file for file in found.files if file.parts[0] != ".." and "tests" not in file.parts[1:])
        for requirement in found.requires or []:
            if ";" not in requirement:
                yield from files_of(re.match(r"[\w.-]+", requirement)[0], seen)


def import_client_image():
    """This Python with BeamNGpy under /usr, a shell and curl, and the libraries that they load."""
    library = Path(sysconfig.get_path("stdlib"))
    home, python = Path("usr/lib", library.name), Path(sys.executable).resolve()
    skipped = {"site-packages", "test", "idlelib", "ensurepip"}
    own = (file for part in library.iterdir() if part.name not in skipped for file in [part, *part.rglob("*")])
    files = {home / file.relative_to(library): file for file in own if file.is_file() and file.suffix != ".a"}
    files |= {Path("packages", file): Path(file.locate()) for file in files_of("beamngpy", set())}
    files |= {Path("usr/bin", name): Path(shutil.which(name)) for name in ("sh", "curl", "tee", "grep")}
    files[Path("usr/bin/python")] = python
    programs = [file for name, file in files.items() if name.parent.name == "bin" or name.suffix == ".so"]
    loaded = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    for path in set(re.findall(r"(/\S+) \(0x", loaded)):
        if "site-packages" not in path:
            files[Path(path[1:] if "ld-linux" in path else f"usr/lib/{Path(path).name}")] = Path(path)

    settings = ["--change", "ENV PATH=/usr/bin PYTHONHOME=/usr PYTHONPATH=/packages MPLCONFIGDIR=/tmp"]
    importing = subprocess.Popen(["docker", "import", *settings, "-", CLIENT_IMAGE], stdin=subprocess.PIPE)
    with importing, tarfile.open(fileobj=importing.stdin, mode="w|", dereference=True) as archive:
        scratch = tarfile.TarInfo("tmp")
        scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
        archive.addfile(scratch)
        for name, file in files.items():
            if file.exists():
                archive.add(file, name)
    assert importing.returncode == 0
