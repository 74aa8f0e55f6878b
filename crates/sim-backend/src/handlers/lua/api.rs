//! The requests that only Lua's API makes, which no client can send.
//!
//! Their other end is the Lua under `api/` of the crate `sim-lua`, so their fields are read one by
//! one and their replies are plain tables.

use backend_api::{Notice, NoticeKind};
use glam::DVec3;
use serde::Deserialize;
use sim_content::{LuaStateKind, geometry};
use sim_core::render::WorldSnapshot;
use sim_core::sensors::{Mount, Noise, Powertrain, RenderInput};
use sim_core::{Fuel, GearboxKind, Placement, Pose, RayHit};
use sim_lua::Owner;
use tcom_protocol::messages::{Count, NameOrId, VehicleArgs, Within};
use tcom_protocol::{Dialect, Failure, Table, Value, msgpack, printable, table};

use super::{captures, roads, state};
use crate::geometry::xyz_list;
use crate::handlers::traffic::TrafficOrder;
use crate::handlers::{Context, ai, environment, scene_tree};
use crate::readings::{self, WHEEL_NAMES};

/// A request of Lua's API. The variant's name is the request's `type`.
#[derive(Debug, Clone, Copy, strum::EnumString)]
pub(super) enum ApiRequest {
    /// Raises a notice about Lua.
    Notice,
    /// Writes a line to the log.
    Log,
    /// Reads the simulated time, and whether the game is paused.
    Time,
    /// Reads one of the game's settings.
    Setting,
    /// Reads the loaded level's name.
    Level,
    /// Sets the state that `get_gamestate()` reports.
    SetGameState,
    /// Tells which of the game's versions the general helpers follow.
    HelperRelease,
    /// Reads the source of one of the user's modules.
    Module,
    /// Lists the extensions that load by themselves.
    AutomaticExtensions,
    /// Queues a chunk for another state.
    Enqueue,
    /// Describes a vehicle or an object.
    Inspect,
    /// Casts a ray through the level.
    Cast,
    /// Puts a vehicle back where it was last placed.
    Reset,
    /// Reads the vehicle's Electrics sensor.
    Electrics,
    /// Stores the values that Lua has added to the Electrics sensor.
    SetOwnElectrics,
    /// Changes the AI's speed or its speed mode.
    SetRouteSpeed,
    /// Describes the inputs, the wheels and the powertrain.
    Machinery,
    /// Switches the horn, the ABS or the ignition.
    Equip,
    /// Pushes the vehicle to a velocity.
    Push,
    /// Damages all of the vehicle's panels.
    BreakPanels,
    /// Reads a number that changes whenever the world is edited.
    EditCount,
    /// Lists the names of the weather presets.
    WeatherPresets,
    /// Runs frames after the chunk.
    StepPhysics,
    /// Replaces a vehicle by one of another model.
    Rebuild,
    /// Describes the traffic system.
    TrafficState,
    /// Replaces the driving traffic, and leaves the parked cars alone.
    SetUpDrivingTraffic,
    /// Replaces the parked cars, and leaves the driving traffic alone.
    SetUpParkedCars,
    /// Starts the cycles of all traffic signals again.
    ResetSignalTimer,
    /// Translates between a sensor's id and its name.
    FindSensor,
    /// Reads the switches of the vehicle's lights.
    LightSwitches,
    /// Describes the vehicle's AI and driving aids.
    Aids,
    /// Ends the recording of the vehicle's path, and returns it.
    TakeScriptRecording,
    /// Finds the link of the navigation graph that is closest to a point.
    FindRoad,
    /// Finds the cheapest path between two nodes of the navigation graph.
    FindPath,
    /// Starts to capture requests.
    StartCapture,
    /// Stops capturing requests.
    StopCapture,
    /// Merges a capture's files.
    MergeCapture,
    /// Plays a capture in the background.
    PlayCapture,
}

