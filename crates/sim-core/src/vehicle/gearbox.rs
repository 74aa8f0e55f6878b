//! Choosing the gear, in the game's two manners: arcade and realistic.

use super::Inputs;
use crate::math::approach;
use crate::{GearboxKind, VehicleSpec};

/// Below this speed, arcade mode takes the car to be standing.
pub(crate) const STANDSTILL_MPS: f64 = 0.5;
/// The brake with which arcade mode holds a standing car.
const HOLDING_BRAKE: f64 = 0.3;
/// A released pedal still counts for this long when arcade mode picks a direction.
const PEDAL_MEMORY_S: f64 = 0.25;
/// The least time between two changes of direction, and between two automatic shifts.
const DWELL_S: f64 = 0.5;
/// How long a downshift, or a shift by hand, takes at most.
const QUICK_SHIFT_S: f64 = 0.1;
/// A throttle that would open fully in less than this time is being stabbed.
const STAB_S: f64 = 6.0;
/// How long the shift points take from the earliest to the latest, and back.
const EAGERNESS_RISE_S: f64 = 0.3;
const EAGERNESS_FALL_S: f64 = 14.0;
/// The eagerness from which it shifts as late as it can, and the earliest shift as a share of that.
const EAGER_THROTTLE: f64 = 0.8;
const EARLIEST_SHIFT_SHARE: f64 = 0.36;

/// Who picks the direction and the gear.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ShiftMode {
    /// The pedals do: the brake reverses a standing car.
    #[default]
    Arcade,
    /// The driver does, with the lever.
    Realistic,
}

/// A position of an automatic's lever.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Lever {
    /// Locks the output.
    Park,
    /// Drives backwards.
    Reverse,
    /// Rolls freely.
    #[default]
    Neutral,
    /// Shifts by itself.
    Drive,
    /// Shifts by itself, later.
    Sport,
    /// Keeps to the first two gears.
    Second,
    /// Keeps to first gear.
    First,
    /// Holds the gear.
    Manual,
}

impl Lever {
    /// In the order of the numbers that select them, from -1.
    const LETTERS: [(Self, char); 8] = [
        (Self::Reverse, 'R'),
        (Self::Neutral, 'N'),
        (Self::Park, 'P'),
        (Self::Drive, 'D'),
        (Self::Sport, 'S'),
        (Self::Second, '2'),
        (Self::First, '1'),
        (Self::Manual, 'M'),
    ];

    /// Its mark on the dashboard.
    pub fn letter(self) -> char {
        Self::LETTERS
            .iter()
            .find(|(lever, _)| *lever == self)
            .map_or('N', |(_, letter)| *letter)
    }

    pub(crate) fn from_letter(letter: char) -> Option<Self> {
        Self::LETTERS
            .iter()
            .find(|(_, other)| *other == letter)
            .map(|(lever, _)| *lever)
    }

    /// The position that a gear number selects. One that the gearbox lacks is neutral.
    fn selected_by(number: i64, spec: &VehicleSpec) -> Self {
        let position = (-1..)
            .zip(Self::LETTERS)
            .find(|(other, _)| *other == number)
            .map(|(_, position)| position);
        position
            .filter(|(_, letter)| spec.lever.contains(*letter))
            .map_or(Self::Neutral, |(lever, _)| lever)
    }
}

/// The pedals as the engine and the brakes get them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pedals {
    /// From 0 to 1.
    pub throttle: f64,
    /// From 0 to 1.
    pub brake: f64,
}

/// The gearbox of one vehicle.
#[derive(Debug, Clone, PartialEq)]
pub struct Gearbox {
    /// The mode in force.
    pub mode: ShiftMode,
    /// Meaningless for a manual.
    pub lever: Lever,
    /// The gear that is engaged, or is being engaged: -1, 0, 1 and up.
    pub gear: i32,
    /// What the last step passed on.
    pub pedals: Pedals,
    requested_mode: ShiftMode,
    requested_gear: Option<i64>,
    shift_left_s: f64,
    since_shift_s: f64,
    since_direction_change_s: f64,
    since_throttle_s: f64,
    since_brake_s: f64,
    /// From 0 to 1: how much throttle has been used of late, and so how late to shift.
    eagerness: f64,
    last_throttle: f64,
}

impl Gearbox {
    /// In neutral.
    pub(super) fn new(mode: ShiftMode) -> Self {
        Self {
            mode,
            lever: Lever::Neutral,
            gear: 0,
            pedals: Pedals {
                throttle: 0.0,
                brake: if mode == ShiftMode::Arcade {
                    HOLDING_BRAKE
                } else {
                    0.0
                },
            },
            requested_mode: mode,
            requested_gear: None,
            shift_left_s: 0.0,
            since_shift_s: DWELL_S,
            since_direction_change_s: DWELL_S,
            since_throttle_s: PEDAL_MEMORY_S,
            since_brake_s: PEDAL_MEMORY_S,
            eagerness: 0.0,
            last_throttle: 0.0,
        }
    }

