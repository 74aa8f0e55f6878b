//! Traffic signals.
//!
//! In the game's terms, an instance is one signal, a controller times the signals on one axis of a
//! junction, and a sequence lets the two controllers of a junction take turns. The id and the name
//! of each follow from its index in the level's list, counted from 1.

use std::collections::BTreeMap;

use glam::DVec3;
use sim_core::World;
use sim_core::roads::{LightColour, TrafficSignal};
use tcom_protocol::messages::SignalsMessage;
use tcom_protocol::requests::{Count, SetTrafficSignalControllerDuration, SignalInstance};
use tcom_protocol::{Failure, Table, Value, table};

use super::roads::checked_graph;
use super::{Context, Handled, Handler, HandlerResult};
use crate::geometry::{named_vector, vector};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("ListTrafficSignalInstances", |context| {
        Ok(table! { "data" => describe_all_signals(&context.game.world) })
    }),
    ("GetTrafficSignalInstanceState", get_signal_state),
    ("SetTrafficSignalStrictState", force_signal_state),
    ("GetTrafficSignalMapNodes", get_map_nodes),
    ("GetTrafficSignalEditorData", get_editor_data),
    ("GetTrafficSignalTimingSnapshot", |context| {
        Ok(table! { "data" => describe_timing(&context.game.world) })
    }),
    ("SetTrafficSignalControllerDuration", set_duration),
];

/// The prefix of a signal's name.
const SIGNAL: &str = "signal";
/// The prefix of a controller's name.
const CONTROLLER: &str = "controller";

/// How the game's replies describe one colour of a light (ge/extensions/core/trafficSignals.lua).
struct LightState {
    name: &'static str,
    /// The name of the action that the light asks of drivers.
    action: &'static str,
    action_number: u8,
}

impl LightState {
    fn of(light: LightColour) -> Self {
        let (name, action, action_number) = match light {
            LightColour::Green => ("greenTrafficLight", "none", 0),
            LightColour::Yellow => ("yellowTrafficLight", "alert", 1),
            LightColour::Red => ("redTrafficLight", "stop", 2),
        };
        Self {
            name,
            action,
            action_number,
        }
    }

    /// Returns the state that a signal shows at the world's current time.
    fn current(world: &World, signal: &TrafficSignal) -> Self {
        Self::of(
            world
                .scene()
                .signals
                .colour_at(signal, world.level_time_s()),
        )
    }
}

fn name_at(prefix: &str, index: usize) -> String {
    format!("{prefix}_{}", index + 1)
}

fn id_at(index: usize) -> f64 {
    index as f64 + 1.0
}

/// Returns the index of the signal or controller named `wanted`, among the `count` that exist.
fn find_index(prefix: &str, wanted: &str, count: usize) -> Result<usize, Failure> {
    (0..count)
        .find(|index| name_at(prefix, *index) == wanted)
        .ok_or_else(|| Failure::value_error(format!("Traffic {prefix} not found: \"{wanted}\"")))
}

/// Returns the index of the signal that the request names.
fn requested_signal(context: &Context) -> Result<usize, Failure> {
    let request: SignalInstance = context.parse()?;
    let count = context.game.world.scene().signals.all.len();
    find_index(SIGNAL, request.instance_name, count)
}

/// Returns a signal's position at the height of the nearest road, or else on the ground.
fn signal_position(world: &World, signal: &TrafficSignal) -> DVec3 {
    let scene = world.scene();
    let map = scene.road_map();
    match map.sections_by_distance(signal.position).next() {
        Some(section_id) => {
            let point = signal.position.extend(map.section(section_id).height_m);
            scene.project_onto_road(map.road_of(section_id), point)
        }
        None => signal
            .position
            .extend(scene.ground().height_m(signal.position)),
    }
}

fn describe_signal(world: &World, index: usize) -> Table {
    let signal = &world.scene().signals.all[index];
    let state = LightState::current(world, signal);
    table! {
        "id" => id_at(index),
        "name" => name_at(SIGNAL, index),
        "state" => state.name,
        "action" => state.action,
        "pos" => vector(signal_position(world, signal)),
        "dir" => vector(signal.heading.extend(0.0)),
        "controllerId" => id_at(signal.controller),
        "sequenceId" => id_at(signal.controller / 2),
    }
}

fn describe_all_signals(world: &World) -> Value {
    (0..world.scene().signals.all.len())
        .map(|index| describe_signal(world, index))
        .collect()
}

fn describe_controller(world: &World, index: usize) -> Table {
    let describe_state = |(light, duration_s): (LightColour, f64)| {
        table! {
            "state" => LightState::of(light).name,
            // On the wire, a state that never ends has a negative duration.
            "duration" => if duration_s.is_finite() { duration_s } else { -1.0 },
        }
    };
    let durations_s = world.scene().signals.controllers[index].durations_s;
    let states = LightColour::CYCLE.into_iter().zip(durations_s);
    table! {
        "id" => id_at(index),
        "name" => name_at(CONTROLLER, index),
        "type" => "lightsBasic",
        "isSimple" => false,
        // The default state is the third one, red.
        "defaultIndex" => 3,
        "states" => states.map(describe_state).collect::<Value>(),
    }
}

