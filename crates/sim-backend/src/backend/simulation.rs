//! Access to the world from outside the protocol: inspection, damage and snapshots.

use std::collections::BTreeSet;
use std::sync::Arc;

use backend_api::map_view::{MapView, PreviewJob, SensorInfo};
use backend_api::{
    BodySide, DamageEvent, Overview, Simulation, Snapshot, VehicleKey, VehicleOverview,
};
use glam::DVec3;
use sim_core::Vehicle;
use tcom_protocol::Failure;

use super::SimBackend;
use crate::game::Game;
use crate::sensors::Sensors;
use crate::{readings, viewer};

impl Simulation for SimBackend {
    fn time_s(&self) -> f64 {
        self.game.world.time_s()
    }

    fn overview(&self) -> Overview {
        let game = &self.game;
        let player = game.player.and_then(|id| game.world.vehicle(id));
        let vehicles = game
            .world
            .vehicles()
            .map(|(_, vehicle)| (vehicle.identity.name.clone(), vehicle_overview(vehicle)));
        Overview {
            time: game.world.time_s(),
            paused: game.is_paused,
            level: game.loaded.as_ref().map(|loaded| loaded.level.name.clone()),
            player: player.map(|vehicle| vehicle.identity.name.clone()),
            vehicles: vehicles.collect(),
        }
    }

    fn map_view(&self) -> MapView {
        let scene = self.game.world.scene();
        let objects = scene.objects().map(|(_, object)| object);
        let mut view = viewer::map_view(scene.road_map().roads(), objects);
        if let Some(loaded) = &self.game.loaded {
            let places = loaded
                .level
                .named_points()
                .iter()
                .map(|(name, position)| (name.clone(), position.truncate().as_vec2().into()));
            view.waypoints.extend(places);
        }
        view
    }

    fn map_revision(&self) -> u64 {
        // A reset or a restore may bring another scene with the same count of edits, so the
        // scene's address and its next id are mixed in.
        let scene = self.game.world.scene();
        let address = std::ptr::from_ref(scene).addr() as u64;
        self.game.world.edit_count() ^ address.rotate_left(16) ^ (u64::from(scene.next_id()) << 40)
    }

    fn sensors(&self) -> Vec<SensorInfo> {
        viewer::list_sensors(&self.game)
    }

    fn sensor_preview(&self, sensor: &str) -> Option<PreviewJob> {
        viewer::preview_job(&self.game, sensor, self.installation.render_pool.clone())
    }

    fn damage(&mut self, name: &str, event: DamageEvent) -> Result<(), Failure> {
        let world = &mut self.game.world;
        let Some(vehicle) = world
            .find_vehicle(name)
            .and_then(|id| world.vehicle_mut(id))
        else {
            return Err(Failure::error(format!("There is no vehicle '{name}'.")));
        };
        // In vehicle space, +X points left and +Y points back.
        let direction = match event.side {
            BodySide::Left => DVec3::X,
            BodySide::Right => DVec3::NEG_X,
            BodySide::Rear => DVec3::Y,
            BodySide::Front => DVec3::NEG_Y,
            BodySide::Roof => DVec3::Z,
            BodySide::Floor => DVec3::NEG_Z,
        };
        let energy_j = readings::energy_for_damage_j(event.energy_j);
        vehicle.damage.absorb(&vehicle.spec, energy_j, direction);
        Ok(())
    }

    fn snapshot(&self) -> Snapshot {
        let mut copy = Game {
            sensors: Sensors::default(),
            ..self.game.snapshot()
        };
        for session in copy.vehicle_sessions.values_mut() {
            session.sampler = None;
        }
        Arc::new(copy)
    }

    /// Restores a snapshot, and returns the vehicles that it does not have. Sensors and Lua states
    /// belong to the clients that are connected, so they carry over.
    fn restore(&mut self, snapshot: &Snapshot) -> Result<Vec<VehicleKey>, Failure> {
        let saved = snapshot
            .downcast_ref::<Game>()
            .ok_or_else(|| Failure::error("It is no snapshot of a simulation."))?;
        let old = std::mem::replace(&mut self.game, saved.clone());
        let game = &mut self.game;

        let mut removed = BTreeSet::new();
        for (id, vehicle) in old.world.vehicles() {
            // The snapshot may have another vehicle under the same id.
            let restored = game.world.vehicle(id);
            if restored.is_none_or(|restored| restored.identity.name != vehicle.identity.name) {
                removed.insert(id);
            }
        }

        game.sensors = old.sensors;
        game.scripting = old.scripting;
        game.sensors
            .move_to_world(&game.world, |id| !removed.contains(&id));
        for (id, session) in old.vehicle_sessions {
            if !removed.contains(&id) {
                game.vehicle_session_mut(id).lua = session.lua;
            }
        }
        Ok(removed.into_iter().map(|id| VehicleKey(id.0)).collect())
    }
}

fn vehicle_overview(vehicle: &Vehicle) -> VehicleOverview {
    let pose = vehicle.pose();
    let pedals = vehicle.pedals();
    let box_centre = vehicle.corners().into_iter().sum::<DVec3>() / 8.0;
    VehicleOverview {
        model: Some(vehicle.identity.model.clone()),
        pos: Some(pose.position.into()),
        dir: Some(pose.forward().into()),
        vel: Some(vehicle.velocity_mps().into()),
        // The game's quaternions are the inverse of the textbook ones.
        rotation: Some(pose.rotation.conjugate().into()),
        middle: Some(box_centre.truncate().into()),
        size: Some([vehicle.spec.length_m, vehicle.spec.width_m]),
        throttle: Some(pedals.throttle),
        brake: Some(pedals.brake),
        steering: Some(vehicle.controls.filtered.steering),
        gear: Some(vehicle.gearbox.engaged_gear(&vehicle.spec).into()),
        rpm: Some(vehicle.engine.rpm),
        damage: Some(readings::total_damage(vehicle)),
    }
}
