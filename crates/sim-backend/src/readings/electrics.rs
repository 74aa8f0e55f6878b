//! The Electrics sensor, under the game's raw keys. Most on/off values are 0.0 or 1.0, and a few
//! are booleans.

use sim_core::vehicle::{Lever, ShiftMode, Signal};
use sim_core::{GearboxKind, Vehicle};
use tcom_protocol::{Table, Value, table};

/// The manifold's pressure with the throttle closed.
const IDLE_BOOST_PSI: f64 = -3.5;
const HOT_OIL_C: f64 = 130.0;
const LOW_FUEL_SHARE: f64 = 0.1;

/// Keys of things that the model lacks: no latch opens.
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

pub fn electrics(vehicle: &Vehicle) -> Table {
    let mut values = Table::with_capacity(136);
    for part in [inputs, gearbox, motion, engine, driving_aids, lights] {
        values.append(part(vehicle));
    }
    values.extend(ALWAYS_ZERO.map(|key| (key, 0)));
    values
}

fn inputs(vehicle: &Vehicle) -> Table {
    let (inputs, pedals) = (vehicle.controls.filtered, vehicle.pedals());
    table! {
        "throttle_input" => inputs.throttle,
        "brake_input" => inputs.brake,
        "clutch_input" => inputs.clutch,
        "parkingbrake_input" => inputs.parking_brake,
        "steering_input" => inputs.steering,
        "steeringUnassisted" => vehicle.controls.unassisted_steering,
        "throttle" => pedals.throttle,
        "brake" => pedals.brake,
        "parkingbrake" => inputs.parking_brake,
        "steering" => vehicle.steering_wheel_deg(),
        "freezeState" => vehicle.is_frozen,
    }
}

fn gearbox(vehicle: &Vehicle) -> Table {
    let (spec, gearbox) = (&*vehicle.spec, &vehicle.gearbox);
    let gear = gearbox.engaged_gear(spec);
    let is_manual = spec.gearbox == GearboxKind::Manual;
    let shown: Value = match gearbox.lever {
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
    // The stick's place in an H gate: odd gears forward, each pair one lane further right, reverse
    // on the far left.
    let [stick_x, stick_y] = match gear {
        _ if !is_manual => [0.0, 0.0],
        ..0 => [-1.0, 1.0],
        0 => [0.0, 0.0],
        1.. => [
            f64::from((gear - 1) / 2 - 1) / 2.0,
            if gear % 2 == 1 { 1.0 } else { -1.0 },
        ],
    };
    table! {
        "gear" => shown,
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
        "hPatternAxisX" => stick_x,
        "hPatternAxisY" => stick_y,
        "smoothShiftLogicAV" => vehicle.gearbox_output_rad_per_s(),
        "driveshaft" => vehicle.gauges.drive_shaft_deg,
    }
}

fn motion(vehicle: &Vehicle) -> Table {
    let gauges = &vehicle.gauges;
    let brake = |axle: usize| {
        let surface_c = gauges.brake_surface_c[axle];
        // Pads bite best when warm, and fade when hot.
        let efficiency = (0.918 + surface_c / 1920.0)
            .min(1.0)
            .min(1.0 - (surface_c - 500.0) / 1000.0)
            .max(0.2);
        table! {
            "brakeSurfaceTemperature" => surface_c,
            "brakeCoreTemperature" => gauges.brake_core_c[axle],
            "brakeThermalEfficiency" => efficiency,
        }
    };
    table! {
        "wheelspeed" => gauges.wheel_speed_mps,
        "airspeed" => gauges.air_speed_mps,
        "airflowspeed" => gauges.air_speed_mps,
        "virtualAirspeed" => vehicle.body.forward_speed_mps().abs(),
        "avgWheelAV" => vehicle.tyres.tread_speed_mps / vehicle.spec.tyre_radius_m,
        "altitude" => gauges.altitude_m,
        "odometer" => gauges.odometer_m,
        "trip" => gauges.trip_m,
        "accXSmooth" => gauges.smooth_g_force_mps2.x,
        "accYSmooth" => gauges.smooth_g_force_mps2.y,
        "accZSmooth" => gauges.smooth_g_force_mps2.z,
        "wheelThermals" => table! { "FL" => brake(0), "FR" => brake(0), "RL" => brake(1), "RR" => brake(1) },
    }
}

fn engine(vehicle: &Vehicle) -> Table {
    let (spec, engine, gauges) = (&*vehicle.spec, &vehicle.engine, &vehicle.gauges);
    let has_turbo = spec.max_boost_psi > 0.0;
    let turbo = |value: f64| has_turbo.then_some(value);
    let boost_psi =
        turbo(IDLE_BOOST_PSI + (spec.max_boost_psi - IDLE_BOOST_PSI) * gauges.turbo_spool);
    let fuel_share = engine.fuel / spec.fuel_capacity;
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
        "checkengine" => super::damage::is_engine_damaged(vehicle),
        "lowpressure" => Value::flag(vehicle.damage.flat_tyres() > 0),
        "twoStep" => false,
        "fuel" => fuel_share,
        "fuelVolume" => engine.fuel,
        "fuelCapacity" => spec.fuel_capacity,
        "lowfuel" => fuel_share < LOW_FUEL_SHARE,
        "oiltemp" => gauges.oil_c,
        "oil" => Value::flag(gauges.oil_c >= HOT_OIL_C),
        "watertemp" => gauges.water_c,
        "radiatorFanSpin" => gauges.fan_deg,
        "boost" => boost_psi.unwrap_or(0.0),
        "boostMax" => spec.max_boost_psi,
        "turboBoost" => boost_psi,
        "turboBoostMax" => turbo(spec.max_boost_psi),
        "turboRPM" => turbo(gauges.turbo_rpm()),
        "turboRpmRatio" => turbo(gauges.turbo_spool),
        "turboSpin" => turbo(gauges.turbo_deg),
    }
}

