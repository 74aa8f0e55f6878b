//! The Electrics sensor, under the game's raw keys. Most on/off values are 0.0 or 1.0, and a few
//! are booleans.

use glam::DVec2;
use sim_core::vehicle::{EscMode, ShiftMode, TurnSignal};
use sim_core::{Drive, GearboxKind, Lever, Vehicle};
use tcom_protocol::{Table, Value, table};

use super::wheels::{WHEEL_NAMES, brake_thermals};

/// The pressure in the intake manifold with the throttle closed.
const IDLE_BOOST_PSI: f64 = -3.5;
/// The oil temperature at which the warning lamp lights.
const HOT_OIL_C: f64 = 130.0;
/// The fraction of a full tank below which the warning lamp lights.
const LOW_FUEL_FRACTION: f64 = 0.1;

/// The keys of things that the vehicle model lacks, such as latches that can open.
const ALWAYS_ZERO: [&str; 9] = [
    "doorFLCoupler_notAttached",
    "doorFRCoupler_notAttached",
    "doorRLCoupler_notAttached",
    "doorRRCoupler_notAttached",
    "hoodLatchCoupler_notAttached",
    "hoodCatchCoupler_notAttached",
    "tailgateCoupler_notAttached",
    "parking",
    "nop",
];

/// Returns the values of the Electrics sensor.
pub fn electrics(vehicle: &Vehicle) -> Table {
    // The capacity leaves room for all keys, so the table is allocated only once.
    let mut values = Table::with_capacity(136);
    for read_group in [inputs, gearbox, motion, engine, driving_aids, lights] {
        values.append(read_group(vehicle));
    }
    values.extend(ALWAYS_ZERO.map(|key| (key, 0)));
    values
}

fn inputs(vehicle: &Vehicle) -> Table {
    let inputs = vehicle.controls.filtered;
    let pedals = vehicle.pedals();
    table! {
        "throttle_input" => inputs.throttle,
        "brake_input" => inputs.brake,
        "clutch_input" => inputs.clutch,
        "parkingbrake_input" => inputs.parking_brake,
        "steering_input" => inputs.steering,
        "steeringUnassisted" => inputs.steering,
        "throttle" => pedals.throttle,
        "brake" => pedals.brake,
        "parkingbrake" => inputs.parking_brake,
        "steering" => vehicle.steering_wheel_deg(),
        "freezeState" => vehicle.is_frozen,
    }
}

/// Returns the position of a manual gearbox's stick in its H pattern. Odd gears are forward, each
/// pair of gears is one lane further right, and reverse is on the far left.
fn stick_position(gear: i32) -> DVec2 {
    match gear {
        ..0 => DVec2::new(-1.0, 1.0),
        0 => DVec2::ZERO,
        1.. => {
            let lane = (gear - 1) / 2;
            let y = if gear % 2 == 1 { 1.0 } else { -1.0 };
            DVec2::new(f64::from(lane - 1) / 2.0, y)
        }
    }
}

fn gearbox(vehicle: &Vehicle) -> Table {
    let spec = &*vehicle.spec;
    let gearbox = &vehicle.gearbox;
    let gear = gearbox.engaged_gear(spec);
    let is_manual = spec.gearbox.is_manual();
    // A manual gearbox shows a number, and an automatic one text such as `D` or `S2`.
    let gear_label: Value = match gearbox.lever {
        _ if is_manual => gear.into(),
        Lever::Sport | Lever::Manual => format!("{}{gear}", gearbox.lever.letter()).into(),
        lever => lever.letter().to_string().into(),
    };
    let lever_travel = if is_manual {
        0.0
    } else {
        gearbox.lever_travel(spec)
    };
    let clutch_ratio = if is_manual {
        vehicle.engine.coupling
    } else {
        1.0
    };
    let stick = if spec.gearbox == GearboxKind::Manual {
        stick_position(gear)
    } else {
        DVec2::ZERO
    };
    table! {
        "gear" => gear_label,
        "gearIndex" => gear,
        "gear_M" => gear,
        "gear_A" => lever_travel,
        "gearModeIndex" => lever_travel,
        "minGearIndex" => -1,
        "maxGearIndex" => spec.top_gear(),
        "gearboxMode" => if gearbox.mode == ShiftMode::Arcade { "arcade" } else { "realistic" },
        "isShifting" => gearbox.is_shifting(),
        "clutch" => 1.0 - clutch_ratio,
        "clutchRatio" => clutch_ratio,
        "lockupClutchRatio" => (!is_manual).then_some(vehicle.engine.coupling),
        "hPatternAxisX" => stick.x,
        "hPatternAxisY" => stick.y,
        "smoothShiftLogicAV" => vehicle.gearbox_output_rad_per_s(),
        "driveshaft" => vehicle.gauges.drive_shaft_deg,
    }
}

