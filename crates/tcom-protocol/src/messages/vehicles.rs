//! Vehicles as the game engine sees them: spawning, moving, listing and connecting.

use serde::Deserialize;

use super::declaration::{Port, query, setter, setter_with_result};
use super::{Ack, Arguments, Map, NameOrId, NoArgs, Readable, VehicleArgs, VehicleState, View};
use crate::{Failure, Request, Table, Value};

messages! {
    /// A message about vehicles that is sent to the game engine, and not to a vehicle.
    pub enum VehiclesMessage: "Vehicles, from outside";

    /// Adds a vehicle, or puts one in the place of another.
    SpawnVehicle(SpawnVehicleArgs<'a>) -> VehicleSpawnedReply = setter_with_result(Port::Ge)
        .allocates()
        .keys(&[
            "color", "color2", "color3", "licenseText", "model", "name", "partConfig", "pos",
            "replace_vid", "rot",
        ])
        .flags(&["cling", "replace", "safeSpawn", "safe_spawn"])
        .reply("VehicleSpawned")
        .may_be_overtaken();

    /// Removes a vehicle.
    DespawnVehicle(VehicleArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["vid"])
        .reply("VehicleDespawned");

    /// Answers once a vehicle has spawned.
    WaitForSpawn(WaitForVehicleArgs<'a>) -> VehicleSpawnedReply = query(Port::Ge)
        .keys(&["name"])
        .reply("VehicleSpawned")
        .may_be_overtaken();

    /// Answers once a respawned vehicle can be connected to again.
    WaitForVehicleReconnect(WaitForVehicleArgs<'a>) -> VehicleConnectionReply = query(Port::Ge)
        .since(27)
        .keys(&["name"])
        .reply("StartVehicleConnection");

    /// Loads Lua extensions into a vehicle, and opens the vehicle's port.
    StartVehicleConnection(StartVehicleConnectionArgs<'a>) -> VehicleConnectionReply
        = query(Port::Ge)
        .keys(&["exts", "vid"])
        .reply("StartVehicleConnection");

    /// Lists the vehicles in the world.
    GetCurrentVehicles(GetCurrentVehiclesArgs) -> CurrentVehiclesReply = query(Port::Ge)
        .flags(&["include_config"])
        .reply("GetCurrentVehicles");

    /// Names the vehicle that the player is in.
    GetPlayerVehicleID(NoArgs) -> PlayerVehicleReply = query(Port::Ge)
        .since(21)
        .reply("getPlayerVehicleID");

    /// Puts the player into a vehicle.
    SwitchVehicle(VehicleArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["vid"])
        .reply("VehicleSwitched");

    /// Moves a vehicle to another place at once.
    Teleport(TeleportArgs<'a>) -> TeleportReply = setter_with_result(Port::Ge)
        .keys(&["pos", "rot", "vehicle"])
        .flags(&["cling", "reset", "safe_spawn"])
        .reply("Teleported");

    /// Reads the position, the orientation and the velocity of some vehicles.
    UpdateScenario(UpdateScenarioArgs<'a>) -> UpdateScenarioReply = query(Port::Ge)
        .in_games(19, 21)
        .keys(&["vehicles"])
        .reply("ScenarioUpdate");

    /// Reads the corners of a vehicle's bounding box.
    GetBBoxCorners(VehicleArgs<'a>) -> BBoxCornersReply = query(Port::Ge)
        .keys(&["vid"])
        .reply("BBoxCorners");

    /// Changes the text on a vehicle's licence plate.
    SetLicensePlate(SetLicensePlateArgs<'a>) -> Ack = setter(Port::Ge)
        .since(20)
        .keys(&["text", "vid"])
        .reply("SetLicensePlate")
        .may_go_unanswered()
        .stored();

    /// Lists the models that can be spawned, with their configurations.
    GetAvailableVehicles(NoArgs) -> AvailableVehiclesReply = query(Port::Ge)
        .reply("AvailableVehicles");
}

/// The arguments of [`SpawnVehicle`].
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SpawnVehicleArgs<'a> {
    pub name: &'a str,
    pub model: &'a str,
    pub license_text: Option<&'a str>,
    /// The paint as 3 or 4 numbers, in a list or in a text. Old clients send a colour's name.
    pub color: &'a Value,
    /// The part configuration: a table, the path of a `.pc` file, or a Lua table as text.
    pub part_config: &'a Value,
    /// The place of the new vehicle.
    pub target: SpawnTarget<'a>,
}

/// The place where [`SpawnVehicle`] puts the new vehicle.
#[derive(Debug)]
pub enum SpawnTarget<'a> {
    /// The vehicle is added to the world.
    Add(SpawnPlacement),
    /// The vehicle takes the place of the given one, or else of the player's.
    Replace(Option<NameOrId<'a>>),
}

/// The place of a new vehicle that replaces no other.
#[derive(Debug, Deserialize)]
pub struct SpawnPlacement {
    /// The position in the world, in metres.
    pub pos: [f64; 3],
    /// The rotation as a quaternion, in the order x, y, z, w.
    pub rot: Option<[f64; 4]>,
    /// The name that clients up to 1.35 use for `safe_spawn`.
    pub cling: Option<bool>,
    /// Whether the vehicle is set on the ground, as it is by default.
    pub safe_spawn: Option<bool>,
}

impl<'a> Arguments<'a> for SpawnVehicleArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            name: &'a str,
            model: &'a str,
            #[serde(rename = "licenseText")]
            license_text: Option<&'a str>,
            #[serde(default)]
            replace: bool,
            replace_vid: Option<NameOrId<'a>>,
        }

        let fields: Fields = request.parse()?;
        if fields.name.is_empty() {
            return Err(request.bad_field("name", "must not be empty"));
        }
        let target = if fields.replace {
            SpawnTarget::Replace(fields.replace_vid)
        } else {
            SpawnTarget::Add(request.parse()?)
        };
        Ok(Self {
            name: fields.name,
            model: fields.model,
            license_text: fields.license_text,
            color: &request["color"],
            part_config: &request["partConfig"],
            target,
        })
    }
}

wire_struct! {
    /// The reply to [`SpawnVehicle`] and [`WaitForSpawn`].
    pub struct VehicleSpawnedReply {
        name: String,
        /// Whether the vehicle has spawned. A vehicle whose name is taken does not spawn.
        success: bool,
    }
}

/// The arguments of [`WaitForSpawn`] and [`WaitForVehicleReconnect`].
#[derive(Debug, Deserialize)]
pub struct WaitForVehicleArgs<'a> {
    /// The vehicle's name or id.
    #[serde(borrow)]
    pub name: NameOrId<'a>,
}

/// The arguments of [`StartVehicleConnection`].
#[derive(Debug, Deserialize)]
pub struct StartVehicleConnectionArgs<'a> {
    /// The vehicle's name or id.
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
    /// The Lua extensions to load into the vehicle.
    #[serde(default)]
    pub exts: Vec<&'a str>,
}

wire_struct! {
    /// The reply to [`StartVehicleConnection`] and [`WaitForVehicleReconnect`].
    pub struct VehicleConnectionReply {
        /// The vehicle's name.
        vid: String,
        /// The TCP port on which the vehicle listens.
        port as "result": u16,
    }
}

/// The arguments of [`GetCurrentVehicles`].
#[derive(Debug, Deserialize)]
pub struct GetCurrentVehiclesArgs {
    /// Whether the reply holds each vehicle's part configuration.
    #[serde(default)]
    pub include_config: bool,
}

wire_struct! {
    /// The reply to [`GetCurrentVehicles`].
    pub struct CurrentVehiclesReply {
        vehicles as "result": CurrentVehicles,
    }
}

/// The vehicles in the world. A received value is read as a [`Map`] by name.
pub enum CurrentVehicles {
    /// The vehicles by name. If there are none, this is sent as an empty list, as the game does.
    ByName(Map<CurrentVehicle>),
    /// No vehicles, sent as a map for
    /// [`Dialect::needs_empty_maps`](crate::Dialect::needs_empty_maps).
    EmptyMap,
}

impl From<CurrentVehicles> for Value {
    fn from(vehicles: CurrentVehicles) -> Self {
        match vehicles {
            CurrentVehicles::ByName(by_name) => by_name.into(),
            CurrentVehicles::EmptyMap => Self::EmptyMap,
        }
    }
}

impl Readable for CurrentVehicles {
    type View<'a> = View<'a, Map<CurrentVehicle>>;

    fn read(value: &Value) -> Option<Self::View<'_>> {
        Map::read(value)
    }
}

wire_struct! {
    /// A vehicle in the world.
    pub struct CurrentVehicle {
        id: u32,
        name: String,
        model: String,
        /// The TCP port on which the vehicle listens, if a client may dial it without asking first.
        port: Option<u16>,
        /// The part configuration, if the request asks for it.
        config: Option<Table>,
    }
}

wire_struct! {
    /// The reply to [`GetPlayerVehicleID`].
    pub struct PlayerVehicleReply {
        id: u32,
        /// The vehicle's name.
        vid: String,
    }
}

/// The arguments of [`Teleport`].
#[derive(Debug, Deserialize)]
pub struct TeleportArgs<'a> {
    /// The vehicle's name or id.
    #[serde(borrow)]
    pub vehicle: NameOrId<'a>,
    /// The position in the world, in metres.
    pub pos: [f64; 3],
    /// The rotation as a quaternion, in the order x, y, z, w. By default the vehicle keeps its own.
    pub rot: Option<[f64; 4]>,
    /// Whether the vehicle is reset, as it is by default.
    pub reset: Option<bool>,
    /// Whether the vehicle is set on the ground.
    pub safe_spawn: Option<bool>,
    /// Another name for `safe_spawn`, which no release of BeamNGpy sends.
    pub cling: Option<bool>,
}

