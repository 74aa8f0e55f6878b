"""Roads and long drives with the real client."""

import math

import numpy as np
from beamngpy import Road, Scenario
from beamngpy.tools import OpenDriveExporter, OpenStreetMapExporter, SumoExporter

from support.drives import begin, read, states

TOWN = {"level": "west_coast_usa", "pos": (-717.121, 101, 118.675)}


def road(*places, width_m=8, z=0, **options):
    made = Road("asphalt", **options)
    made.add_nodes(*[(x, y, z, width_m) for x, y in places])
    return made


def one_way_and_detour(detour_drivability):
    """A one-way road `a` runs 400 m north, and the longer road `b` joins its two ends."""
    return [
        road((0, 0), (0, 200), (0, 400), rid="a", drivability=1, one_way=True, interpolate=False),
        road((0, 0), (-150, 200), (0, 400), rid="b", drivability=detour_drivability, interpolate=False),
    ]


def stage(bng, cars, *, level="tech_ground", roads=(), waypoints=None, meshes=(), **placing):
    """A started, paused scenario at 60 frames a second. `cars` gives each vehicle's position and rotation."""
    scenario = Scenario(level, "Stage")
    for vehicle, (pos, rot) in cars.items():
        scenario.add_vehicle(vehicle, pos=pos, rot_quat=rot, **placing)
    for made in roads:
        (scenario.add_road if isinstance(made, Road) else scenario.add_mesh_road)(made)
    for name, pos in (waypoints or {}).items():
        scenario.add_checkpoints([pos], [(1, 1, 1)], ids=[name])
    # The waypoints are for the AI. As checkpoints they would end the scenario and slow time down.
    scenario.checkpoints.clear()
    for mesh in meshes:
        scenario.add_procedural_mesh(mesh)
    return begin(bng, scenario)


class Track:
    """Where a vehicle has been."""

    def __init__(self, states):
        self.pos, self.vel, self.dir = (np.array([state[key] for state in states]) for key in ("pos", "vel", "dir"))
        self.xy, self.speed = self.pos[:, :2], np.linalg.norm(self.vel, axis=1)
        self.length_m = np.linalg.norm(np.diff(self.xy, axis=0), axis=1).sum()

    def distances_m(self, point):
        return np.linalg.norm(self.pos[:, : len(point)] - point, axis=1)


def watch(bng, vehicles, seconds, every_frames=15):
    """Steps, and gives the track of each vehicle. It takes vehicles or their names."""
    names, rows = [getattr(vehicle, "vid", vehicle) for vehicle in vehicles], []
    for _ in range(round(seconds * 60 / every_frames)):
        bng.control.step(every_frames)
        rows.append(states(bng, names))
    return [Track([row[name] for row in rows]) for name in names]


def damage(vehicle):
    return read(vehicle, "damage")["damage"]


def middles(described):
    return np.array([edge["middle"] for edge in described["edges"]])


def length_m(points):
    return np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1).sum()


def beyond_edge_m(bng, places):
    """How far each place lies outside the nearest road; negative on it."""
    edges = [edge for described in bng.scenario.get_road_network().values() for edge in described["edges"]]
    centres = np.array([edge["middle"][:2] for edge in edges])
    halves = np.array([math.dist(edge["left"][:2], edge["right"][:2]) / 2 for edge in edges])
    return np.array([(np.linalg.norm(centres - place[:2], axis=1) - halves).min() for place in places])


def road_graph(bng):
    return bng.connection.send({"type": "GetRoadGraph"}).recv()["data"]


def graph_links(bng):
    """Each link of the road graph once."""
    return [link for one, links in road_graph(bng)["graph"].items() for other, link in links.items() if one < other]


def causes(mock):
    """Why the AI could not drive, from each notice."""
    return [notice["message"].split("cannot drive: ")[-1] for notice in mock.notices() if notice["kind"] == "ai"]


def level_file(tmp_path, text, name="mine"):
    (tmp_path / "levels").mkdir(exist_ok=True)
    (tmp_path / f"levels/{name}.toml").write_text(f"format = 1\n{text}")
    return tmp_path


def export_all(bng, prefix):
    for exporter in (OpenDriveExporter, OpenStreetMapExporter, SumoExporter):
        exporter.export(prefix, bng)
