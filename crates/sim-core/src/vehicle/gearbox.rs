//! The choice of gear, in the game's two shift modes: arcade and realistic.

use super::Inputs;
use crate::math::approach;
use crate::{GearboxKind, Lever, VehicleSpec};

/// Below this speed, arcade mode takes the car to be standing.
pub(crate) const STANDSTILL_MPS: f64 = 0.5;
/// The brake with which arcade mode holds a standing car
/// (`vehicle/controller/vehicleController/vehicleController.lua`).
const HOLDING_BRAKE: f64 = 0.3;
/// A released pedal still counts for this long when arcade mode picks a direction.
const PEDAL_MEMORY_S: f64 = 0.25;
/// The minimum time between two changes of direction, and between two automatic shifts.
const MIN_SHIFT_INTERVAL_S: f64 = 0.5;
/// The maximum duration of a downshift, or of a shift by hand.
const QUICK_SHIFT_S: f64 = 0.1;
/// How long a sequential gearbox waits before it selects neutral
/// (`vehicle/controller/vehicleController/shiftLogic/sequentialGearbox.lua`).
const SEQUENTIAL_NEUTRAL_DELAY_S: f64 = 0.75;
/// A throttle that opens so fast that it would be fully open within this time counts as a kickdown.
const KICKDOWN_S: f64 = 6.0;
/// The time that the shift aggression takes to rise from 0 to 1.
const AGGRESSION_RISE_S: f64 = 0.3;
/// The time that the shift aggression takes to fall from 1 to 0.
const AGGRESSION_FALL_S: f64 = 14.0;
/// The shift aggression from which the gearbox shifts as late as it can.
const LATEST_SHIFT_AGGRESSION: f64 = 0.8;
/// The engine speed of the earliest upshift, as a fraction of that of the latest.
const EARLIEST_SHIFT_FRACTION: f64 = 0.36;

/// The way in which the direction and the gear are chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ShiftMode {
    /// The pedals choose the direction: the brake reverses a standing car.
    #[default]
    Arcade,
    /// The driver chooses with the lever.
    Realistic,
}

/// The pedals as the engine and the brakes get them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pedals {
    /// The throttle, from 0 to 1.
    pub throttle: f64,
    /// The brake, from 0 to 1.
    pub brake: f64,
}

/// The gearbox of one vehicle.
#[derive(Debug, Clone, PartialEq)]
pub struct Gearbox {
    /// The shift mode that is in force.
    pub mode: ShiftMode,
    /// The position of the lever, which has no meaning for a manual gearbox.
    pub lever: Lever,
    /// The gear that is engaged, or is being engaged: -1 for reverse, 0 for neutral, and 1 and up.
    pub gear: i32,
    /// The pedals that the last step passed on to the engine and the brakes.
    pub pedals: Pedals,
    requested_mode: ShiftMode,
    requested_gear: Option<i64>,
    /// The time until the current shift is complete.
    shift_remaining_s: f64,
    /// The time until a sequential gearbox selects the neutral that has been asked for.
    neutral_due_in_s: Option<f64>,
    since_shift_s: f64,
    since_direction_change_s: f64,
    since_throttle_s: f64,
    since_brake_s: f64,
    /// How much throttle has been used of late, from 0 to 1. The higher, the later the upshifts.
    shift_aggression: f64,
    previous_throttle: f64,
}

impl Gearbox {
    /// Creates a gearbox in neutral.
    pub(super) fn new(mode: ShiftMode) -> Self {
        let brake = if mode == ShiftMode::Arcade {
            HOLDING_BRAKE
        } else {
            0.0
        };
        Self {
            mode,
            lever: Lever::Neutral,
            gear: 0,
            pedals: Pedals {
                throttle: 0.0,
                brake,
            },
            requested_mode: mode,
            requested_gear: None,
            shift_remaining_s: 0.0,
            neutral_due_in_s: None,
            // The timers start as expired, so that the first input acts at once.
            since_shift_s: MIN_SHIFT_INTERVAL_S,
            since_direction_change_s: MIN_SHIFT_INTERVAL_S,
            since_throttle_s: PEDAL_MEMORY_S,
            since_brake_s: PEDAL_MEMORY_S,
            shift_aggression: 0.0,
            previous_throttle: 0.0,
        }
    }

