//! Platoons: lines of vehicles in which each member follows the one before it.
//!
//! The rules here are those of the two `tech/platooning.lua` of release 0.39, and `older` has the
//! ones of earlier releases.

mod older;

use std::collections::BTreeMap;

use sim_core::vehicle::driver::{DriverMode, SpeedMode};
use sim_core::{CruiseLaw, Vehicle, VehicleId, World};

/// The most platoons that can exist at once.
pub const MAX_PLATOONS: usize = 1024;
/// The aggression of a leader that the AI drives.
const LEADER_AGGRESSION: f64 = 0.2;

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

impl LeaderMode {
    /// The mode that a client selects by `number`.
    pub fn from_number(number: i64) -> Self {
        match number {
            1 => Self::Span,
            2 => Self::Traffic,
            3 => Self::Cruise,
            _ => Self::Client,
        }
    }
}

/// A line of vehicles in which each member follows the one before it.
#[derive(Debug, Clone, Default)]
pub struct Platoon {
    /// The members, from the leader back. A vehicle that has been removed may still be listed.
    pub members: Vec<VehicleId>,
    pub is_launched: bool,
    pub leader_mode: LeaderMode,
    pub speed_mps: f64,
}

impl Platoon {
    /// Gives every member its role anew.
    pub fn assign_roles(&self, world: &mut World) {
        self.assign_leader(world);
        for pair in self.members.windows(2) {
            if let Some(follower) = world.vehicle_mut(pair[1]) {
                follower.follow_in_platoon(pair[0]);
            }
        }
    }

    /// Tells the leader how to drive. A cruise control that is on already keeps its speed.
    pub fn assign_leader(&self, world: &mut World) {
        let Some(leader) = self.members.first().and_then(|id| world.vehicle_mut(*id)) else {
            return;
        };
        leader.forget_predecessor();
        if self.leader_mode == LeaderMode::Cruise {
            leader.set_driver_mode(DriverMode::Manual);
            leader.start_cruise_control(CruiseLaw::TimeGap, self.speed_mps);
            return;
        }

        leader.stop_cruise_control();
        leader.set_driver_mode(match self.leader_mode {
            LeaderMode::Client | LeaderMode::Cruise => DriverMode::Manual,
            LeaderMode::Span => DriverMode::Span,
            LeaderMode::Traffic => DriverMode::Traffic,
        });
        if self.is_launched {
            let settings = &mut leader.driver.settings;
            settings.speed_mode = SpeedMode::Limit;
            settings.speed_mps = self.speed_mps;
            settings.aggression = LEADER_AGGRESSION;
            settings.keeps_lane = true;
        }
    }
}

/// The platoons of a scenario.
#[derive(Debug, Clone, Default)]
pub struct Platoons {
    pub by_id: BTreeMap<u32, Platoon>,
    last_id: u32,
}

impl Platoons {
    /// Stores a new platoon, and returns its id. Ids start at 1, and none is used twice.
    pub fn add(&mut self, platoon: Platoon) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.by_id.insert(self.last_id, platoon);
        self.last_id
    }

    /// Ends a platoon. Nothing brakes its members.
    pub fn disband(&mut self, id: u32, world: &mut World) {
        for member in self.by_id.remove(&id).unwrap_or_default().members {
            if let Some(vehicle) = world.vehicle_mut(member) {
                vehicle.leave_platoon();
            }
        }
    }

    /// Takes a member out of its platoon. A platoon of two ends with that.
    pub fn remove_member(&mut self, id: u32, member: VehicleId, world: &mut World) {
        let Some(platoon) = self.by_id.get_mut(&id) else {
            return;
        };
        if platoon.members.len() <= 2 {
            self.disband(id, world);
            return;
        }
        platoon.members.retain(|other| *other != member);
        if let Some(vehicle) = world.vehicle_mut(member) {
            vehicle.leave_platoon();
        }
        platoon.assign_roles(world);
    }

    /// Removes the followers that have dropped out by themselves in the last frame.
    pub fn remove_dropouts(&mut self, world: &mut World) {
        let mut dropouts = Vec::new();
        for (id, platoon) in &self.by_id {
            for member in platoon.members.iter().skip(1) {
                if world
                    .vehicle(*member)
                    .is_some_and(Vehicle::has_dropped_out_of_platoon)
                {
                    dropouts.push((*id, *member));
                }
            }
        }
        for (id, member) in dropouts {
            self.remove_member(id, member, world);
        }
    }
}
