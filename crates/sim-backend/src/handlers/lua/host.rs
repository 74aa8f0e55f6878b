//! Lets Lua reach the game through a handler's context.

use backend_api::{Call, Notice, NoticeKind, Origin, VehicleKey};
use sim_content::LuaStateKind;
use sim_core::VehicleId;
use sim_lua::{ChunkQueue, Interpreter, Owner, ScriptHost, Served};
use tcom_protocol::messages::{
    CreateBump, CreateCone, CreateCube, CreateCylinder, CreateRing, DriveUsingPath, ExecuteScript,
    ExportOpenDrive, ExportOpenStreetMap, ExportSumo, FindObjectsClass, GetPartConfig,
    GetRoadGraph, GetScenarios, LoadScenario, MessageType, Port, Recover, RemoveObject,
    ResetTraffic, RestartScenario, SetAiLine, SetPartConfig, SpawnTraffic, SpawnVehicle,
    StopScenario, Teleport, TeleportScenarioObject,
};
use tcom_protocol::{Dialect, Failure, Request, Table};

use super::api::ApiRequest;
use crate::handlers::{Context, Response, call_handler, check_allocation};

/// The cost of placing a vehicle or finding its route, as a number of Lua instructions.
const PLACEMENT_INSTRUCTIONS: u64 = 20_000;
/// The cost of rendering a reading or of rebuilding much of the world, as a number of Lua
/// instructions.
const HEAVY_INSTRUCTIONS: u64 = 500_000;
/// The cost of a line in the log, as a number of Lua instructions.
const LOG_INSTRUCTIONS: u64 = 3000;

impl Context<'_> {
    /// The owner of the Lua state that belongs to the request's port.
    pub fn lua_owner(&self) -> Owner {
        match self.call.origin {
            Origin::Ge => Owner::Engine,
            Origin::Vehicle(VehicleKey(id)) => Owner::Vehicle(id),
        }
    }
}

impl ScriptHost for Context<'_> {
    fn state(&self, owner: Owner) -> Option<&Interpreter> {
        match owner {
            Owner::Engine => self.game.scripting.engine_state.as_ref(),
            Owner::Vehicle(id) => self.game.vehicle_sessions.get(&VehicleId(id))?.lua.as_ref(),
        }
    }

    fn states(&self) -> impl Iterator<Item = (Owner, &Interpreter)> {
        let of_engine = self
            .state(Owner::Engine)
            .map(|state| (Owner::Engine, state));
        let sessions = self.game.vehicle_sessions.iter();
        let of_vehicles = sessions
            .filter_map(|(id, session)| Some((Owner::Vehicle(id.0), session.lua.as_ref()?)));
        of_engine.into_iter().chain(of_vehicles)
    }

    fn insert_state(&mut self, owner: Owner, state: Interpreter) {
        match owner {
            Owner::Engine => self.game.scripting.engine_state = Some(state),
            Owner::Vehicle(id) => self.game.vehicle_session_mut(VehicleId(id)).lua = Some(state),
        }
    }

    fn remove_state(&mut self, owner: Owner) {
        match owner {
            Owner::Engine => self.game.scripting.engine_state = None,
            Owner::Vehicle(id) => {
                // A chunk may have removed its own vehicle, whose session must not be created
                // again.
                if let Some(session) = self.game.vehicle_sessions.get_mut(&VehicleId(id)) {
                    session.lua = None;
                }
            }
        }
    }

    fn queue(&mut self) -> &mut ChunkQueue {
        &mut self.game.scripting.queue
    }

    fn vehicle_ids(&self) -> impl Iterator<Item = u32> {
        self.game.world.vehicles().map(|(id, _)| id.0)
    }

    fn vehicle_name(&self, id: u32) -> Option<&str> {
        Some(&self.game.world.vehicle(VehicleId(id))?.identity.name)
    }

    fn seed(&self) -> u64 {
        self.game.world.seed
    }

    fn has_auto_engine_extensions(&self) -> bool {
        self.installation
            .content
            .lua_modules
            .has_auto_extensions(LuaStateKind::Engine)
    }

    fn has_auto_vehicle_extensions(&self) -> bool {
        self.installation
            .content
            .lua_modules
            .has_auto_extensions(LuaStateKind::Vehicle)
    }

    /// Serves a request as if it had come from a client of the newest release.
    fn serve(&mut self, owner: Owner, request: Request) -> Served {
        let is_for_engine = request
            .declaration()
            .is_some_and(|declaration| declaration.port == Port::Ge);
        let origin = match owner {
            Owner::Vehicle(id) if !is_for_engine => Origin::Vehicle(VehicleKey(id)),
            // The game engine sends a vehicle's message by naming the vehicle in `portVehicle`.
            _ => match request["portVehicle"].as_number() {
                Some(id) => Origin::Vehicle(VehicleKey(id as u32)),
                None => Origin::Ge,
            },
        };
        // A part configuration has the form that the client's release of the game gives it.
        let dialect = match request.message_type() {
            Some(GetPartConfig::TYPE) => *self.call.dialect,
            _ => Dialect::default(),
        };
        let call = Call {
            request: &request,
            origin,
            sender: self.call.sender,
            dialect: &dialect,
        };
        let mut context = self.nested(call);
        context.is_from_lua = true;

        let name = request.kind().unwrap_or_default();
        let (result, cost) = if let Some(message) = request.message_type() {
            serve_message(&mut context, message)
        } else if let Ok(api_request) = name.parse::<ApiRequest>() {
            (
                api_request.serve(&mut context),
                Cost::of_api_request(api_request),
            )
        } else {
            (
                Err(Failure::error(format!("'{name}' is no request of the API"))),
                Cost::Ordinary,
            )
        };
        Served {
            result: result.map_err(|failure| failure.to_string()),
            extra_instructions: cost.extra_instructions(&context),
        }
    }

    fn raise_notice(&mut self, message: String) -> Result<(), Failure> {
        self.raise_notices([Notice::new(NoticeKind::Lua, message)])
    }
}