    /// Selects neutral and keeps the mode.
    pub(crate) fn reset(&mut self) {
        *self = Self::new(self.requested_mode);
    }

    /// Sets the shift mode from the next step on.
    pub fn request_mode(&mut self, mode: ShiftMode) {
        self.requested_mode = mode;
    }

    /// The shift mode that will be in force in the next step.
    pub(crate) fn requested_mode(&self) -> ShiftMode {
        self.requested_mode
    }

    /// Selects realistic mode and a gear, from the next step on.
    ///
    /// `number` is a gear for a manual gearbox, and a position of the lever for any other.
    pub fn request_gear(&mut self, number: i64) {
        self.requested_mode = ShiftMode::Realistic;
        self.requested_gear = Some(number);
    }

    /// Whether a shift is under way.
    pub fn is_shifting(&self) -> bool {
        self.shift_remaining_s > 0.0
    }

    /// The gear that carries torque. A manual gearbox passes through neutral during a shift.
    pub fn engaged_gear(&self, spec: &VehicleSpec) -> i32 {
        if self.is_shifting() && spec.gearbox == GearboxKind::Manual {
            0
        } else {
            self.gear
        }
    }

    /// The lever's position along its gate, from 0 to 1. `M` takes up one notch for each gear.
    pub fn lever_travel(&self, spec: &VehicleSpec) -> f64 {
        let notches_of = |letter: char| if letter == 'M' { spec.top_gear() } else { 1 };
        let notch_count: i32 = spec.lever.chars().map(notches_of).sum();
        let mut notch: i32 = spec
            .lever
            .chars()
            .take_while(|letter| *letter != self.lever.letter())
            .map(notches_of)
            .sum();
        if self.lever == Lever::Manual {
            notch += self.gear - 1;
        }
        f64::from(notch) / f64::from(notch_count - 1)
    }

    /// Picks the gear, and works out [`Self::pedals`].
    pub(super) fn update(
        &mut self,
        spec: &VehicleSpec,
        inputs: &Inputs,
        speed_mps: f64,
        dt_s: f64,
    ) {
        self.advance_timers(inputs, dt_s);
        self.apply_requests(spec, speed_mps);
        self.select_delayed_neutral(dt_s);
        self.pedals = match self.mode {
            ShiftMode::Arcade => {
                self.choose_arcade_direction(spec, inputs, speed_mps);
                self.arcade_pedals(spec, inputs, speed_mps)
            }
            ShiftMode::Realistic => Pedals {
                throttle: inputs.throttle,
                brake: inputs.brake,
            },
        };

        self.update_shift_aggression(speed_mps, dt_s);
        let driver_shifts = self.mode == ShiftMode::Realistic && spec.gearbox.is_manual();
        if self.gear > 0 && !driver_shifts && self.since_shift_s >= MIN_SHIFT_INTERVAL_S {
            if self.lever == Lever::Manual {
                self.shift_down_near_idle(spec, speed_mps);
            } else {
                self.shift_automatically(spec, speed_mps);
            }
        }
        if self.is_shifting() && spec.gearbox == GearboxKind::Manual {
            self.pedals.throttle = 0.0;
        }
    }

    /// Lets the shift aggression follow the throttle: quickly upwards, and slowly downwards.
    fn update_shift_aggression(&mut self, speed_mps: f64, dt_s: f64) {
        let Pedals { throttle, brake } = self.pedals;
        // A quick press of the throttle counts for more than its depth.
        let kickdown_factor = ((throttle - self.previous_throttle) / dt_s * KICKDOWN_S).max(1.0);
        self.previous_throttle = throttle;

        let target = if speed_mps.abs() < 1.0 {
            0.0
        } else if brake > 0.0 {
            // Braking holds the aggression where it is.
            self.shift_aggression
        } else {
            (throttle * kickdown_factor).min(1.0)
        };
        let rate_per_s = if target > self.shift_aggression {
            1.0 / AGGRESSION_RISE_S
        } else {
            1.0 / AGGRESSION_FALL_S
        };
        self.shift_aggression = approach(self.shift_aggression, target, rate_per_s * dt_s);
    }

