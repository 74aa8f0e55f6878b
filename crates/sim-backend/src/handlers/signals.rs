//! Traffic signals.
//!
//! In the game's terms, an instance is one signal, a controller times the signals on one axis of a
//! junction, and a sequence lets the two controllers of a junction take turns. The id and the name
//! of each follow from its index in the level's list, counted from 1.

use std::collections::BTreeMap;

use glam::DVec3;
use sim_core::World;
use sim_core::roads::{LightColour, TrafficSignal};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Count, Data, Map, NoArgs, SignalChange, SignalControllerChange, SignalControllerDescription,
    SignalControllerState, SignalDescription, SignalDurationArgs, SignalEditorData,
    SignalEditorDataArgs, SignalInstanceArgs, SignalInstanceState, SignalOnLink, SignalPhase,
    SignalSequenceDescription, SignalTiming, SignalsMessage, SingleSignalTiming,
};

use super::roads::checked_graph;
use super::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: SignalsMessage) -> Handled {
    use SignalsMessage::*;
    match message {
        ListTrafficSignalInstances(message) => context.serve(message, list_signals),
        GetTrafficSignalEditorData(message) => context.serve(message, get_editor_data),
        GetTrafficSignalInstanceState(message) => context.serve(message, get_signal_state),
        GetTrafficSignalMapNodes(message) => context.serve(message, get_map_nodes),
        GetTrafficSignalTimingSnapshot(message) => context.serve(message, get_timing),
        SetTrafficSignalControllerDuration(message) => context.serve(message, set_duration),
        SetTrafficSignalStrictState(message) => context.serve(message, force_signal_state),
    }
}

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

