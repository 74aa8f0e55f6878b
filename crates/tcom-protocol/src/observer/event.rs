//! The things that traffic can show.

use super::drawings::{AddedDrawings, RemovedDrawings};
use super::level::{FoundObjects, Mesh, ScenarioPath};
use super::roads::{RoadEdges, RoadGraph, Roads};
use super::sensors::{PolledData, SensorId};
use super::vehicles::{Readings, VehicleList, VehicleStates};
use crate::{Table, Value};

/// One thing that an exchange shows of the world.
///
/// A variant whose name ends in `Requested` comes from a request alone, whatever its reply is. Such
/// events let a reader follow a capture without replies. No other variant comes from a request that
/// the game has refused, except [`Self::SensorPolled`].
#[derive(Debug, Clone, Copy)]
pub enum WorldEvent<'a> {
    /// The client asks to stop the world.
    PauseRequested,
    /// The client asks to let the world run again.
    ResumeRequested,
    /// The client asks to run some frames.
    StepRequested {
        /// The number of frames, or 0 if the request has no positive one.
        frames: f64,
    },
    /// The client asks to set or to remove the frame limit.
    FrameLimitRequested {
        /// The new limit, or `None` for the game's default.
        frames_per_s: Option<f64>,
    },
    /// The client asks for frames whose length is this positive speed factor, or else follows from
    /// the frame limit.
    SpeedFactorRequested(Option<f64>),
    /// The client asks to load a scenario. The world stands still until the scenario starts.
    LoadRequested,
    /// The client asks to start the loaded scenario.
    StartRequested,
    /// The client asks the game to quit.
    QuitRequested,
    /// The client asks to set the pedals, the steering or the gear of the vehicle that owns the
    /// port. The table holds the request's fields.
    ControlRequested(&'a Table),

    /// The world has stopped.
    Paused,
    /// The world runs again.
    Resumed,
    /// The player has switched to the named vehicle.
    PlayerSwitched(&'a str),
    /// The named vehicle has been despawned or replaced.
    VehicleRemoved(&'a str),
    /// A scenario has been created, and may be loaded later.
    ScenarioCreated {
        /// The name of the scenario's level.
        level: Option<&'a str>,
        /// The scenario's name.
        name: Option<&'a str>,
        /// The text that describes the scenario's roads and objects.
        prefab: Option<&'a str>,
    },
    /// A scenario's level has been loaded, and all earlier vehicles are gone. Only the request has
    /// the scenario's path.
    LevelLoaded(Option<ScenarioPath<'a>>),
    /// The scenario has been stopped, and all vehicles are gone.
    LevelEnded,
    /// The game has quit.
    GameEnded,

    /// The game has listed all vehicles.
    VehiclesListed(VehicleList<'a>),
    /// The game has named the player's vehicle, if there is one.
    PlayerNamed(Option<&'a str>),
    /// The game has reported the states of some vehicles.
    StatesPolled(VehicleStates<'a>),
    /// The game has reported the readings of classical sensors, such as State and Electrics.
    ReadingsPolled {
        /// The vehicle that owns the port.
        vehicle: Option<&'a str>,
        /// One reading for each sensor.
        readings: Readings<'a>,
    },

    /// The game has listed roads, with their edges if the client asked for them.
    RoadNetworkListed(Roads<'a>),
    /// The game has listed the fields of all roads. Clients ask for each road's edges separately.
    RoadFieldsListed(Roads<'a>),
    /// The game has listed the edges of one road.
    RoadEdgesListed {
        /// The road's name or id, which only the request has.
        road: Option<&'a Value>,
        /// The road's edges.
        edges: RoadEdges<'a>,
    },
    /// The game has listed its navigation graph.
    RoadGraphListed(RoadGraph<'a>),
    /// The game has listed the objects of one class.
    ObjectsFound(FoundObjects<'a>),
    /// A procedural mesh has been created.
    MeshCreated(Mesh<'a>),

    /// Debug drawings have been added.
    DrawingsAdded(AddedDrawings<'a>),
    /// Debug drawings have been removed.
    DrawingsRemoved(RemovedDrawings<'a>),

    /// A camera or a lidar has been opened.
    SensorOpened {
        /// The new sensor.
        sensor: SensorId<'a>,
        /// The vehicle that carries the sensor.
        vehicle: Option<&'a str>,
        /// A camera's width and height in pixels.
        image_size: Option<[u32; 2]>,
    },
    /// A camera or a lidar has been polled.
    SensorPolled {
        /// The polled sensor.
        sensor: SensorId<'a>,
        /// The reading, unless the reply is missing, is an error or has none.
        data: Option<PolledData<'a>>,
    },
    /// A camera or a lidar has been closed.
    SensorClosed(SensorId<'a>),
}
