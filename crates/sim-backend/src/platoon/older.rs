//! The platoons up to release 0.38, whose followers the AI drives. They follow the client's
//! documentation.

use sim_core::vehicle::driver::{DriverMode, SpeedMode};
use sim_core::{CruiseLaw, Vehicle, World};

use super::{LeaderMode, Platoon};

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
                follower.stop_cruise_control();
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
            leader.stop_cruise_control();
        }

        match self.leader_mode {
            LeaderMode::Client => {}
            LeaderMode::Cruise => leader.start_cruise_control(CruiseLaw::SetSpeed, self.speed_mps),
            LeaderMode::Span | LeaderMode::Traffic => {
                let settings = &mut leader.driver.settings;
                settings.speed_mps = self.speed_mps;
                settings.speed_mode = SpeedMode::Limit;
                settings.keeps_lane = true;
            }
        }
    }
}
