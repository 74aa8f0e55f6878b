"""Notes which request types and which methods of the client the tests use, and fails a run that leaves one out."""

import functools
import importlib
import inspect
import pkgutil

import beamngpy
import pytest
from beamngpy.connection import Connection

from support.catalogue import KEYS, KNOWN_TYPES, SUPPORT, row_of
from support.raw import RawClient

# What holds no method that talks to a simulator: file formats, mathematics, the template-car generator and plumbing.
OFFLINE_MODULES = ("connection", "logging", "misc", "types", "utils", "tools.template_car", "sensors.shmem")
UNLISTED = "A declaration lacks the key: "
LEFT_OUT = (
    # It cannot be made, since its request is refused.
    "VehicleFeeder.",
    "TemporalSmoother.",
    # It is abstract.
    "ProceduralMesh.place",
    # It fails within the client under current releases of Pillow.
    "Camera.depth_buffer_processing",
)


def client_methods():
    """Each public method, by its name, with its class."""
    for found in pkgutil.walk_packages(beamngpy.__path__, "beamngpy.", onerror=lambda _: None):
        if not found.name.removeprefix("beamngpy.").startswith(OFFLINE_MODULES):
            for _, owner in inspect.getmembers(importlib.import_module(found.name), inspect.isclass):
                for name, member in list(vars(owner).items()):
                    is_method = inspect.isfunction(member) or isinstance(member, staticmethod)
                    if owner.__module__ == found.name and is_method and not name.startswith("_"):
                        yield f"{owner.__name__}.{name}", owner, name


class Coverage:
    def __init__(self):
        self.used, self.wanted = set(), {name for name, support in SUPPORT.items() if support != "refused"}
        for title, owner, name in list(client_methods()):
            self.wanted.add(title)
            self.watch(owner, name, lambda *_, title=title, **__: title)
        self.watch(Connection, "send", lambda _, data: row_of(data))
        self.watch(Connection, "_pack_data", lambda _, data: self.note_keys(data))
        self.watch(RawClient, "request", lambda _, kind, **fields: row_of(fields | {"type": kind}))

    def note_keys(self, request):
        if request.get("type") in KNOWN_TYPES:
            unlisted = set(request) - KEYS[request["type"]] - {"type", "_id"}
            self.used.update(f"{UNLISTED}{request['type']} {key}" for key in unlisted)
        return ""

    def watch(self, owner, name, title):
        method = getattr(owner, name)

        @functools.wraps(method)
        def noting(*arguments, **options):
            self.used.add(title(*arguments, **options))
            return method(*arguments, **options)

        setattr(owner, name, staticmethod(noting) if isinstance(vars(owner)[name], staticmethod) else noting)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node):
        self.used.update(getattr(node, "workeroutput", {}).get("used", []))

    def pytest_sessionfinish(self, session):
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["used"] = sorted(self.used)
            return
        unused = [f"No test uses: {name}" for name in self.wanted - self.used if not name.startswith(LEFT_OUT)]
        if faults := sorted(unused + [name for name in self.used if name.startswith(UNLISTED)]):
            print("", *faults, sep="\n")
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