    /// Selects neutral and keeps the mode.
    pub(super) fn reset(&mut self) {
        *self = Self::new(self.requested_mode);
    }

    /// Takes effect in the next step.
    pub fn request_mode(&mut self, mode: ShiftMode) {
        self.requested_mode = mode;
    }

    pub(crate) fn requested_mode(&self) -> ShiftMode {
        self.requested_mode
    }

    /// A ratio for a manual, a lever position for an automatic. It also selects realistic mode.
    pub fn request_gear(&mut self, number: i64) {
        self.requested_mode = ShiftMode::Realistic;
        self.requested_gear = Some(number);
    }

    /// Whether a shift is under way.
    pub fn is_shifting(&self) -> bool {
        self.shift_left_s > 0.0
    }

    /// The gear that carries torque. A manual passes through neutral during a shift.
    pub fn engaged_gear(&self, spec: &VehicleSpec) -> i32 {
        if self.is_shifting() && spec.gearbox == GearboxKind::Manual {
            0
        } else {
            self.gear
        }
    }

    /// The lever's place along its gate, from 0 to 1. `M` takes one place for each gear.
    pub fn lever_travel(&self, spec: &VehicleSpec) -> f64 {
        let places = |letter: char| if letter == 'M' { spec.top_gear() } else { 1 };
        let before: i32 = spec
            .lever
            .chars()
            .take_while(|letter| *letter != self.lever.letter())
            .map(places)
            .sum();
        let within = if self.lever == Lever::Manual {
            self.gear - 1
        } else {
            0
        };
        f64::from(before + within) / f64::from(spec.lever.chars().map(places).sum::<i32>() - 1)
    }

    /// Picks the gear, and works out what the engine and the brakes get.
    pub(super) fn update(
        &mut self,
        spec: &VehicleSpec,
        inputs: &Inputs,
        speed_mps: f64,
        dt_s: f64,
    ) {
        self.run_timers(inputs, dt_s);
        self.take_requests(spec, speed_mps);
        self.pedals = match self.mode {
            ShiftMode::Arcade => self.arcade_pedals(spec, inputs, speed_mps),
            ShiftMode::Realistic => Pedals {
                throttle: inputs.throttle,
                brake: inputs.brake,
            },
        };

        self.follow_mood(speed_mps, dt_s);
        let is_manual = spec.gearbox == GearboxKind::Manual;
        let driver_shifts =
            self.mode == ShiftMode::Realistic && (is_manual || self.lever == Lever::Manual);
        if self.gear > 0 && !driver_shifts && self.since_shift_s >= DWELL_S {
            self.shift_by_itself(spec, speed_mps);
        }
        if self.is_shifting() && is_manual {
            self.pedals.throttle = 0.0;
        }
    }

    /// A stab at the throttle counts for more than its depth, and braking keeps the mood.
    fn follow_mood(&mut self, speed_mps: f64, dt_s: f64) {
        let Pedals { throttle, brake } = self.pedals;
        let stab = ((throttle - std::mem::replace(&mut self.last_throttle, throttle)) / dt_s
            * STAB_S)
            .max(1.0);
        let wanted = match speed_mps.abs() < 1.0 {
            true => 0.0,
            false if brake > 0.0 => self.eagerness,
            false => (throttle * stab).min(1.0),
        };
        let rate_per_s = if wanted > self.eagerness {
            1.0 / EAGERNESS_RISE_S
        } else {
            1.0 / EAGERNESS_FALL_S
        };
        self.eagerness = approach(self.eagerness, wanted, rate_per_s * dt_s);
    }

    fn run_timers(&mut self, inputs: &Inputs, dt_s: f64) {
        self.since_shift_s = if self.is_shifting() {
            0.0
        } else {
            self.since_shift_s + dt_s
        };
        self.shift_left_s = (self.shift_left_s - dt_s).max(0.0);
        self.since_direction_change_s += dt_s;
        self.since_throttle_s = if inputs.throttle > 0.0 {
            0.0
        } else {
            self.since_throttle_s + dt_s
        };
        self.since_brake_s = if inputs.brake > 0.0 {
            0.0
        } else {
            self.since_brake_s + dt_s
        };
    }

