//! One declaration for each message of the protocol.
//!
//! A message is a request together with its reply. Each file of this module declares a family of
//! them with the `messages!` macro, beside the types of their arguments and replies:
//!
//! ```text
//! /// Reads the gravity.
//! GetGravity(NoArgs) -> GravityReply = query(Port::Ge).reply("Gravity");
//! ```
//!
//! A declaration gives three things. The unit struct [`GetGravity`] implements [`Message`], which
//! ties a handler to the message's types. The value `GetGravity::TYPE` is a [`MessageType`], which
//! a [`Request`](crate::Request) looks up once and all other code matches on. The [`Declaration`]
//! holds the facts from which replay, rules, the fuzzer and `docs/coverage.md` are derived.
//!
//! Arguments are read with serde, by the game's rules: unknown keys are ignored, and nil is absent.
//! Replies are declared with `wire_struct!`, and [`read_reply`] reads a received one back.

#[macro_use]
mod macros;

mod argument_types;
mod declaration;
mod lookup;
mod reply_types;
pub(crate) mod request;

mod ai;
mod classical_readings;
mod classical_sensors;
mod driving;
mod environment;
mod equipment;
mod logging;
mod lua;
mod meshes;
mod parts;
mod platoons;
mod refused;
mod roads;
mod scenarios;
mod scene_tree;
mod screen;
mod scripts;
mod sensor_configuration;
mod sensors;
mod settings;
mod signals;
mod structure;
mod system;
mod terrain;
mod time;
mod traffic;
mod vehicles;
mod waypoints;

pub use ai::*;
pub use argument_types::*;
pub use classical_readings::*;
pub use classical_sensors::*;
pub use declaration::{Declaration, Port, Purpose, ReplyKind, Support};
pub use driving::*;
pub use environment::*;
pub use equipment::*;
pub use logging::*;
pub use lookup::{Family, is_second_ack};
pub use lua::*;
pub use meshes::*;
pub use parts::*;
pub use platoons::*;
pub use refused::*;
pub use reply_types::{Ack, Data, ListView, Map, Readable, View};
pub use roads::*;
pub use scenarios::*;
pub use scene_tree::*;
pub use screen::*;
pub use scripts::*;
pub use sensor_configuration::*;
pub use sensors::*;
pub use settings::*;
pub use signals::*;
pub use structure::*;
pub use system::*;
pub use terrain::*;
pub use time::*;
pub use traffic::*;
pub use vehicles::*;
pub use waypoints::*;

use crate::Table;

families! {
    /// The identity of a message: a variant for its family, which holds a variant for the message.
    pub enum MessageType {
        System(SystemMessage),
        Time(TimeMessage),
        Settings(SettingsMessage),
        Lua(LuaMessage),
        Scenarios(ScenariosMessage),
        Vehicles(VehiclesMessage),
        Parts(PartsMessage),
        Driving(DrivingMessage),
        Structure(StructureMessage),
        Equipment(EquipmentMessage),
        Ai(AiMessage),
        Waypoints(WaypointsMessage),
        Scripts(ScriptsMessage),
        Logging(LoggingMessage),
        SceneTree(SceneTreeMessage),
        Meshes(MeshesMessage),
        Roads(RoadsMessage),
        Terrain(TerrainMessage),
        Environment(EnvironmentMessage),
        Screen(ScreenMessage),
        Traffic(TrafficMessage),
        Signals(SignalsMessage),
        Platoons(PlatoonsMessage),
        ClassicalSensors(ClassicalSensorsMessage),
        SensorConfiguration(SensorConfigurationMessage),
        Sensor(SensorMessage),
        Refused(RefusedMessage),
    }
}

impl MessageType {
    /// Ends the chain of calls by which a family wraps a message into a `MessageType`.
    const fn message_type(self) -> Self {
        self
    }

    /// The request's `type`.
    pub fn name(self) -> &'static str {
        self.declaration().name
    }
}

/// The types of one message.
pub trait Message {
    /// The message as a value.
    const TYPE: MessageType;
    /// The request's fields, which may borrow from the request.
    type Args<'a>: Arguments<'a>;
    /// The reply's fields, without its `type`.
    type Reply: Into<Table> + 'static;
}

/// Reads `reply` as the reply to the message `M`, if it has the `type` of that reply.
pub fn read_reply<M: Message>(reply: &Table) -> Option<View<'_, M::Reply>> {
    M::TYPE.is_reply(reply).then(|| View::new(reply))
}
