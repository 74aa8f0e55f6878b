//! Traffic signals.
//!
//! In the game's terms, an instance is one signal, a controller times the signals on one axis of a
//! junction, and a sequence lets the two controllers of a junction take turns. The name of each
//! follows from its index in the level's list, counted from 1. All three share one range of ids.
//!
//! The replies follow ge/extensions/tech/trafficSignalsFunctions.lua of release 0.39.

use std::collections::BTreeMap;

use backend_api::{Notice, NoticeKind};
use glam::DVec3;
use sim_core::World;
use sim_core::roads::{LightColour, TrafficSignal, TrafficSignals};
use tcom_protocol::messages::{
    Data, Map, NoArgs, SignalChange, SignalControllerChange, SignalControllerDescription,
    SignalControllerState, SignalDescription, SignalDurationArgs, SignalEditorData,
    SignalEditorDataArgs, SignalInstanceArgs, SignalOnLink, SignalPhase, SignalSequenceDescription,
    SignalSequenceProgress, SignalState, SignalStrictStateArgs, SignalTiming, SignalsMessage,
    SingleSignalTiming,
};
use tcom_protocol::{Failure, Table};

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
    fn of(light: Option<LightColour>) -> Self {
        let (name, action, action_number) = match light {
            None => ("none", "none", 0),
            Some(LightColour::Green) => ("greenTrafficLight", "none", 0),
            Some(LightColour::Yellow) => ("yellowTrafficLight", "alert", 1),
            Some(LightColour::Red) => ("redTrafficLight", "stop", 2),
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

fn signal_id(index: usize) -> f64 {
    index as f64 + 1.0
}

fn controller_id(signals: &TrafficSignals, index: usize) -> f64 {
    signal_id(signals.all.len() + index)
}

fn sequence_id(signals: &TrafficSignals, junction: usize) -> f64 {
    controller_id(signals, signals.controllers.len() + junction)
}

/// Returns the index of the state with the given number, if a controller has such a state.
fn state_at(number: f64) -> Option<usize> {
    (0..LightColour::CYCLE.len()).find(|index| *index as f64 + 1.0 == number)
}

/// Returns the index of the signal or controller named `wanted`, among the `count` that exist.
fn find_index(prefix: &str, wanted: &str, count: usize) -> Result<usize, Failure> {
    (0..count)
        .find(|index| name_at(prefix, *index) == wanted)
        .ok_or_else(|| Failure::value_error(format!("{prefix} not found: {wanted}")))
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

/// Reads a signal's state, with its direction.
fn read_signal(world: &World, index: usize) -> SignalState {
    let signals = &world.scene().signals;
    let signal = &signals.all[index];
    let state = LightState::current(world, signal);
    SignalState {
        name: name_at(SIGNAL, index),
        state: state.name,
        action: state.action,
        controller_id: controller_id(signals, signal.controller),
        sequence_id: sequence_id(signals, signal.controller / 2),
        pos: signal_position(world, signal).into(),
        dir: Some(signal.heading.extend(0.0).into()),
    }
}

fn describe_signal(world: &World, index: usize) -> SignalDescription {
    let signals = &world.scene().signals;
    let signal = &signals.all[index];
    SignalDescription {
        id: signal_id(index),
        name: name_at(SIGNAL, index),
        pos: signal_position(world, signal).into(),
        dir: signal.heading.extend(0.0).into(),
        controller_id: controller_id(signals, signal.controller),
        sequence_id: sequence_id(signals, signal.controller / 2),
        starts_disabled: false,
    }
}

fn describe_controller(signals: &TrafficSignals, index: usize) -> SignalControllerDescription {
    let describe_state = |(light, duration_s): (LightColour, f64)| SignalControllerState {
        state: LightState::of(Some(light)).name,
        duration_s: if duration_s.is_finite() {
            duration_s
        } else {
            -1.0
        },
    };
    let states = LightColour::CYCLE
        .into_iter()
        .zip(signals.controllers[index].durations_s);
    SignalControllerDescription {
        id: controller_id(signals, index),
        name: name_at(CONTROLLER, index),
        kind: "lightsBasic",
        is_simple: false,
        // The default state is the third one, red.
        default_index: 3,
        states: states.map(describe_state).collect(),
        total_duration_s: None,
    }
}

/// Describes the sequence of one junction, whose controllers are `2 * junction` and the next one.
fn describe_sequence(signals: &TrafficSignals, junction: usize) -> SignalSequenceDescription {
    let phases = [2 * junction, 2 * junction + 1].map(|index| SignalPhase {
        controller_ids: vec![controller_id(signals, index)],
        total_duration_s: signals.controllers[index].turn_s(),
    });
    SignalSequenceDescription {
        id: sequence_id(signals, junction),
        name: name_at("sequence", junction),
        start_time_s: 0.0,
        phases: phases.into(),
        starts_disabled: false,
        ignores_timer: false,
        progress: Table::default(),
    }
}

/// Describes all signals, controllers and sequences as the game's editor stores them.
fn describe_all(world: &World) -> SignalTiming {
    /// The reading of the game's timer until a level with signals starts it.
    const UNSTARTED_TIMER_S: f64 = -1.0;
    let signals = &world.scene().signals;
    let controller_count = signals.controllers.len();
    SignalTiming {
        timer_s: if signals.all.is_empty() {
            UNSTARTED_TIMER_S
        } else {
            signals.timer_s(world.level_time_s())
        },
        instances: (0..signals.all.len())
            .map(|index| describe_signal(world, index))
            .collect(),
        controllers: (0..controller_count)
            .map(|index| describe_controller(signals, index))
            .collect(),
        sequences: (0..controller_count / 2)
            .map(|junction| describe_sequence(signals, junction))
            .collect(),
        is_active: None,
        is_loaded: None,
    }
}

fn list_signals(context: &mut Context, _: NoArgs) -> Result<Data<Vec<SignalState>>, Failure> {
    let world = &context.game.world;
    let states = (0..world.scene().signals.all.len()).map(|index| SignalState {
        dir: None,
        ..read_signal(world, index)
    });
    Ok(Data(states.collect()))
}

fn get_timing(context: &mut Context, _: NoArgs) -> Result<Data<SignalTiming>, Failure> {
    let world = &context.game.world;
    let signals = &world.scene().signals;
    let mut timing = describe_all(world);
    timing.is_loaded = Some(!signals.all.is_empty());
    timing.is_active = timing.is_loaded;

    for (description, controller) in timing.controllers.iter_mut().zip(&signals.controllers) {
        description.total_duration_s = Some(controller.turn_s());
    }
    for (junction, description) in timing.sequences.iter_mut().enumerate() {
        let step = signals.step_at(junction, world.level_time_s());
        let progress = SignalSequenceProgress {
            is_active: true,
            step: (step + 1) as f64,
            phase: (step / LightColour::CYCLE.len() + 1) as f64,
            total_duration_s: signals.cycle_s(junction),
        };
        description.progress = progress.into();
    }
    Ok(Data(timing))
}

fn get_signal_state(
    context: &mut Context,
    args: SignalInstanceArgs,
) -> Result<Data<SignalState>, Failure> {
    let world = &context.game.world;
    let index = find_signal(world, args.instance_name)?;
    Ok(Data(read_signal(world, index)))
}

fn force_signal_state(
    context: &mut Context,
    args: SignalStrictStateArgs,
) -> Result<Data<SignalChange>, Failure> {
    let world = &mut context.game.world;
    let index = find_signal(world, args.instance_name)?;
    let before = read_signal(world, index);

    let time_s = world.level_time_s();
    let signals = &mut world.scene_mut().signals;
    match args.state_index {
        // A state that the controller lacks switches the signal off.
        Some(number) => {
            let colour = state_at(number).map(|state| LightColour::CYCLE[state]);
            signals.force(index, colour, time_s);
        }
        None => signals.release(index),
    }
    Ok(Data(SignalChange {
        name: args.instance_name.to_owned(),
        state_index: args.state_index,
        before,
        after: read_signal(world, index),
    }))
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
                pos: position.to_array().into(),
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
    let Some(name) = args.instance_name else {
        return Ok(Data(SignalEditorData::All(describe_all(world))));
    };
    let index = find_signal(world, name)?;
    let signals = &world.scene().signals;
    let controller_index = signals.all[index].controller;
    Ok(Data(SignalEditorData::Single(Box::new(
        SingleSignalTiming {
            timer_s: signals.timer_s(world.level_time_s()),
            instance: describe_signal(world, index),
            controller: describe_controller(signals, controller_index),
            sequence: describe_sequence(signals, controller_index / 2),
        },
    ))))
}

fn set_duration(
    context: &mut Context,
    args: SignalDurationArgs,
) -> Result<Data<SignalControllerChange>, Failure> {
    let controller_count = context.game.world.scene().signals.controllers.len();
    let index = find_index(CONTROLLER, args.controller_name, controller_count)?;
    let state = state_at(args.state_index).ok_or_else(|| {
        Failure::value_error(format!("state index out of range: {}", args.state_index))
    })?;
    // The game's scripts reset a running sequence without building its timeline again
    // (ge/extensions/core/trafficSignals.lua). That looks like a bug, which BeamNG.tech may lack.
    let message = "by its scripts, the game reports a signal's new duration but applies the change \
        to the last step of the junction's cycle";
    context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;

    let time_s = context.game.world.level_time_s();
    let signals = &mut context.game.world.scene_mut().signals;
    // A negative duration stands for a state that never ends.
    signals.controllers[index].durations_s[state] = if args.duration_s < 0.0 {
        f64::INFINITY
    } else {
        args.duration_s
    };
    signals.reset_timer(time_s);

    Ok(Data(SignalControllerChange {
        controller_name: args.controller_name.to_owned(),
        state_index: args.state_index,
        duration_s: args.duration_s,
        // The game's two descriptions share one list of states, so both have the new duration.
        before: describe_controller(signals, index),
        after: describe_controller(signals, index),
    }))
}