/// Describes the sequence of one junction, whose controllers are `2 * index` and the next one.
fn describe_sequence(index: usize) -> Table {
    let phases = [0, 1].map(|phase| table! { "controllerIds" => [id_at(2 * index + phase)] });
    table! {
        "id" => id_at(index),
        "name" => name_at("sequence", index),
        "startTime" => 0,
        "phases" => phases,
    }
}

/// Describes the timer, and all signals, controllers and sequences.
fn describe_timing(world: &World) -> Table {
    let controller_count = world.scene().signals.controllers.len();
    let controllers = (0..controller_count).map(|index| describe_controller(world, index));
    let sequences = (0..controller_count / 2).map(describe_sequence);
    table! {
        "timer" => world.level_time_s(),
        "instances" => describe_all_signals(world),
        "controllers" => controllers.collect::<Value>(),
        "sequences" => sequences.collect::<Value>(),
    }
}

fn get_signal_state(context: &mut Context) -> HandlerResult {
    let index = requested_signal(context)?;
    let world = &context.game.world;
    let signal = &world.scene().signals.all[index];
    // This reply alone has its vectors as maps.
    let mut data = describe_signal(world, index);
    data.set("pos", named_vector(signal_position(world, signal)));
    data.set("dir", named_vector(signal.heading.extend(0.0)));
    Ok(table! { "data" => data })
}

/// Makes a signal show one light whatever the time. A request without a state releases the signal.
fn force_signal_state(context: &mut Context) -> HandlerResult {
    let index = requested_signal(context)?;
    let SignalInstance { state_index, .. } = context.parse()?;
    let world = &mut context.game.world;
    let before = describe_signal(world, index);
    world.scene_mut().signals.all[index].forced_colour =
        state_index.map(|Count(number)| LightColour::CYCLE[number as usize - 1]);
    let after = describe_signal(world, index);
    Ok(table! { "data" => table! { "before" => before, "after" => after } })
}

/// Replies with the signals on each link of the navigation graph. As in the game, they are keyed by
/// the link's first node and then by its second (ge/extensions/core/trafficSignals.lua).
fn get_map_nodes(context: &mut Context) -> HandlerResult {
    let world = &context.game.world;
    let graph = checked_graph(world.scene())?;

    let mut signals_by_link = BTreeMap::<_, BTreeMap<_, Vec<Table>>>::new();
    for (index, signal) in world.scene().signals.all.iter().enumerate() {
        let position = signal_position(world, signal);
        let Some((link, _)) = graph.best_link(position, signal.heading) else {
            continue;
        };
        let link = link.aligned_with(signal.heading);
        let state = LightState::current(world, signal);
        let outgoing = signals_by_link.entry(link.from.node).or_default();
        outgoing.entry(link.to.node).or_default().push(table! {
            "instance" => name_at(SIGNAL, index),
            "pos" => vector(position),
            "state" => state.name,
            "action" => state.action_number,
        });
    }

    let mut data = Table::default();
    for (from, outgoing) in signals_by_link {
        let mut by_end_node = Table::default();
        for (to, signals) in outgoing {
            by_end_node.push(&graph.node(to).name, signals.into_iter().collect::<Value>());
        }
        data.push(&graph.node(from).name, by_end_node);
    }
    Ok(table! { "data" => data })
}

/// Replies with the named signal, its controller and its sequence, or with all if none is named.
fn get_editor_data(context: &mut Context) -> HandlerResult {
    let world = &context.game.world;
    if !context.call.request["instance_name"].is_truthy() {
        return Ok(table! { "data" => describe_timing(world) });
    }
    let index = requested_signal(context)?;
    let controller_index = world.scene().signals.all[index].controller;
    let data = table! {
        "timer" => world.level_time_s(),
        "instance" => describe_signal(world, index),
        "controller" => describe_controller(world, controller_index),
        "sequence" => describe_sequence(controller_index / 2),
    };
    Ok(table! { "data" => data })
}

fn set_duration(context: &mut Context) -> HandlerResult {
    let SetTrafficSignalControllerDuration {
        controller_name,
        state_index: Count(state_number),
        duration_sec,
    } = context.parse()?;
    let world = &mut context.game.world;
    let controller_count = world.scene().signals.controllers.len();
    let index = find_index(CONTROLLER, controller_name, controller_count)?;
    // A negative duration stands for a state that never ends.
    let duration_s = if duration_sec.0 < 0.0 {
        f64::INFINITY
    } else {
        duration_sec.0
    };

    let before = describe_controller(world, index);
    let controller = &mut world.scene_mut().signals.controllers[index];
    controller.durations_s[state_number as usize - 1] = duration_s;
    let after = describe_controller(world, index);
    Ok(table! { "data" => table! { "before" => before, "after" => after } })
}

pub(super) fn handle(context: &mut Context, _: SignalsMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
