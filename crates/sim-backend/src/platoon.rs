//! A platoon: each member follows the one before it.

use sim_core::driver::{Mode, SpeedMode};
use sim_core::{Vehicle, VehicleId, World};

/// Who drives the leader.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Lead {
    #[default]
    Client,
    Span,
    Traffic,
    Cruise,
}

#[derive(Debug, Clone, Default)]
pub struct Platoon {
    /// From the leader back. Empty once it is disbanded.
    pub members: Vec<VehicleId>,
    pub lead: Lead,
    pub speed_mps: f64,
}

impl Platoon {
    /// Gives new orders to the vehicles whose part differs from the one that they had in `old`. Any
    /// that left stops.
    pub fn take_over(&self, old: &Self, world: &mut World) {
        let was_led = |id: &VehicleId| old.members.first() == Some(id);
        for id in old.members.iter().filter(|id| !self.members.contains(id)) {
            world.vehicle_mut(*id).into_iter().for_each(Vehicle::park);
        }
        for pair in self
            .members
            .windows(2)
            .filter(|pair| !old.members.windows(2).any(|known| known == *pair))
        {
            if let Some(follower) = world.vehicle_mut(pair[1]) {
                follower.set_cruise(None);
                follower.set_driver_mode(Mode::Follow);
                let settings = &mut follower.driver.settings;
                (settings.target, settings.speed_mode, settings.keeps_lane) =
                    (Some(pair[0]), SpeedMode::Off, true);
            }
        }
        let is_new = !self.members.first().is_some_and(was_led) || self.lead != old.lead;
        if let Some(leader) = self.members.first().and_then(|id| world.vehicle_mut(*id)) {
            let was_ours = leader.driver.mode() == Mode::Follow || old.lead != Lead::Client;
            self.lead_with(leader, is_new && (was_ours || self.lead != Lead::Client));
        }
    }

    fn lead_with(&self, leader: &mut Vehicle, changes_mode: bool) {
        let mode = match self.lead {
            Lead::Client | Lead::Cruise => Mode::Disabled,
            Lead::Span => Mode::Span,
            Lead::Traffic => Mode::Traffic,
        };
        if changes_mode {
            leader.set_driver_mode(mode);
            leader.set_cruise(None);
        }
        match self.lead {
            Lead::Client => {}
            Lead::Cruise => leader.set_cruise(Some(self.speed_mps)),
            Lead::Span | Lead::Traffic => {
                let settings = &mut leader.driver.settings;
                (settings.speed_mps, settings.speed_mode, settings.keeps_lane) =
                    (self.speed_mps, SpeedMode::Limit, true);
            }
        }
    }
}
