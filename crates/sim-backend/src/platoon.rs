//! Platoons: lines of vehicles in which each member follows the one before it.

use sim_core::vehicle::driver::{DriverMode, SpeedMode};
use sim_core::{Vehicle, VehicleId, World};

/// How a platoon's leader is driven.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum LeaderMode {
    /// The client controls the leader.
    #[default]
    Client,
    /// The AI drives in its `span` mode, no faster than the platoon's speed.
    Span,
    /// The AI drives in its `traffic` mode, no faster than the platoon's speed.
    Traffic,
    /// The cruise control holds the platoon's speed.
    Cruise,
}

/// A line of vehicles in which each member follows the one before it.
#[derive(Debug, Clone, Default)]
pub struct Platoon {
    /// The members, from the leader back. The list is empty once the platoon is disbanded.
    pub members: Vec<VehicleId>,
    pub leader_mode: LeaderMode,
    pub speed_mps: f64,
}

impl Platoon {
    /// Reconfigures the drivers whose role differs from the one that they had in `old`, the
    /// previous state of this platoon. A vehicle that has left the platoon parks.
    pub fn update_drivers(&self, old: &Self, world: &mut World) {
        for id in &old.members {
            if !self.members.contains(id)
                && let Some(vehicle) = world.vehicle_mut(*id)
            {
                vehicle.park();
            }
        }

        for pair in self.members.windows(2) {
            let is_new_pair = !old.members.windows(2).any(|old_pair| old_pair == pair);
            if is_new_pair && let Some(follower) = world.vehicle_mut(pair[1]) {
                follower.set_cruise_control(None);
                follower.set_driver_mode(DriverMode::Follow);
                let settings = &mut follower.driver.settings;
                settings.target = Some(pair[0]);
                settings.speed_mode = SpeedMode::Off;
                settings.keeps_lane = true;
            }
        }

        if let Some(leader) = self.members.first().and_then(|id| world.vehicle_mut(*id)) {
            self.update_leader(old, leader);
        }
    }

    fn update_leader(&self, old: &Self, leader: &mut Vehicle) {
        let has_new_role =
            self.members.first() != old.members.first() || self.leader_mode != old.leader_mode;
        // A leader that the client has been driving, and goes on driving, keeps its AI mode.
        let stays_with_client = leader.driver.mode() != DriverMode::Follow
            && old.leader_mode == LeaderMode::Client
            && self.leader_mode == LeaderMode::Client;
        if has_new_role && !stays_with_client {
            leader.set_driver_mode(match self.leader_mode {
                LeaderMode::Client | LeaderMode::Cruise => DriverMode::Disabled,
                LeaderMode::Span => DriverMode::Span,
                LeaderMode::Traffic => DriverMode::Traffic,
            });
            leader.set_cruise_control(None);
        }

        match self.leader_mode {
            LeaderMode::Client => {}
            LeaderMode::Cruise => leader.set_cruise_control(Some(self.speed_mps)),
            LeaderMode::Span | LeaderMode::Traffic => {
                let settings = &mut leader.driver.settings;
                settings.speed_mps = self.speed_mps;
                settings.speed_mode = SpeedMode::Limit;
                settings.keeps_lane = true;
            }
        }
    }
}