impl ApiRequest {
    pub fn serve(self, context: &mut Context) -> Result<Table, Failure> {
        match self {
            Self::Notice => raise_notice(context),
            Self::Log => log(context),
            Self::Time => time(context),
            Self::Setting => setting(context),
            Self::Level => level_name(context),
            Self::SetGameState => set_game_state(context),
            Self::HelperRelease => helper_release(context),
            Self::Module => find_module(context),
            Self::AutomaticExtensions => automatic_extensions(context),
            Self::Enqueue => enqueue(context),
            Self::Inspect => inspect(context),
            Self::Cast => cast_ray(context),
            Self::Reset => reset_vehicle(context),
            Self::Electrics => electrics(context),
            Self::SetOwnElectrics => set_custom_electrics(context),
            Self::SetRouteSpeed => set_route_speed(context),
            Self::Machinery => describe_machinery(context),
            Self::Equip => set_equipment(context),
            Self::Push => push(context),
            Self::BreakPanels => break_panels(context),
            Self::EditCount => Ok(table! { "count" => context.game.world.edit_count() as f64 }),
            Self::WeatherPresets => Ok(table! { "names" => environment::preset_names() }),
            Self::StepPhysics => state::step_physics(context),
            Self::Rebuild => state::rebuild_vehicle(context),
            Self::TrafficState => state::describe_traffic(context),
            Self::SetUpDrivingTraffic => state::set_up_traffic(context, TrafficOrder::only_driving),
            Self::SetUpParkedCars => state::set_up_traffic(context, TrafficOrder::only_parked),
            Self::ResetSignalTimer => state::reset_signal_timer(context),
            Self::FindSensor => state::find_sensor(context),
            Self::LightSwitches => state::describe_light_switches(context),
            Self::Aids => state::describe_aids(context),
            Self::TakeScriptRecording => state::take_script_recording(context),
            Self::FindRoad => roads::find_road(context),
            Self::FindPath => roads::find_path(context),
            Self::StartCapture => captures::start(context),
            Self::StopCapture => captures::stop(context),
            Self::MergeCapture => captures::merge_files(context),
            Self::PlayCapture => captures::play(context),
        }
    }
}

fn raise_notice(context: &mut Context) -> Result<Table, Failure> {
    let text: &str = context.call.request.field("text")?;
    context.raise_notices([Notice::new(NoticeKind::Lua, text)])?;
    Ok(table! {})
}

fn log(context: &mut Context) -> Result<Table, Failure> {
    let text = String::from_utf8_lossy(text_bytes(context));
    tracing::info!("lua: {}", printable(&text));
    Ok(table! {})
}

fn time(context: &mut Context) -> Result<Table, Failure> {
    Ok(table! { "time" => context.game.world.time_s(), "isPaused" => context.game.is_paused })
}

fn setting(context: &mut Context) -> Result<Table, Failure> {
    let key: &str = context.call.request.field("key")?;
    Ok(table! { "value" => context.game.settings.get(key).cloned() })
}

fn level_name(context: &mut Context) -> Result<Table, Failure> {
    Ok(table! { "name" => context.game.loaded.as_ref().map(|loaded| &loaded.level.name) })
}

fn set_game_state(context: &mut Context) -> Result<Table, Failure> {
    let state: &str = context.call.request.field("state")?;
    match &mut context.game.loaded {
        Some(loaded) => loaded.game_state = Some(state.to_owned()),
        None if state == "menu" => {}
        None => context.raise_notices([Notice::new(
            NoticeKind::Lua,
            "core_gamestate.setGameState has no effect in the main menu",
        )])?,
    }
    Ok(table! {})
}

fn helper_release(context: &mut Context) -> Result<Table, Failure> {
    Ok(table! { "isNewer" => context.game.world.release.has_newer_lua_helpers })
}

fn find_module(context: &mut Context) -> Result<Table, Failure> {
    let modules = &context.installation.content.lua_modules;
    let side = LuaStateKind::for_owner(context.origin_vehicle_id());
    let name = context.call.request.field("name")?;
    let module = if context.call.request.field("isExtension")? {
        modules.find_extension(side, name)
    } else {
        modules.find_module(side, name)
    };
    match module {
        Some((path, source)) => Ok(table! { "path" => path, "source" => source }),
        None => Ok(table! {}),
    }
}