fn motion(vehicle: &Vehicle) -> Table {
    let gauges = &vehicle.gauges;
    let wheel_thermals: Table = WHEEL_NAMES
        .into_iter()
        .enumerate()
        .map(|(number, name)| (name, brake_thermals(vehicle, number)))
        .collect();
    table! {
        "wheelspeed" => gauges.wheel_speed_mps,
        "airspeed" => gauges.air_speed_mps,
        "airflowspeed" => gauges.air_speed_mps,
        "virtualAirspeed" => vehicle.body.forward_speed_mps().abs(),
        "avgWheelAV" => vehicle.speedometer_mps() / vehicle.spec.tyre_radius_m,
        "altitude" => gauges.altitude_m,
        "odometer" => gauges.odometer_m,
        "trip" => gauges.trip_m,
        "accXSmooth" => gauges.smooth_g_force_mps2.x,
        "accYSmooth" => gauges.smooth_g_force_mps2.y,
        "accZSmooth" => gauges.smooth_g_force_mps2.z,
        "wheelThermals" => wheel_thermals,
    }
}

fn engine(vehicle: &Vehicle) -> Table {
    let spec = &*vehicle.spec;
    let engine = &vehicle.engine;
    let gauges = &vehicle.gauges;
    // An engine without a turbocharger lacks the turbo's keys.
    let has_turbo = spec.max_boost_psi > 0.0;
    let if_turbo = |value: f64| has_turbo.then_some(value);
    let boost_psi =
        if_turbo(IDLE_BOOST_PSI + (spec.max_boost_psi - IDLE_BOOST_PSI) * gauges.turbo_spool);
    let fuel_fraction = engine.fuel / spec.fuel_capacity;
    // The game disables an engine that is wrecked or has no fuel
    // (vehicle/powertrain/combustionEngine.lua).
    let is_disabled =
        spec.drive != Drive::None && (vehicle.damage.is_engine_broken || engine.fuel <= 0.0);
    table! {
        "rpm" => engine.rpm,
        "rpmTacho" => gauges.tacho_rpm,
        "idlerpm" => spec.idle_rpm,
        "maxrpm" => spec.max_rpm,
        "rpmspin" => gauges.crank_deg,
        "engineThrottle" => vehicle.pedals().throttle,
        "engineLoad" => engine.load,
        "exhaustFlow" => engine.load,
        "running" => vehicle.ignition_level() > 1,
        "ignition" => vehicle.ignition_level() > 1,
        "ignitionLevel" => vehicle.ignition_level(),
        "engineRunning" => Value::flag(engine.is_running(spec)),
        "checkengine" => is_disabled,
        "lowpressure" => Value::flag(vehicle.damage.flat_tyre_count() > 0),
        "twoStep" => false,
        "fuel" => fuel_fraction,
        "fuelVolume" => engine.fuel,
        "fuelCapacity" => spec.fuel_capacity,
        "lowfuel" => fuel_fraction < LOW_FUEL_FRACTION,
        "oiltemp" => gauges.oil_c,
        "oil" => Value::flag(gauges.oil_c >= HOT_OIL_C),
        "watertemp" => gauges.water_c,
        "radiatorFanSpin" => gauges.fan_deg,
        "boost" => boost_psi.unwrap_or(0.0),
        "boostMax" => spec.max_boost_psi,
        "turboBoost" => boost_psi,
        "turboBoostMax" => if_turbo(spec.max_boost_psi),
        "turboRPM" => if_turbo(gauges.turbo_rpm()),
        "turboRpmRatio" => if_turbo(gauges.turbo_spool),
        "turboSpin" => if_turbo(gauges.turbo_deg),
    }
}