wire_struct! {
    /// The reply to [`Teleport`].
    pub struct TeleportReply {
        /// Whether the vehicle was found.
        success: bool,
    }
}

/// The arguments of [`UpdateScenario`].
#[derive(Debug, Deserialize)]
pub struct UpdateScenarioArgs<'a> {
    /// The vehicles whose states are wanted.
    #[serde(borrow)]
    pub vehicles: Vec<NameOrId<'a>>,
}

wire_struct! {
    /// The reply to [`UpdateScenario`].
    pub struct UpdateScenarioReply {
        /// The states by the vehicles' names.
        vehicles: Map<VehicleState>,
    }
}

wire_struct! {
    /// The reply to [`GetBBoxCorners`].
    pub struct BBoxCornersReply {
        /// The eight corners in the world, first those of the front and then those of the rear. At
        /// each end the order is bottom right, top right, top left, bottom left.
        points: Vec<[f64; 3]>,
    }
}

/// The arguments of [`SetLicensePlate`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SetLicensePlateArgs<'a> {
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
    pub text: &'a str,
}

wire_struct! {
    /// The reply to [`GetAvailableVehicles`].
    pub struct AvailableVehiclesReply {
        /// The models by their keys.
        models as "vehicles": Map<AvailableModel>,
    }
}

wire_struct! {
    /// A model that can be spawned.
    pub struct AvailableModel {
        /// The name by which requests refer to the model.
        key: String,
        /// The name that is shown to people.
        name: String,
        author: &'static str,
        /// The kind of vehicle, such as `Car`.
        class as "type": String,
        /// The key of the configuration that spawns if none is asked for. Older games leave it out.
        default_configuration: Option<String>,
        /// The configurations by their keys.
        configurations: Map<AvailableConfig>,
    }
}

wire_struct! {
    /// A named part configuration of a model.
    pub struct AvailableConfig {
        key: String,
        model_key: String,
        name: String,
        author: &'static str,
        /// The kind of vehicle, such as `Car`.
        class as "type": String,
        /// The path by which the configuration can be spawned. Older games leave it out.
        pc_file_path: Option<String>,
    }
}
