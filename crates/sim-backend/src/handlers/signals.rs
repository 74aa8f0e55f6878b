//! Traffic signals. Each is named by its place in the level's list, from 1.

use std::collections::BTreeMap;

use glam::DVec3;
use sim_core::World;
use sim_core::roads::{Light, Signal};
use tcom_protocol::requests::{Count, SetTrafficSignalControllerDuration, SignalInstance};
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handler, Results};
use crate::geometry::vector;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("ListTrafficSignalInstances", |context| {
        Ok(table! { "data" => instances(&context.game.world) })
    }),
    ("GetTrafficSignalInstanceState", state),
    ("SetTrafficSignalStrictState", force),
    ("GetTrafficSignalMapNodes", map_nodes),
    ("GetTrafficSignalEditorData", editor_data),
    ("GetTrafficSignalTimingSnapshot", |context| {
        Ok(table! { "data" => everything(&context.game.world) })
    }),
    ("SetTrafficSignalControllerDuration", set_duration),
];

const SIGNAL: &str = "signal";
const CONTROLLER: &str = "controller";

fn name(kind: &str, index: usize) -> String {
    format!("{kind}_{}", index + 1)
}

fn id(index: usize) -> f64 {
    index as f64 + 1.0
}

fn find(kind: &str, wanted: &str, count: usize) -> Result<usize, Failure> {
    let found = (0..count).find(|index| name(kind, *index) == wanted);
    found.ok_or_else(|| Failure::value_error(format!("Traffic {kind} not found: \"{wanted}\"")))
}

fn named_signal(context: &Context) -> Result<usize, Failure> {
    find(
        SIGNAL,
        context.parse::<SignalInstance>()?.instance_name,
        context.game.world.land().signals.all.len(),
    )
}

/// The game's name for a light, its name for what it asks of drivers, and its number for that.
fn words(light: Light) -> (&'static str, &'static str, u8) {
    match light {
        Light::Green => ("greenTrafficLight", "none", 0),
        Light::Yellow => ("yellowTrafficLight", "alert", 1),
        Light::Red => ("redTrafficLight", "stop", 2),
    }
}

fn shown(world: &World, index: usize) -> (&'static str, &'static str, u8) {
    let signals = &world.land().signals;
    words(signals.light(&signals.all[index], world.level_time_s()))
}

fn position(world: &World, signal: &Signal) -> DVec3 {
    let (land, map) = (world.land(), world.land().map());
    match map.by_distance(signal.place).next() {
        Some(id) => land.on_road(
            map.road_of(id),
            signal.place.extend(map.section(id).height_m),
        ),
        None => signal.place.extend(land.ground().height_m(signal.place)),
    }
}

fn instance(world: &World, index: usize) -> Table {
    let (signal, (state, action, _)) = (&world.land().signals.all[index], shown(world, index));
    table! {
        "id" => id(index),
        "name" => name(SIGNAL, index),
        "state" => state,
        "action" => action,
        "pos" => vector(position(world, signal)),
        "dir" => vector(signal.heading.extend(0.0)),
        "controllerId" => id(signal.controller),
        "sequenceId" => id(signal.controller / 2),
    }
}

fn instances(world: &World) -> Value {
    (0..world.land().signals.all.len())
        .map(|index| instance(world, index))
        .collect()
}

fn controller(world: &World, index: usize) -> Table {
    let timed = Light::CYCLE
        .into_iter()
        .zip(world.land().signals.controllers[index].durations_s);
    let states = timed.map(|(light, duration_s)| table! { "state" => words(light).0, "duration" => if duration_s.is_finite() { duration_s } else { -1.0 } });
    table! {
        "id" => id(index), "name" => name(CONTROLLER, index), "type" => "lightsBasic",
        "isSimple" => false, "defaultIndex" => 3, "states" => states.collect::<Value>(),
    }
}