fn driving_aids(vehicle: &Vehicle) -> Table {
    let (spec, tyres) = (&*vehicle.spec, &vehicle.tyres);
    let abs = spec.abs && vehicle.equipment.is_abs_on && tyres.is_brake_limited;
    let tcs = spec.esc && vehicle.equipment.is_esc_on && tyres.excess_drive > 0.0;
    let esc = spec.esc && vehicle.equipment.is_esc_on && tyres.is_cornering_limited;
    let lamp = |active: bool| Value::flag(active && vehicle.lights.is_blink_lit());
    table! {
        "hasABS" => Value::flag(spec.abs),
        "hasESC" => Value::flag(spec.esc),
        "hasTCS" => Value::flag(spec.esc),
        "abs" => lamp(abs),
        "esc" => lamp(esc),
        "tcs" => lamp(tcs),
        "dseWarningPulse" => lamp(esc || tcs),
        "dseColor" => "238BE6",
        "absActive" => Value::flag(abs),
        "escActive" => esc,
        "tcsActive" => tcs,
        "isABSBrakeActive" => Value::flag(abs),
        "isTCBrakeActive" => Value::flag(tcs),
        "isYCBrakeActive" => Value::flag(esc),
        "throttleFactor" => tcs.then_some(1.0 - tyres.excess_drive),
    }
}

fn lights(vehicle: &Vehicle) -> Table {
    let switches = vehicle.lights.switches;
    let (signal, is_lit) = (switches.signal, vehicle.lights.is_blink_lit());
    let (braking, beam, high_beam) = (
        vehicle.pedals().brake > 0.0,
        switches.headlights > 0,
        switches.headlights == 2,
    );
    let reversing = vehicle.gearbox.engaged_gear(&vehicle.spec) < 0;
    // A lamp that doubles as an indicator blinks while its side signals; a light bar flashes left
    // and right in turn.
    let or_blinker = |lamp: bool, signals: bool| if signals { is_lit } else { lamp };
    let or_wigwag = |lamp: bool, phase: bool| {
        if switches.lightbar > 0 {
            is_lit == phase
        } else {
            lamp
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
        ("lowhighbeam", beam),
        ("signal_left_input", signal.left()),
        ("signal_right_input", signal.right()),
        ("hazard_enabled", signal == Signal::Hazard),
        ("signal_L", signal.left() && is_lit),
        ("signal_R", signal.right() && is_lit),
        ("hazard", signal == Signal::Hazard && is_lit),
        ("brakelights", braking),
        ("brakelight_signal_L", or_blinker(braking, signal.left())),
        ("brakelight_signal_R", or_blinker(braking, signal.right())),
        ("lowhighbeam_signal_L", or_blinker(beam, signal.left())),
        ("lowhighbeam_signal_R", or_blinker(beam, signal.right())),
        ("highbeam_wigwag_L", or_wigwag(high_beam, true)),
        ("highbeam_wigwag_R", or_wigwag(high_beam, false)),
        ("reverse_wigwag_L", or_wigwag(reversing, true)),
        ("reverse_wigwag_R", or_wigwag(reversing, false)),
        ("reverse", reversing),
        ("horn", vehicle.equipment.is_horn_on),
        (
            "parkingbrakelight",
            vehicle.controls.filtered.parking_brake > 0.0,
        ),
    ];
    values.extend(flags.map(|(key, on)| (key, Value::flag(on))));
    values
}
