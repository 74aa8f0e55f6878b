//! Adaptive cruise control, which works the pedals and never steers.
//!
//! Release 0.39 finds the vehicle ahead (`lead`), derives an acceleration from the gap to it, and
//! sends pedal inputs as a source of its own (`adaptive`). Older releases lay their pedals over the
//! driver's (`overriding`).

mod adaptive;
mod lead;
mod overriding;

use crate::vehicle::driver::{CarState, DriverMode, WorldView};
use crate::vehicle::{InputChange, InputSource, Pedals};
use crate::{CruiseLaw, Vehicle, VehicleId};
use adaptive::AdaptiveCruise;

/// The driver overrules the cruise control of release 0.39 by pressing a pedal further than this.
const OVERRULING_PEDAL: f64 = 0.03;
/// A platoon's follower may drive this much faster than its predecessor.
const CATCH_UP_MPS: f64 = 5.0;
/// A follower leaves its platoon once its predecessor has been gone for this long.
const PREDECESSOR_TIMEOUT_S: f64 = 0.6;

/// The state of a vehicle's cruise control.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::vehicle::driver) enum CruiseControl {
    #[default]
    Off,
    /// The cruise control runs by [`CruiseLaw::FollowOnly`].
    FollowOnly {
        /// The last signed pedal, which stays when the vehicle ahead is lost.
        pedal: Option<f64>,
    },
    /// The cruise control runs by [`CruiseLaw::SetSpeed`].
    SetSpeed { speed_mps: f64 },
    /// The cruise control runs by [`CruiseLaw::TimeGap`].
    TimeGap(Box<AdaptiveCruise>),
}

impl CruiseControl {
    /// The speed that the cruise control imposes on the AI's plan, if it works in that way.
    pub fn planning_limit_mps(&self) -> Option<f64> {
        match self {
            Self::SetSpeed { speed_mps } => Some(*speed_mps),
            Self::Off | Self::FollowOnly { .. } | Self::TimeGap(_) => None,
        }
    }
}

/// The tie of a platoon's follower to the vehicle before it
/// (`vehicle/extensions/tech/platooning.lua`).
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(in crate::vehicle::driver) enum PlatoonLink {
    #[default]
    None,
    Following {
        predecessor: VehicleId,
        /// How long the predecessor has been missing from the world.
        missing_s: f64,
    },
    /// The follower has left by itself, and its platoon has yet to learn of that.
    Broken,
}

impl Vehicle {
    /// Whether the cruise control is on.
    pub fn is_cruising(&self) -> bool {
        !matches!(self.driver.cruise, CruiseControl::Off)
    }

    /// Switches the cruise control on. Under [`CruiseLaw::TimeGap`], one that is on already keeps
    /// its speed.
    pub fn start_cruise_control(&mut self, law: CruiseLaw, speed_mps: f64) {
        if law == CruiseLaw::TimeGap && self.is_cruising() {
            return;
        }
        self.stop_cruise_control();
        self.driver.cruise = match law {
            CruiseLaw::FollowOnly => CruiseControl::FollowOnly { pedal: None },
            CruiseLaw::SetSpeed => CruiseControl::SetSpeed { speed_mps },
            CruiseLaw::TimeGap => {
                self.controls.allow_ai_pedals(false);
                CruiseControl::TimeGap(Box::new(AdaptiveCruise::new(speed_mps)))
            }
        };
    }

    /// Changes the speed of a cruise control that is on and has a set speed.
    pub fn change_cruise_speed(&mut self, new_speed_mps: f64) {
        match &mut self.driver.cruise {
            CruiseControl::SetSpeed { speed_mps } => *speed_mps = new_speed_mps,
            CruiseControl::TimeGap(cruise) => cruise.set_speed_mps = new_speed_mps,
            CruiseControl::Off | CruiseControl::FollowOnly { .. } => {}
        }
    }

    /// Switches the cruise control off, and releases the pedals that it has pressed.
    pub fn stop_cruise_control(&mut self) {
        self.controls.cruise = None;
        if let CruiseControl::TimeGap(_) = std::mem::take(&mut self.driver.cruise) {
            self.send_cruise_pedals(Some(0.0), 0.0);
            self.controls.allow_ai_pedals(true);
        }
    }

    /// Makes the vehicle a platoon's follower: the AI steers after `predecessor`, and the cruise
    /// control keeps the gap.
    pub fn follow_in_platoon(&mut self, predecessor: VehicleId) {
        self.driver.platoon_link = PlatoonLink::Following {
            predecessor,
            missing_s: 0.0,
        };
        self.start_cruise_control(CruiseLaw::TimeGap, CATCH_UP_MPS);
        self.set_driver_mode(DriverMode::Follow);
        self.driver.settings.target = Some(predecessor);
        self.driver.settings.keeps_lane = true;
    }