fn sequence(index: usize) -> Table {
    let phases = [0, 1].map(|turn| table! { "controllerIds" => [id(2 * index + turn)] });
    table! { "id" => id(index), "name" => name("sequence", index), "startTime" => 0, "phases" => phases }
}

fn everything(world: &World) -> Table {
    let count = world.land().signals.controllers.len();
    table! {
        "timer" => world.level_time_s(),
        "instances" => instances(world),
        "controllers" => (0..count).map(|index| controller(world, index)).collect::<Value>(),
        "sequences" => (0..count / 2).map(sequence).collect::<Value>(),
    }
}

fn state(context: &mut Context) -> Results {
    let (index, world) = (named_signal(context)?, &context.game.world);
    let (signal, mut data) = (&world.land().signals.all[index], instance(world, index));
    for (key, DVec3 { x, y, z }) in [
        ("pos", position(world, signal)),
        ("dir", signal.heading.extend(0.0)),
    ] {
        data.set(key, table! { "x" => x, "y" => y, "z" => z });
    }
    Ok(table! { "data" => data })
}

fn force(context: &mut Context) -> Results {
    let (index, SignalInstance { state_index, .. }) = (named_signal(context)?, context.parse()?);
    let world = &mut context.game.world;
    let before = instance(world, index);
    world.land_mut().signals.all[index].forced =
        state_index.map(|Count(number)| Light::CYCLE[number as usize - 1]);
    Ok(table! { "data" => table! { "before" => before, "after" => instance(world, index) } })
}

fn map_nodes(context: &mut Context) -> Results {
    let world = &context.game.world;
    let graph = super::roads::checked_graph(world.land())?;
    let listed = world.land().signals.all.iter().enumerate().filter_map(|(index, signal)| {
        let (link, _) = graph.best_link(position(world, signal), signal.heading)?;
        let link = link.along(signal.heading);
        let (state, _, action) = shown(world, index);
        let entry = table! { "instance" => name(SIGNAL, index), "pos" => vector(position(world, signal)), "state" => state, "action" => action };
        Some(((link.from.node, link.to.node), entry))
    });
    let mut by_nodes = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for ((from, to), entry) in listed {
        by_nodes
            .entry(from)
            .or_default()
            .entry(to)
            .or_default()
            .push(entry);
    }
    let name = |id| &graph.node(id).name;
    let ways = |ways: BTreeMap<_, Vec<Table>>| -> Table {
        ways.into_iter()
            .map(|(to, entries)| (name(to), entries.into_iter().collect::<Value>()))
            .collect()
    };
    let listed = by_nodes
        .into_iter()
        .map(|(from, onward)| (name(from), ways(onward)));
    Ok(table! { "data" => listed.collect::<Table>() })
}

fn editor_data(context: &mut Context) -> Results {
    let world = &context.game.world;
    if !context.call.request.0["instance_name"].is_truthy() {
        return Ok(table! { "data" => everything(world) });
    }
    let index = named_signal(context)?;
    let own = world.land().signals.all[index].controller;
    let data = table! {
        "timer" => world.level_time_s(), "instance" => instance(world, index),
        "controller" => controller(world, own), "sequence" => sequence(own / 2),
    };
    Ok(table! { "data" => data })
}

fn set_duration(context: &mut Context) -> Results {
    let SetTrafficSignalControllerDuration {
        controller_name,
        state_index: Count(number),
        duration_sec,
    } = context.parse()?;
    let world = &mut context.game.world;
    let index = find(
        CONTROLLER,
        controller_name,
        world.land().signals.controllers.len(),
    )?;
    let before = controller(world, index);
    let duration_s = if duration_sec.0 < 0.0 {
        f64::INFINITY
    } else {
        duration_sec.0
    };
    world.land_mut().signals.controllers[index].durations_s[number as usize - 1] = duration_s;
    Ok(table! { "data" => table! { "before" => before, "after" => controller(world, index) } })
}