fn serve_message(context: &mut Context, message: MessageType) -> (Result<Table, Failure>, Cost) {
    let response = check_allocation(context, message.declaration())
        .and_then(|()| call_handler(context, message));
    let cost = match response {
        Ok(Response::Later(_)) => Cost::Heavy,
        _ => Cost::of_message(message),
    };
    let pool = &context.installation.render_pool;
    (response.and_then(|response| response.finish(pool)), cost)
}

/// The kinds of work for which a chunk's budget is charged more than for an ordinary request.
#[derive(Clone, Copy)]
enum Cost {
    Ordinary,
    /// The request writes to the log.
    Log,
    /// The request visits every vehicle and object in the world.
    Scan,
    /// The request scans the world, and places a vehicle, finds a route or casts a ray.
    Placement,
    /// The request renders a reading, or rebuilds or describes much of the world.
    Heavy,
}

impl Cost {
    fn of_message(message: MessageType) -> Self {
        match message {
            SpawnVehicle::TYPE
            | Teleport::TYPE
            | SetPartConfig::TYPE
            | DriveUsingPath::TYPE
            | ExecuteScript::TYPE
            | Recover::TYPE
            | SetAiLine::TYPE => Self::Placement,
            MessageType::Terrain(_)
            | SpawnTraffic::TYPE
            | ResetTraffic::TYPE
            | LoadScenario::TYPE
            | RestartScenario::TYPE
            | StopScenario::TYPE
            | GetScenarios::TYPE
            | ExportOpenDrive::TYPE
            | ExportOpenStreetMap::TYPE
            | ExportSumo::TYPE
            | GetRoadGraph::TYPE => Self::Heavy,
            CreateBump::TYPE
            | CreateCone::TYPE
            | CreateCube::TYPE
            | CreateCylinder::TYPE
            | CreateRing::TYPE
            | FindObjectsClass::TYPE
            | RemoveObject::TYPE
            | TeleportScenarioObject::TYPE => Self::Scan,
            _ => Self::Ordinary,
        }
    }

    fn of_api_request(request: ApiRequest) -> Self {
        match request {
            ApiRequest::FindPath | ApiRequest::Rebuild | ApiRequest::Cast | ApiRequest::Reset => {
                Self::Placement
            }
            ApiRequest::Inspect | ApiRequest::TrafficState => Self::Scan,
            ApiRequest::SetUpDrivingTraffic | ApiRequest::SetUpParkedCars => Self::Heavy,
            ApiRequest::Log => Self::Log,
            _ => Self::Ordinary,
        }
    }

    fn extra_instructions(self, context: &Context) -> u64 {
        let world = &context.game.world;
        let scan_instructions = (world.vehicles().len() + world.scene().objects().len()) as u64;
        match self {
            Self::Ordinary => 0,
            Self::Log => LOG_INSTRUCTIONS,
            Self::Heavy => HEAVY_INSTRUCTIONS + scan_instructions,
            Self::Scan => scan_instructions,
            Self::Placement => PLACEMENT_INSTRUCTIONS + scan_instructions,
        }
    }
}