fn driving_aids(vehicle: &Vehicle) -> Table {
    let spec = &*vehicle.spec;
    let aids = vehicle.driving_aids();
    let is_abs_active = aids.is_abs_active;
    let is_esc_active = aids.is_esc_active;
    // The traction control (TCS) is part of the stability control (ESC).
    let is_tcs_active = aids.drive_cut_fraction > 0.0;
    let blinking_lamp = |is_active: bool| Value::flag(is_active && vehicle.lights.is_blink_lit());
    // The lamp of a control that is switched off stays lit
    // (vehicle/controller/drivingDynamics/supervisors).
    let is_switched_off = spec.esc && vehicle.equipment.esc_mode == EscMode::Off;
    let control_lamp = |is_active: bool| {
        if is_switched_off {
            Value::flag(true)
        } else {
            blinking_lamp(is_active)
        }
    };
    table! {
        "hasABS" => Value::flag(spec.abs && vehicle.equipment.is_abs_on),
        "hasESC" => Value::flag(spec.esc),
        "hasTCS" => Value::flag(spec.esc),
        "abs" => blinking_lamp(is_abs_active),
        "esc" => control_lamp(is_esc_active),
        "tcs" => control_lamp(is_tcs_active),
        "dseWarningPulse" => blinking_lamp(is_esc_active || is_tcs_active),
        "dseColor" => "238BE6",
        "absActive" => Value::flag(is_abs_active),
        "escActive" => is_esc_active,
        "tcsActive" => is_tcs_active,
        "isABSBrakeActive" => Value::flag(is_abs_active),
        "isTCBrakeActive" => Value::flag(is_tcs_active),
        "isYCBrakeActive" => Value::flag(is_esc_active),
        "throttleFactor" => is_tcs_active.then_some(1.0 - aids.drive_cut_fraction),
    }
}

fn lights(vehicle: &Vehicle) -> Table {
    let switches = vehicle.lights.switches;
    let left = switches.signal.left();
    let right = switches.signal.right();
    let hazard = switches.signal == TurnSignal::Hazard;
    let is_blink_lit = vehicle.lights.is_blink_lit();
    let any_beam = switches.headlights > 0;
    let high_beam = switches.headlights == 2;
    let braking = vehicle.pedals().brake > 0.0;
    let reversing = vehicle.gearbox.engaged_gear(&vehicle.spec) < 0;
    let parking_brake = vehicle.controls.filtered.parking_brake > 0.0;

    // A lamp that doubles as an indicator blinks while its side signals (vehicle/electrics.lua).
    let or_indicator = |is_on: bool, is_signalling: bool| {
        if is_signalling { is_blink_lit } else { is_on }
    };
    // While the light bar is on, the wigwag lamps flash left and right in turn
    // (vehicle/electrics.lua).
    let or_wigwag = |is_on: bool, is_left: bool| {
        if switches.lightbar > 0 {
            is_blink_lit == is_left
        } else {
            is_on
        }
    };

    let mut values = table! {
        "lights_state" => switches.headlights,
        "lights" => vehicle.gauges.headlights,
        "fog" => switches.fog,
        "lightbar" => switches.lightbar,
        "turnsignal" => vehicle.gauges.turn_signal,
    };
    let flags = [
        ("lowbeam", switches.headlights == 1),
        ("highbeam", high_beam),
        ("lowhighbeam", any_beam),
        ("signal_left_input", left),
        ("signal_right_input", right),
        ("hazard_enabled", hazard),
        ("signal_L", left && is_blink_lit),
        ("signal_R", right && is_blink_lit),
        ("hazard", hazard && is_blink_lit),
        ("brakelights", braking),
        ("brakelight_signal_L", or_indicator(braking, left)),
        ("brakelight_signal_R", or_indicator(braking, right)),
        ("lowhighbeam_signal_L", or_indicator(any_beam, left)),
        ("lowhighbeam_signal_R", or_indicator(any_beam, right)),
        ("highbeam_wigwag_L", or_wigwag(high_beam, true)),
        ("highbeam_wigwag_R", or_wigwag(high_beam, false)),
        ("reverse_wigwag_L", or_wigwag(reversing, true)),
        ("reverse_wigwag_R", or_wigwag(reversing, false)),
        ("reverse", reversing),
        ("horn", vehicle.equipment.is_horn_on),
        ("parkingbrakelight", parking_brake),
    ];
    values.extend(flags.map(|(key, is_on)| (key, Value::flag(is_on))));
    values
}
