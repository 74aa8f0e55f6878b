//! What is done to the world from outside the protocol: a look at it, damage, and snapshots.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::DVec3;
use sim_core::Vehicle;
use tcom_protocol::scene::{Scene, SensorSign, SightWork};
use tcom_protocol::{
    Blow, BodySide, Failure, Overview, Simulation, Snapshot, VehicleKey, VehicleOverview,
};

use crate::game::Game;
use crate::sensors::Sensors;
use crate::{SimBackend, plan_view};

impl Simulation for SimBackend {
    fn time_s(&self) -> f64 {
        self.game.world.time_s()
    }

    fn overview(&self) -> Overview {
        let Game {
            world,
            loaded,
            player,
            is_paused,
            ..
        } = &self.game;
        Overview {
            time: world.time_s(),
            paused: *is_paused,
            level: loaded.as_ref().map(|loaded| loaded.level.name.clone()),
            player: player
                .and_then(|id| world.vehicle(id))
                .map(|vehicle| vehicle.identity.name.clone()),
            vehicles: world
                .vehicles()
                .map(|(_, vehicle)| (vehicle.identity.name.clone(), brief(vehicle)))
                .collect(),
        }
    }

    fn scene(&self) -> Scene {
        let land = self.game.world.land();
        let mut scene =
            plan_view::scene(land.map().roads(), land.objects().map(|(_, object)| object));
        let places = self
            .game
            .loaded
            .iter()
            .flat_map(|loaded| loaded.level.places());
        scene
            .waypoints
            .extend(places.map(|(name, place)| (name.clone(), place.truncate().as_vec2().into())));
        scene
    }

    fn scene_revision(&self) -> u64 {
        // A reset or a restore may bring the same count of edits in another land.
        let land = self.game.world.land();
        self.game.world.edits()
            ^ (std::ptr::from_ref(land).addr() as u64).rotate_left(16)
            ^ u64::from(land.next_id()) << 40
    }

    fn sensors(&self) -> Vec<SensorSign> {
        plan_view::sensors(&self.game)
    }

    fn sight(&self, sensor: &str) -> Option<SightWork> {
        plan_view::sight(&self.game, sensor, self.installation.threads.clone())
    }

    fn damage(&mut self, name: &str, Blow { energy_j, side }: Blow) -> Result<(), Failure> {
        let vehicle = self
            .game
            .world
            .find(name)
            .and_then(|id| self.game.world.vehicle_mut(id));
        let towards = match side {
            BodySide::Left => DVec3::X,
            BodySide::Right => DVec3::NEG_X,
            BodySide::Rear => DVec3::Y,
            BodySide::Front => DVec3::NEG_Y,
            BodySide::Roof => DVec3::Z,
            BodySide::Floor => DVec3::NEG_Z,
        };
        vehicle
            .ok_or_else(|| Failure::error(format!("There is no vehicle '{name}'.")))?
            .damage
            .absorb(energy_j, towards);
        Ok(())
    }

    fn snapshot(&self) -> Snapshot {
        let mut copy = Game {
            sensors: Sensors::default(),
            ..self.game.snapshot()
        };
        copy.fittings
            .values_mut()
            .for_each(|fittings| fittings.sampler = None);
        Arc::new(copy)
    }

    /// Sensors and Lua states belong to the clients that are there now, so they stay.
    fn restore(&mut self, snapshot: &Snapshot) -> Result<Vec<VehicleKey>, Failure> {
        let copy = snapshot
            .downcast_ref::<Game>()
            .ok_or_else(|| Failure::error("It is no snapshot of a simulation."))?;
        let (old, game) = (
            std::mem::replace(&mut self.game, copy.clone()),
            &mut self.game,
        );
        let is_gone = |(id, vehicle): &(_, &Vehicle)| {
            game.world
                .vehicle(*id)
                .is_none_or(|other| other.identity.name != vehicle.identity.name)
        };
        let gone: BTreeSet<_> = old
            .world
            .vehicles()
            .filter(is_gone)
            .map(|(id, _)| id)
            .collect();
        (game.sensors, game.scripting) = (old.sensors, old.scripting);
        game.sensors.move_to(&game.world, |id| !gone.contains(&id));
        for (id, fittings) in old
            .fittings
            .into_iter()
            .filter(|(id, _)| !gone.contains(id))
        {
            game.fittings(id).lua = fittings.lua;
        }
        Ok(gone.into_iter().map(|id| VehicleKey(id.0)).collect())
    }
}

fn brief(vehicle: &Vehicle) -> VehicleOverview {
    let (pose, pedals) = (vehicle.pose(), vehicle.pedals());
    VehicleOverview {
        model: Some(vehicle.identity.model.clone()),
        pos: Some(pose.position.into()),
        dir: Some(pose.forward().into()),
        vel: Some(vehicle.velocity_mps().into()),
        rotation: Some(pose.rotation.conjugate().into()),
        middle: Some(
            (vehicle.corners().into_iter().sum::<DVec3>() / 8.0)
                .truncate()
                .into(),
        ),
        size: Some([vehicle.spec.length_m, vehicle.spec.width_m]),
        throttle: Some(pedals.throttle),
        brake: Some(pedals.brake),
        steering: Some(vehicle.controls.filtered.steering),
        gear: Some(vehicle.gearbox.engaged_gear(&vehicle.spec).into()),
        rpm: Some(vehicle.engine.rpm),
        damage: Some(crate::readings::total_damage(vehicle)),
    }
}