fn automatic_extensions(context: &mut Context) -> Result<Table, Failure> {
    let side = LuaStateKind::for_owner(context.origin_vehicle_id());
    let names = context
        .installation
        .content
        .lua_modules
        .auto_extension_names(side);
    Ok(table! { "names" => names.collect::<Value>() })
}

fn enqueue(context: &mut Context) -> Result<Table, Failure> {
    let id: Option<u32> = context.call.request.field("vid")?;
    let chunk = context.call.request.field("chunk")?;
    context
        .game
        .scripting
        .queue
        .push(id.map_or(Owner::Engine, Owner::Vehicle), chunk)?;
    Ok(table! {})
}

fn inspect(context: &mut Context) -> Result<Table, Failure> {
    let wanted: NameOrId = context.call.request.field("name")?;
    Ok(table! { "object" => scene_tree::describe_for_lua(context.game, wanted) })
}

fn reset_vehicle(context: &mut Context) -> Result<Table, Failure> {
    let (id, vehicle) = context.named_vehicle(context.call.request.parse::<VehicleArgs>()?.vid)?;
    let pose = vehicle.reset_pose;
    let world = &mut context.game.world;
    world.teleport(id, pose, Placement::Exact, true);
    Ok(table! {})
}

fn electrics(context: &mut Context) -> Result<Table, Failure> {
    Ok(table! { "values" => readings::electrics(context.port_vehicle()?) })
}

fn set_custom_electrics(context: &mut Context) -> Result<Table, Failure> {
    const MAX_BYTES: usize = 64 << 10;
    let values = context.call.request["values"]
        .as_table()
        .cloned()
        .unwrap_or_default();
    if msgpack::encode(&values, &Dialect::default()).len() > MAX_BYTES {
        return Err(Failure::error(format!(
            "the keys added to electrics.values hold over {MAX_BYTES} bytes"
        )));
    }
    context.port_session()?.custom_electrics = values;
    Ok(table! {})
}

fn set_route_speed(context: &mut Context) -> Result<Table, Failure> {
    let speed: Option<Within<-1000, 1000>> = context.call.request.field("speed")?;
    let mode = match context.call.request.field::<Option<&str>>("mode")? {
        Some(name) => Some(ai::parse_speed_mode(context, Some(name))?),
        None => None,
    };
    let settings = &mut context.port_vehicle()?.driver.settings;
    if let Some(speed) = speed {
        settings.speed_mps = speed.0;
    }
    if let Some(mode) = mode {
        settings.speed_mode = mode;
    }
    Ok(table! {})
}

fn push(context: &mut Context) -> Result<Table, Failure> {
    /// The length that the game takes for the last frame until one has run (vehicle/main.lua).
    const FRAME_BEFORE_FIRST_S: f64 = 0.05;
    let velocity: [Within<-1000, 1000>; 3] = context.call.request.field("velocity")?;
    let duration: Option<Within<0, 1_000_000>> = context.call.request.field("dt")?;
    let last_frame_s = context.game.world.last_frame_s();
    let duration_s = duration.map_or(last_frame_s.unwrap_or(FRAME_BEFORE_FIRST_S), |dt| dt.0);
    let velocity_mps = velocity.map(|component| component.0).into();
    context
        .port_vehicle()?
        .push_to_velocity(velocity_mps, duration_s);
    Ok(table! {})
}

fn break_panels(context: &mut Context) -> Result<Table, Failure> {
    /// The energy that each side absorbs. It wrecks the bumpers, and bends all other panels.
    const ENERGY_J_PER_KG: f64 = 20.0;
    let vehicle = context.port_vehicle()?;
    let energy_j = ENERGY_J_PER_KG * vehicle.spec.mass_kg;
    for direction in [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y] {
        vehicle.damage.absorb(&vehicle.spec, energy_j, direction);
    }
    Ok(table! {})
}

/// Returns the field `text` as bytes, since a Lua string need not be UTF-8.
fn text_bytes<'a>(context: &Context<'a>) -> &'a [u8] {
    let text = &context.call.request["text"];
    text.as_bytes().unwrap_or_default()
}