    fn advance_timers(&mut self, inputs: &Inputs, dt_s: f64) {
        let advance = |since_s: f64, restarts: bool| if restarts { 0.0 } else { since_s + dt_s };
        self.since_shift_s = advance(self.since_shift_s, self.is_shifting());
        self.since_throttle_s = advance(self.since_throttle_s, inputs.throttle > 0.0);
        self.since_brake_s = advance(self.since_brake_s, inputs.brake > 0.0);
        self.since_direction_change_s += dt_s;
        self.shift_remaining_s = (self.shift_remaining_s - dt_s).max(0.0);
    }

    /// Applies the gear and the mode that were requested since the last step.
    fn apply_requests(&mut self, spec: &VehicleSpec, speed_mps: f64) {
        match self.requested_gear.take() {
            Some(number) if spec.gearbox.is_manual() => self.shift_by_hand(number, spec, speed_mps),
            Some(number) => self.move_lever(
                Lever::from_gear_number(number, &spec.lever),
                spec,
                speed_mps,
            ),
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

    /// Shifts a manual gearbox to the gear `number`, or a sequential one a single gear towards it.
    fn shift_by_hand(&mut self, number: i64, spec: &VehicleSpec, speed_mps: f64) {
        let is_sequential = spec.gearbox == GearboxKind::Sequential;
        let mut gear = number.clamp(-1, spec.top_gear().into()) as i32;
        if is_sequential {
            // The game ignores a request for neutral from any gear above first.
            if gear == 0 && self.gear > 1 {
                return;
            }
            gear = gear.clamp(self.gear - 1, self.gear + 1);
        }
        // A shift that would over-rev the engine is ignored.
        if gear == self.gear || spec.rpm_in_gear(gear, speed_mps) > spec.max_rpm {
            return;
        }

        if is_sequential && gear == 0 {
            self.neutral_due_in_s = Some(SEQUENTIAL_NEUTRAL_DELAY_S);
        } else {
            self.neutral_due_in_s = None;
            self.start_shift(gear, QUICK_SHIFT_S.min(spec.shift_time_s));
        }
    }

    /// Puts a sequential gearbox into neutral once its delay is over. Arcade mode drops the
    /// request.
    fn select_delayed_neutral(&mut self, dt_s: f64) {
        let Some(due_in_s) = self.neutral_due_in_s.take() else {
            return;
        };
        if self.mode == ShiftMode::Arcade {
            return;
        }
        if due_in_s > dt_s {
            self.neutral_due_in_s = Some(due_in_s - dt_s);
        } else {
            self.gear = 0;
        }
    }

    /// Moves the lever, and engages a gear that suits the new position.
    fn move_lever(&mut self, lever: Lever, spec: &VehicleSpec, speed_mps: f64) {
        self.lever = lever;
        // A gearbox with a torque converter chooses its gear afresh at each request for D, S or M,
        // even if the lever is already there (`shiftToGearIndex` in `automaticGearbox.lua`).
        let chooses_afresh = spec.gearbox == GearboxKind::Automatic
            && matches!(lever, Lever::Drive | Lever::Sport | Lever::Manual);
        let gear = match lever {
            Lever::Park | Lever::Neutral => 0,
            Lever::Reverse => -1,
            _ if self.gear > 0 && !chooses_afresh => self.gear,
            // Start in the lowest gear that does not over-rev the engine.
            _ => (1..spec.top_gear())
                .find(|gear| spec.rpm_in_gear(*gear, speed_mps) < 0.9 * spec.max_rpm)
                .unwrap_or(spec.top_gear()),
        };
        // The positions 2 and 1 force their downshift at any speed, even if it over-revs the
        // engine.
        self.gear = gear.min(self.highest_gear(spec));
    }

    /// The highest gear that the lever's position allows.
    fn highest_gear(&self, spec: &VehicleSpec) -> i32 {
        match self.lever {
            Lever::Second => spec.top_gear().min(2),
            Lever::First => 1,
            _ => spec.top_gear(),
        }
    }

    /// Selects drive, reverse or neutral from the driver's pedals, as arcade mode does.
    fn choose_arcade_direction(&mut self, spec: &VehicleSpec, inputs: &Inputs, speed_mps: f64) {
        /// A lighter touch of the brake than this does not select reverse.
        const MIN_REVERSING_BRAKE: f64 = 0.1;
        let is_standing = speed_mps.abs() < STANDSTILL_MPS;
        let wants_forward = inputs.throttle > 0.0 && self.since_brake_s >= PEDAL_MEMORY_S;
        let wants_reverse =
            inputs.brake > MIN_REVERSING_BRAKE && self.since_throttle_s >= PEDAL_MEMORY_S;
        let new_direction = if wants_forward && self.gear <= 0 && speed_mps > -STANDSTILL_MPS {
            Some(Lever::Drive)
        } else if wants_reverse && self.gear >= 0 && is_standing {
            Some(Lever::Reverse)
        } else {
            None
        };

        // A sequential gearbox stays in gear while the car stands.
        let rests_in_neutral = spec.gearbox != GearboxKind::Sequential;
        if let Some(lever) = new_direction
            && self.since_direction_change_s >= MIN_SHIFT_INTERVAL_S
        {
            self.move_lever(lever, spec, speed_mps);
            self.since_direction_change_s = 0.0;
        } else if rests_in_neutral && is_standing && inputs.throttle == 0.0 && inputs.brake == 0.0 {
            self.move_lever(Lever::Neutral, spec, speed_mps);
        }
    }

    /// The pedals that take effect in arcade mode.
    fn arcade_pedals(&self, spec: &VehicleSpec, inputs: &Inputs, speed_mps: f64) -> Pedals {
        let mut pedals = Pedals {
            throttle: inputs.throttle,
            brake: inputs.brake,
        };
        if self.gear < 0 {
            // In reverse, the brake pedal drives and the throttle pedal brakes.
            std::mem::swap(&mut pedals.throttle, &mut pedals.brake);
        } else if self.gear == 0 && !spec.gearbox.is_manual() {
            pedals.throttle = 0.0;
        }

        let is_standing = speed_mps.abs() < STANDSTILL_MPS;
        if is_standing && (pedals.throttle == 0.0 || self.gear == 0) {
            pedals.brake = pedals.brake.max(HOLDING_BRAKE);
        }
        pedals
    }

    /// Starts an upshift or a downshift, if the engine speed calls for one.
    fn shift_automatically(&mut self, spec: &VehicleSpec, speed_mps: f64) {
        /// A downshift must leave the engine below this fraction of the upshift speed, or the
        /// gearbox would hunt between two gears.
        const DOWNSHIFT_FRACTION: f64 = 0.62;
        let aggression = match self.lever {
            Lever::Sport => self.shift_aggression.max(0.7),
            Lever::Second | Lever::First => 1.0,
            _ => self.shift_aggression,
        };

        // The latest upshift comes just before the limiter, or a little past peak power.
        let [peak_power_rpm, _] = spec.peak_power_point();
        let latest_rpm = (0.96 * spec.max_rpm).min(1.12 * peak_power_rpm);
        let earliest_rpm = (EARLIEST_SHIFT_FRACTION * latest_rpm).max(2.2 * spec.idle_rpm);
        let lateness = (aggression / LATEST_SHIFT_AGGRESSION).min(1.0);
        let upshift_rpm = earliest_rpm + (latest_rpm - earliest_rpm) * lateness;

        let rpm_in = |gear| spec.rpm_in_gear(gear, speed_mps);
        let lowest_gear = if spec.gearbox == GearboxKind::Sequential {
            (self.gear - 1).max(1)
        } else {
            1
        };
        if self.gear < self.highest_gear(spec) && rpm_in(self.gear) > upshift_rpm {
            self.start_shift(self.gear + 1, spec.shift_time_s);
        } else if let Some(gear) =
            (lowest_gear..self.gear).find(|gear| rpm_in(*gear) < DOWNSHIFT_FRACTION * upshift_rpm)
        {
            self.start_shift(gear, QUICK_SHIFT_S.min(spec.shift_time_s));
        }
    }

    /// Shifts down in the lever's position M, if the engine has come close to its idle speed.
    fn shift_down_near_idle(&mut self, spec: &VehicleSpec, speed_mps: f64) {
        // A torque converter lets the car stand in second gear.
        let lowest_gear = if spec.gearbox == GearboxKind::Automatic {
            2
        } else {
            1
        };
        if self.gear > lowest_gear && spec.rpm_in_gear(self.gear, speed_mps) < 1.2 * spec.idle_rpm {
            self.start_shift(self.gear - 1, QUICK_SHIFT_S.min(spec.shift_time_s));
        }
    }

    fn start_shift(&mut self, gear: i32, duration_s: f64) {
        self.gear = gear;
        self.shift_remaining_s = duration_s;
        self.since_shift_s = 0.0;
    }
}