    /// Ends the tie to a predecessor. The cruise control and the AI stay as they are.
    pub fn forget_predecessor(&mut self) {
        self.driver.platoon_link = PlatoonLink::None;
    }

    /// Takes the vehicle out of its platoon. Nothing brakes it, and the steering stays as it is.
    pub fn leave_platoon(&mut self) {
        self.forget_predecessor();
        self.stop_cruise_control();
        self.set_driver_mode(DriverMode::Manual);
    }

    /// Whether the vehicle has left its platoon by itself, because its driver has braked or its
    /// predecessor is gone. [`Self::leave_platoon`] clears this.
    pub fn has_dropped_out_of_platoon(&self) -> bool {
        self.driver.platoon_link == PlatoonLink::Broken
    }

    fn drop_out_of_platoon(&mut self) {
        self.leave_platoon();
        self.driver.platoon_link = PlatoonLink::Broken;
    }

    fn send_cruise_pedals(&mut self, throttle: Option<f64>, brake: f64) {
        let change = InputChange {
            throttle,
            brake: Some(brake),
            ..InputChange::default()
        };
        self.controls.command_from(InputSource::Assistant, change);
    }
}

/// Runs a vehicle's cruise control for one frame. `is_ai_driving` tells whether the AI has sent
/// inputs in this frame.
pub(in crate::vehicle::driver) fn update(
    vehicle: &mut Vehicle,
    view: &WorldView,
    is_ai_driving: bool,
    dt_s: f64,
) {
    let predecessor = track_predecessor(vehicle, view, dt_s);
    match vehicle.driver.cruise {
        CruiseControl::Off => {}
        CruiseControl::FollowOnly { pedal } => {
            let pedal = overriding::following_pedal(vehicle, view).or(pedal);
            vehicle.driver.cruise = CruiseControl::FollowOnly { pedal };
            // Only one pedal is overridden at a time, and the other stays with the driver.
            let inputs = vehicle.controls.commanded();
            vehicle.controls.cruise = pedal.map(|pedal| Pedals {
                throttle: if pedal > 0.0 { pedal } else { inputs.throttle },
                brake: if pedal > 0.0 { inputs.brake } else { -pedal },
            });
        }
        CruiseControl::SetSpeed { speed_mps } => {
            // While the AI drives, the set speed is a limit in its plan instead.
            let is_overruled = is_ai_driving || vehicle.controls.commanded().brake > 0.0;
            vehicle.controls.cruise = if is_overruled {
                None
            } else {
                Some(overriding::set_speed_pedals(speed_mps, vehicle, view))
            };
        }
        CruiseControl::TimeGap(_) => {
            update_time_gap(vehicle, view, predecessor, is_ai_driving, dt_s)
        }
    }
}

/// Returns the predecessor of a platoon's follower, and sets the follower's speed by it.
fn track_predecessor(vehicle: &mut Vehicle, view: &WorldView, dt_s: f64) -> Option<VehicleId> {
    let PlatoonLink::Following {
        predecessor,
        missing_s,
    } = &mut vehicle.driver.platoon_link
    else {
        return None;
    };
    let id = *predecessor;
    if let Some(predecessor) = view.vehicle(Some(id)) {
        vehicle.change_cruise_speed(predecessor.velocity_mps.length() + CATCH_UP_MPS);
    } else {
        *missing_s += dt_s;
        if *missing_s > PREDECESSOR_TIMEOUT_S {
            vehicle.drop_out_of_platoon();
        }
    }
    Some(id)
}

/// Runs the cruise control of release 0.39, unless the driver overrules it.
fn update_time_gap(
    vehicle: &mut Vehicle,
    view: &WorldView,
    predecessor: Option<VehicleId>,
    is_ai_driving: bool,
    dt_s: f64,
) {
    let driver_pedals = vehicle.controls.driver_pedals();
    if driver_pedals.brake > OVERRULING_PEDAL {
        if predecessor.is_some() {
            vehicle.drop_out_of_platoon();
        } else {
            vehicle.stop_cruise_control();
        }
        return;
    }

    let car = CarState::from_vehicle(vehicle);
    let shift_mode = vehicle.gearbox.mode;
    let tyre_radius_m = vehicle.spec.tyre_radius_m;
    let CruiseControl::TimeGap(cruise) = &mut vehicle.driver.cruise else {
        return;
    };
    if driver_pedals.throttle > OVERRULING_PEDAL {
        cruise.stand_aside();
        vehicle.send_cruise_pedals(None, 0.0);
        return;
    }

    let min_braking_speed_mps = adaptive::min_braking_speed_mps(shift_mode, tyre_radius_m);
    let pedals = cruise.pedals(&car, view, predecessor, min_braking_speed_mps, dt_s);
    // A reset gives the pedals back to the AI, whose inputs then come last in each frame.
    if !(is_ai_driving && vehicle.controls.are_ai_pedals_allowed()) {
        vehicle.send_cruise_pedals(Some(pedals.throttle), pedals.brake);
    }
}