/// Casts a ray through the level, ignoring vehicles. The reply is empty if nothing is hit.
///
/// The ray meets colliders, or with `renderGeometry` everything that a camera sees.
fn cast_ray(context: &mut Context) -> Result<Table, Failure> {
    let position = geometry::checked_position(context.call.request.field("from")?)
        .map_err(|rule| context.bad_field("from", &rule))?;
    let Some(forward) =
        DVec3::from(context.call.request.field::<[f64; 3]>("direction")?).try_normalize()
    else {
        return Ok(table! {});
    };
    let range_m = context.call.request.field::<f64>("range")?.clamp(0.01, 1e6);

    let world = &context.game.world;
    let hit = if context.call.request.field("renderGeometry")? {
        let mount = Mount {
            position,
            forward,
            up: DVec3::Z,
        };
        let input = RenderInput {
            snapshot: WorldSnapshot::without_vehicles(world).into(),
            sensor_pose: mount.sensor_pose(Pose::at(DVec3::ZERO)),
            velocity_mps: DVec3::ZERO,
            noise: Noise::OFF,
        };
        input.cast_ray(range_m)
    } else {
        world.scene().cast_ray(position, forward, range_m)
    };
    let Some(RayHit { distance_m, normal }) = hit else {
        return Ok(table! {});
    };
    Ok(table! { "distance" => distance_m, "normal" => xyz_list(normal) })
}

/// Describes the inputs, the wheels, the powertrain and the turning of the port's vehicle.
fn describe_machinery(context: &mut Context) -> Result<Table, Failure> {
    let vehicle = context.port_vehicle()?;
    let spec = &vehicle.spec;
    let inputs = vehicle.controls.commanded();
    let wheel_count = if spec.has_wheels() {
        WHEEL_NAMES.len()
    } else {
        0
    };
    let wheels: Value = (0..wheel_count)
        .map(|index| readings::wheel(vehicle, index))
        .collect();
    let motion = vehicle.motion();
    let spin_rad_per_s = motion.pose.rotation.inverse() * motion.angular_velocity_rad_per_s;
    Ok(table! {
        // The game's rates are positive as the right side rises, as the nose rises, and in a right
        // turn (vehicle/protocols.lua and vehicle/controller/esc.lua).
        "rollPitchYawRates" => [spin_rad_per_s.y, -spin_rad_per_s.x, -spin_rad_per_s.z],
        "staticFriction" => vehicle.static_friction(),
        "inputs" => table! {
            "throttle" => inputs.throttle,
            "brake" => inputs.brake,
            "steering" => inputs.steering,
            "clutch" => inputs.clutch,
            "parkingbrake" => inputs.parking_brake,
        },
        "wheels" => wheels,
        "devices" => readings::powertrain(&Powertrain::of(vehicle)),
        "gearbox" => match spec.gearbox {
            GearboxKind::Manual => "manualGearbox",
            GearboxKind::Automatic => "automaticGearbox",
            GearboxKind::DualClutch => "dctGearbox",
            GearboxKind::Sequential => "sequentialGearbox",
        },
        "isElectric" => spec.fuel == Fuel::Electric,
        "hasLightbar" => spec.siren,
        "steeringWheelLock" => spec.steering_wheel_lock_deg,
    })
}

/// The request that switches a vehicle's equipment. A missing field leaves its switch alone.
#[derive(Deserialize)]
struct Equip {
    horn: Option<bool>,
    abs: Option<bool>,
    ignition: Option<Count<0, 3>>,
}

fn set_equipment(context: &mut Context) -> Result<Table, Failure> {
    let request: Equip = context.call.request.parse()?;
    let vehicle = context.port_vehicle()?;
    if let Some(is_on) = request.horn {
        vehicle.equipment.is_horn_on = is_on;
    }
    if let Some(is_on) = request.abs {
        vehicle.equipment.is_abs_on = is_on;
    }
    if let Some(Count(level)) = request.ignition {
        vehicle.set_ignition_level(level);
    }
    Ok(table! {})
}