/// Returns the index of the signal with the given name.
fn find_signal(world: &World, name: &str) -> Result<usize, Failure> {
    find_index(SIGNAL, name, world.scene().signals.all.len())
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

fn describe_signal(world: &World, index: usize) -> SignalDescription {
    let signal = &world.scene().signals.all[index];
    let state = LightState::current(world, signal);
    SignalDescription {
        id: id_at(index),
        name: name_at(SIGNAL, index),
        state: state.name,
        action: state.action,
        pos: signal_position(world, signal).into(),
        dir: signal.heading.extend(0.0).into(),
        controller_id: id_at(signal.controller),
        sequence_id: id_at(signal.controller / 2),
    }
}

fn describe_all_signals(world: &World) -> Vec<SignalDescription> {
    (0..world.scene().signals.all.len())
        .map(|index| describe_signal(world, index))
        .collect()
}

fn describe_controller(world: &World, index: usize) -> SignalControllerDescription {
    let describe_state = |(light, duration_s): (LightColour, f64)| SignalControllerState {
        state: LightState::of(light).name,
        duration_s: if duration_s.is_finite() {
            duration_s
        } else {
            -1.0
        },
    };
    let durations_s = world.scene().signals.controllers[index].durations_s;
    let states = LightColour::CYCLE.into_iter().zip(durations_s);
    SignalControllerDescription {
        id: id_at(index),
        name: name_at(CONTROLLER, index),
        kind: "lightsBasic",
        is_simple: false,
        // The default state is the third one, red.
        default_index: 3,
        states: states.map(describe_state).collect(),
    }
}

/// Describes the sequence of one junction, whose controllers are `2 * index` and the next one.
fn describe_sequence(index: usize) -> SignalSequenceDescription {
    let phases = [0, 1].map(|phase| SignalPhase {
        controller_ids: vec![id_at(2 * index + phase)],
    });
    SignalSequenceDescription {
        id: id_at(index),
        name: name_at("sequence", index),
        start_time_s: 0.0,
        phases: phases.into(),
    }
}

fn describe_timing(world: &World) -> SignalTiming {
    let controller_count = world.scene().signals.controllers.len();
    let controllers = (0..controller_count).map(|index| describe_controller(world, index));
    SignalTiming {
        timer_s: world.level_time_s(),
        instances: describe_all_signals(world),
        controllers: controllers.collect(),
        sequences: (0..controller_count / 2).map(describe_sequence).collect(),
    }
}

fn list_signals(context: &mut Context, _: NoArgs) -> Result<Data<Vec<SignalDescription>>, Failure> {
    Ok(Data(describe_all_signals(&context.game.world)))
}

fn get_timing(context: &mut Context, _: NoArgs) -> Result<Data<SignalTiming>, Failure> {
    Ok(Data(describe_timing(&context.game.world)))
}

fn get_signal_state(
    context: &mut Context,
    args: SignalInstanceArgs,
) -> Result<Data<SignalInstanceState>, Failure> {
    let world = &context.game.world;
    let signal = describe_signal(world, find_signal(world, args.instance_name)?);
    Ok(Data(SignalInstanceState {
        id: signal.id,
        name: signal.name,
        state: signal.state,
        action: signal.action,
        controller_id: signal.controller_id,
        sequence_id: signal.sequence_id,
        pos: signal.pos.into(),
        dir: signal.dir.into(),
    }))
}

fn force_signal_state(
    context: &mut Context,
    args: SignalInstanceArgs,
) -> Result<Data<SignalChange>, Failure> {
    let world = &mut context.game.world;
    let index = find_signal(world, args.instance_name)?;
    let colour = args
        .state_index
        .map(|Count(number)| LightColour::CYCLE[number as usize - 1]);

    let before = describe_signal(world, index);
    world.scene_mut().signals.all[index].forced_colour = colour;
    let after = describe_signal(world, index);
    Ok(Data(SignalChange { before, after }))
}

fn get_map_nodes(
    context: &mut Context,
    _: NoArgs,
) -> Result<Data<Map<Map<Vec<SignalOnLink>>>>, Failure> {
    let world = &context.game.world;
    let graph = checked_graph(world.scene())?;

    let mut signals_by_link = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (index, signal) in world.scene().signals.all.iter().enumerate() {
        let position = signal_position(world, signal);
        let Some((link, _)) = graph.best_link(position, signal.heading) else {
            continue;
        };
        let link = link.aligned_with(signal.heading);
        let state = LightState::current(world, signal);
        let outgoing = signals_by_link.entry(link.from.node).or_default();
        outgoing
            .entry(link.to.node)
            .or_default()
            .push(SignalOnLink {
                name: name_at(SIGNAL, index),
                pos: position.into(),
                state: state.name,
                action: state.action_number,
            });
    }

    let mut by_start_node = Map::with_capacity(signals_by_link.len());
    for (from, outgoing) in signals_by_link {
        let by_end_node = outgoing
            .into_iter()
            .map(|(to, signals)| (&graph.node(to).name, signals));
        by_start_node.push(&graph.node(from).name, by_end_node.collect());
    }
    Ok(Data(by_start_node))
}

fn get_editor_data(
    context: &mut Context,
    args: SignalEditorDataArgs,
) -> Result<Data<SignalEditorData>, Failure> {
    let world = &context.game.world;
    let Some(signal) = args.signal else {
        return Ok(Data(SignalEditorData::All(describe_timing(world))));
    };
    let index = find_signal(world, signal.instance_name)?;
    let controller_index = world.scene().signals.all[index].controller;
    Ok(Data(SignalEditorData::Single(SingleSignalTiming {
        timer_s: world.level_time_s(),
        instance: describe_signal(world, index),
        controller: describe_controller(world, controller_index),
        sequence: describe_sequence(controller_index / 2),
    })))
}

fn set_duration(
    context: &mut Context,
    args: SignalDurationArgs,
) -> Result<Data<SignalControllerChange>, Failure> {
    let world = &mut context.game.world;
    let controller_count = world.scene().signals.controllers.len();
    let index = find_index(CONTROLLER, args.controller_name, controller_count)?;
    // A negative duration stands for a state that never ends.
    let duration_s = if args.duration_sec.0 < 0.0 {
        f64::INFINITY
    } else {
        args.duration_sec.0
    };

    let before = describe_controller(world, index);
    let controller = &mut world.scene_mut().signals.controllers[index];
    controller.durations_s[args.state_index.0 as usize - 1] = duration_s;
    let after = describe_controller(world, index);
    Ok(Data(SignalControllerChange { before, after }))
}
