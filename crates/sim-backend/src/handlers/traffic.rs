//! Traffic: vehicles that the game spawns and drives by itself.

use std::collections::BTreeSet;

use glam::DVec2;
use rand::Rng;
use rand::seq::IndexedRandom;
use sim_core::driver::Mode;
use sim_core::{Placement, VehicleId, dice};
use tcom_protocol::requests::{Count, SpawnTraffic, StartTraffic, StopTraffic};
use tcom_protocol::{Failure, MAX_VEHICLES, Notice, NoticeKind, table};

use super::ai::NO_ROADS;
use super::{Context, Handler, Results, scene};
use crate::vehicle_order::VehicleOrder;

/// These stand for the game's settings.
const DEFAULT_DRIVING: u32 = 8;
const DEFAULT_PARKED: u32 = 4;
const POLICE: (&str, &str) = ("etk800", "854_police_A");

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SpawnTraffic", spawn),
    ("StartTraffic", start),
    ("ResetTraffic", reset),
    ("StopTraffic", stop),
];

#[derive(Debug, Clone, Default)]
pub struct Traffic {
    /// Those that it drives.
    driven: BTreeSet<VehicleId>,
    /// Those that it has made, parked ones too.
    spawned: Vec<VehicleId>,
    draws: u64,
}

fn player_place(context: &Context) -> DVec2 {
    let player = context
        .game
        .player
        .and_then(|id| context.game.world.vehicle(id));
    player.map_or(DVec2::ZERO, |player| player.pose().position.truncate())
}

fn shortage(wanted: usize, found: usize) -> Option<Notice> {
    (found < wanted).then(|| {
        Notice::new(
            NoticeKind::Ai,
            format!("the roads have room for only {found} of {wanted} traffic vehicles"),
        )
    })
}

/// The new vehicles take the place of those from an earlier request.
fn spawn(context: &mut Context) -> Results {
    let SpawnTraffic {
        max_amount,
        police_ratio,
        parked_amount,
    } = context.parse()?;
    let [driving, parked] = [
        (max_amount, DEFAULT_DRIVING),
        (parked_amount, DEFAULT_PARKED),
    ]
    .map(|(given, usual)| given.map_or(usual, |Count(count)| count) as usize);
    let Traffic {
        spawned: old,
        draws,
        ..
    } = context.loaded()?.traffic.clone();
    super::roads::checked_graph(context.game.world.land())?;
    let (centre, mut next) = (player_place(context), context.game.clone());
    old.iter().for_each(|id| next.despawn(*id));
    if next.world.vehicles().len() + driving + parked > MAX_VEHICLES {
        return Err(Failure::error(format!(
            "A world holds at most {MAX_VEHICLES} vehicles."
        )));
    }

    let content = &context.installation.content;
    let cars: Vec<_> = content
        .models()
        .filter(|model| model.class == "Car")
        .map(|model| model.key.as_str())
        .collect();
    let police = (police_ratio.map_or(0.0, |ratio| ratio.0) * driving as f64).round() as usize;
    let (mut dice, mut traffic) = (
        dice(next.world.seed, draws),
        Traffic {
            draws: draws + 3,
            ..Traffic::default()
        },
    );
    let mut notices = Vec::new();
    for (is_parked, count, prefix) in [(false, driving, "traffic"), (true, parked, "parked")] {
        let spots =
            next.world
                .road_spots(centre, count, is_parked, draws + 1 + u64::from(is_parked));
        notices.extend(shortage(count, spots.len()));
        let names = (1..)
            .map(|number| format!("{prefix}_{number}"))
            .filter(|name| !scene::is_taken(&next, name));
        for (index, (name, pose)) in names.zip(spots).collect::<Vec<_>>().into_iter().enumerate() {
            let is_police = !is_parked && index < police;
            let model = cars
                .choose(&mut dice)
                .filter(|_| !is_police)
                .unwrap_or(&POLICE.0)
                .to_string();
            let paint = Some([dice.random(), dice.random(), dice.random(), 1.0]);
            let order = VehicleOrder {
                name,
                model,
                config: is_police.then(|| POLICE.1.to_owned()),
                paint,
                ..VehicleOrder::default()
            };
            let (identity, spec, _) = order.fill(content);
            let id = next
                .world
                .spawn(identity, spec, pose, Placement::OnLevelAsItIs);
            traffic.spawned.push(id);
            traffic.driven.extend((!is_parked).then_some(id));
        }
    }
    context.raise(notices)?;
    old.into_iter().for_each(|id| context.despawn(id));
    *context.game = next;
    set_mode(context, &traffic.driven, Mode::Traffic);
    let kept = &mut context.loaded_mut()?.traffic;
    traffic.driven.append(&mut kept.driven);
    *kept = traffic;
    Ok(table! {})
}

fn set_mode(context: &mut Context, ids: &BTreeSet<VehicleId>, mode: Mode) {
    for id in ids {
        context
            .game
            .world
            .vehicle_mut(*id)
            .into_iter()
            .for_each(|vehicle| vehicle.set_driver_mode(mode));
    }
}

fn start(context: &mut Context) -> Results {
    let StartTraffic { participants } = context.parse()?;
    let find = |vid| {
        context
            .game
            .find_vehicle(vid)
            .ok_or_else(|| Failure::value_error(format!("Vehicle not present for traffic: {vid}")))
    };
    let ids = participants
        .into_iter()
        .map(find)
        .collect::<Result<BTreeSet<_>, _>>()?;
    context.loaded()?;
    super::roads::checked_graph(context.game.world.land())?;
    if !context.game.world.land().map().has_drivable_road() && !ids.is_empty() {
        context.raise([Notice::harmless(
            NoticeKind::Ai,
            format!("traffic cannot drive: {NO_ROADS}"),
        )])?;
    }
    set_mode(context, &ids, Mode::Traffic);
    context.loaded_mut()?.traffic.driven.extend(ids);
    Ok(table! {})
}

fn reset(context: &mut Context) -> Results {
    let (Traffic { driven, draws, .. }, game) = (&context.loaded()?.traffic, &*context.game);
    let ids: Vec<_> = driven
        .iter()
        .copied()
        .filter(|id| Some(*id) != game.player && game.world.vehicle(*id).is_some())
        .collect();
    let spots = game
        .world
        .road_spots(player_place(context), ids.len(), false, *draws);
    context.raise(shortage(ids.len(), spots.len()))?;
    context.loaded_mut()?.traffic.draws += 1;
    ids.into_iter().zip(spots).for_each(|(id, pose)| {
        context
            .game
            .world
            .teleport(id, pose, Placement::OnLevelAsItIs, true)
    });
    Ok(table! {})
}

/// Without `stop` the vehicles drive on, as in the game.
fn stop(context: &mut Context) -> Results {
    let StopTraffic { stop } = context.parse()?;
    let driven = std::mem::take(&mut context.loaded_mut()?.traffic.driven);
    if stop {
        set_mode(context, &driven, Mode::Stop);
    }
    Ok(table! {})
}