    fn take_requests(&mut self, spec: &VehicleSpec, speed_mps: f64) {
        match self.requested_gear.take() {
            Some(number) if spec.gearbox == GearboxKind::Manual => {
                let gear = number.clamp(-1, spec.top_gear().into()) as i32;
                if gear != self.gear && spec.rpm_in_gear(gear, speed_mps) <= spec.max_rpm {
                    self.start_shift(gear, QUICK_SHIFT_S.min(spec.shift_time_s));
                }
            }
            Some(number) => self.move_lever(Lever::selected_by(number, spec), spec, speed_mps),
            None => {}
        }
        self.mode = self.requested_mode;
        if self.mode == ShiftMode::Arcade {
            // Arcade mode knows only R, N and D.
            self.lever = match self.gear {
                ..0 => Lever::Reverse,
                0 => Lever::Neutral,
                1.. => Lever::Drive,
            };
        }
    }

    fn move_lever(&mut self, lever: Lever, spec: &VehicleSpec, speed_mps: f64) {
        let lowest_safe_gear = || {
            (1..spec.top_gear())
                .find(|gear| spec.rpm_in_gear(*gear, speed_mps) < 0.9 * spec.max_rpm)
        };
        self.lever = lever;
        self.gear = match lever {
            Lever::Park | Lever::Neutral => 0,
            Lever::Reverse => -1,
            _ if self.gear > 0 => self.gear,
            _ => lowest_safe_gear().unwrap_or(spec.top_gear()),
        };
    }

    fn arcade_pedals(&mut self, spec: &VehicleSpec, inputs: &Inputs, speed_mps: f64) -> Pedals {
        const LEAST_REVERSING_BRAKE: f64 = 0.1;
        let standing = speed_mps.abs() < STANDSTILL_MPS;
        let wants_forward = inputs.throttle > 0.0 && self.since_brake_s >= PEDAL_MEMORY_S;
        let wants_reverse =
            inputs.brake > LEAST_REVERSING_BRAKE && self.since_throttle_s >= PEDAL_MEMORY_S;
        let direction = if wants_forward && self.gear <= 0 && speed_mps > -STANDSTILL_MPS {
            Some(Lever::Drive)
        } else if wants_reverse && self.gear >= 0 && standing {
            Some(Lever::Reverse)
        } else {
            None
        };
        if let Some(lever) = direction.filter(|_| self.since_direction_change_s >= DWELL_S) {
            self.move_lever(lever, spec, speed_mps);
            self.since_direction_change_s = 0.0;
        } else if standing && inputs.throttle == 0.0 && inputs.brake == 0.0 {
            self.move_lever(Lever::Neutral, spec, speed_mps);
        }

        let (throttle, brake) = match self.gear {
            ..0 => (inputs.brake, inputs.throttle),
            0 if spec.gearbox != GearboxKind::Manual => (0.0, inputs.brake),
            _ => (inputs.throttle, inputs.brake),
        };
        let holds = standing && (throttle == 0.0 || self.gear == 0);
        Pedals {
            throttle,
            brake: if holds {
                brake.max(HOLDING_BRAKE)
            } else {
                brake
            },
        }
    }

    fn shift_by_itself(&mut self, spec: &VehicleSpec, speed_mps: f64) {
        /// A downshift must leave this much room below the upshift point, or the gearbox would
        /// hunt.
        const DOWNSHIFT_SHARE: f64 = 0.62;
        let (eagerness, highest_gear) = match self.lever {
            Lever::Sport => (self.eagerness.max(0.7), spec.top_gear()),
            Lever::Second => (1.0, spec.top_gear().min(2)),
            Lever::First => (1.0, 1),
            _ => (self.eagerness, spec.top_gear()),
        };
        let latest_rpm = (0.96 * spec.max_rpm).min(1.12 * spec.peak_power_point()[0]);
        let earliest_rpm = (EARLIEST_SHIFT_SHARE * latest_rpm).max(2.2 * spec.idle_rpm);
        let upshift_rpm =
            earliest_rpm + (latest_rpm - earliest_rpm) * (eagerness / EAGER_THROTTLE).min(1.0);
        let rpm_in = |gear| spec.rpm_in_gear(gear, speed_mps);
        if self.gear < highest_gear && rpm_in(self.gear) > upshift_rpm {
            self.start_shift(self.gear + 1, spec.shift_time_s);
        } else if let Some(gear) =
            (1..self.gear).find(|gear| rpm_in(*gear) < DOWNSHIFT_SHARE * upshift_rpm)
        {
            self.start_shift(gear, QUICK_SHIFT_S.min(spec.shift_time_s));
        }
    }

    fn start_shift(&mut self, gear: i32, duration_s: f64) {
        self.gear = gear;
        self.shift_left_s = duration_s;
        self.since_shift_s = 0.0;
    }
}
