//! Valid requests in which one field is replaced by a bad value, under a fixed seed.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use server_core::{Notices, RefusalPolicy};
use tcom_protocol::messages::Port;
use tcom_protocol::{Request, Table, Value, table};

use crate::harness::{CAR, Harness, is_error, stock_content};

/// Returns requests that the backend serves. The first field of each is its `type`.
fn valid_requests() -> Vec<Table> {
    let pos = [5, 5, 101];
    let rot = [0.0, 0.0, 0.6, 0.8];
    vec![
        table! {
            "type" => "Control",
            "throttle" => 1,
            "steering" => 0.3,
            "brake" => 0,
            "clutch" => 0,
            "gear" => 2,
        },
        table! { "type" => "Control", "parkingbrake" => 1, "steering" => -1, "is_adas" => true },
        table! { "type" => "SetShiftMode", "mode" => 0 },
        table! { "type" => "SetLights", "headLights" => 2, "leftSignal" => true, "lightBar" => 1 },
        table! { "type" => "SetColor", "r" => 1, "g" => 0, "b" => 0, "a" => 1 },
        table! { "type" => "SetVelocity", "velocity" => 30, "dt" => 0.1 },
        table! { "type" => "SetGravity", "gravity" => -3 },
        table! { "type" => "FPSLimit", "fps" => 20 },
        table! { "type" => "SetPhysicsDeterministic", "speedFactor" => 2 },
        table! { "type" => "Step", "count" => 7, "ack" => true },
        table! {
            "type" => "Teleport",
            "vehicle" => "car",
            "pos" => pos,
            "rot" => rot,
            "reset" => false,
        },
        table! {
            "type" => "SpawnVehicle",
            "name" => "new",
            "model" => "pickup",
            "pos" => pos,
            "rot" => rot,
            "color" => rot,
        },
        table! {
            "type" => "SpawnVehicle",
            "name" => "swap",
            "model" => "etki",
            "replace" => true,
            "replace_vid" => "ego",
        },
        table! { "type" => "SetLicensePlate", "vid" => "car", "text" => "X" },
        table! { "type" => "SetAiSpeed", "speed" => 9, "mode" => "set" },
        table! { "type" => "SetAiAggression", "aggression" => 0.6 },
        table! { "type" => "SetAiMode", "mode" => "chase" },
        table! { "type" => "SetAiTarget", "target" => "ego" },
        table! { "type" => "LoadACC", "speed" => 20 },
        table! { "type" => "DeflateTire", "wheelId" => 1 },
        table! {
            "type" => "CreateCube",
            "size" => [2, 3, 4],
            "pos" => [50, -4, 101],
            "rot" => rot,
            "name" => "cube",
        },
        table! {
            "type" => "CreateRing",
            "radius" => 2,
            "thickness" => 1,
            "pos" => [50, 0, 101],
            "rot" => rot,
        },
        table! {
            "type" => "OpenCamera",
            "name" => "sensor",
            "vid" => "car",
            "pos" => pos,
            "up" => pos,
            "fovY" => 50,
            "size" => [4, 4],
        },
        table! {
            "type" => "SetCameraSensorDirection",
            "name" => "sensor",
            "dirX" => 1,
            "dirY" => 0,
            "dirZ" => 0,
        },
        table! {
            "type" => "SetCameraSensorPosition",
            "name" => "sensor",
            "posX" => 1,
            "posY" => 0,
            "posZ" => 9,
        },
        table! {
            "type" => "OpenLidar",
            "name" => "sensor",
            "dir" => pos,
            "vAngle" => 9,
            "hAngle" => 2,
            "maxDist" => 9,
            "hz" => 3,
        },
        table! {
            "type" => "OpenUltrasonic",
            "name" => "sensor",
            "vid" => "car",
            "size" => [4, 4],
            "fixed_window_size" => 3,
            "pos" => pos,
        },
        table! {
            "type" => "OpenGPS",
            "name" => "sensor",
            "vid" => "car",
            "refLat" => 50,
            "physicsUpdateTime" => 0.01,
            "pos" => pos,
        },
        table! {
            "type" => "OpenAdvancedIMU",
            "name" => "sensor",
            "vid" => "car",
            "smootherStrength" => 1,
            "dir" => pos,
        },
        table! {
            "type" => "OpenAdvancedIMU",
            "name" => "sensor",
            "vid" => "car",
            "accelWindowWidth" => 9,
            "GFXUpdateTime" => 0,
        },
        table! {
            "type" => "TimeOfDayChange",
            "time" => 0.3,
            "play" => true,
            "dayLength" => 9,
            "dayScale" => 2,
        },
        table! { "type" => "LoadScenario", "path" => "/levels/gridmap_v2/scenarios/none.json" },
        table! {
            "type" => "CreateScenario",
            "level" => "x",
            "name" => "y",
            "info" => table! { "a" => 1 },
            "prefab" => "",
        },
    ]
}

/// Returns values of the wrong type or range for most fields.
fn bad_values() -> Vec<Value> {
    let numbers = [
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::MAX,
        f64::MIN,
        5e-324,
        -1.0,
        0.0,
        0.5,
        999.0,
    ];
    let vectors = numbers
        .into_iter()
        .flat_map(|number| [Value::from([number; 3]), Value::from([number; 4])]);
    let others = [
        Value::Nil,
        true.into(),
        "".into(),
        "../x".into(),
        Value::Binary(vec![0xff]),
        table! { 1 => 1 }.into(),
    ];
    numbers
        .into_iter()
        .map(Value::from)
        .chain(vectors)
        .chain(others)
        .collect()
}

fn start_with_car(is_strict: bool) -> Harness {
    let policy = if is_strict {
        RefusalPolicy::Always
    } else {
        RefusalPolicy::Never
    };
    let mut harness = Harness::with_notices(stock_content(), "two_cars", Notices::new(policy, &[]));
    harness.spawn_car("etk800", "854_190d_A");
    harness
}

/// Returns a copy of `request` in which one field, but not `type`, has `value`.
fn with_field_replaced(request: Table, field: Index, value: &Value) -> Request {
    let fields = &request.entries()[1..];
    let replaced_key = fields[field.index(fields.len())].0.clone();
    let entries = request.into_iter().map(|(key, original)| {
        if key == replaced_key {
            (key, value.clone())
        } else {
            (key, original)
        }
    });
    Request::new(entries.collect())
}

/// Runs a few frames, and returns all that a client can then read of the world.
fn step_and_observe(harness: &mut Harness) -> Vec<Value> {
    harness.send_to_engine(table! { "type" => "Step", "count" => 5 });

    let mut observations: Vec<Value> = Vec::new();
    for query in [
        table! { "type" => "FindObjectsClass", "class" => "BeamNGVehicle" },
        table! { "type" => "GetGravity" },
        table! { "type" => "GameStateRequest" },
        table! { "type" => "GetScenarios" },
    ] {
        observations.push(harness.send_to_engine(query).into());
    }
    for sensor in ["State", "Electrics", "GForces"] {
        observations.push(harness.poll_sensor(sensor));
    }

    // Under `--strict`, the poll of a sensor that is not open gives an error.
    for poll in [
        "PollCamera",
        "PollLidar",
        "PollUltrasonic",
        "PollGPSGE",
        "PollAdvancedImuGE",
        "GetTimeOfDay",
    ] {
        let request = table! { "type" => poll, "name" => "sensor", "isUsingSharedMemory" => false };
        observations.push(harness.send(None, request).into());
    }

    // The list comes last, because it shows the car's port, which the first poll opens.
    let vehicles =
        harness.send_to_engine(table! { "type" => "GetCurrentVehicles", "include_config" => true });
    observations.push(vehicles.into());
    observations
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_refused_request_changes_nothing_and_a_served_one_leaves_all_numbers_finite(
        is_strict: bool,
        script in prop::collection::vec(
            (select(valid_requests()), any::<Index>(), select(bad_values())),
            1..12,
        ),
    ) {
        // The reference gets only the requests that the tested backend accepts, so that a hidden
        // change by a refused request shows as a difference, even if only a few frames later.
        let mut tested = start_with_car(is_strict);
        let mut reference = start_with_car(is_strict);

        for (valid_request, field, bad_value) in script {
            let request = with_field_replaced(valid_request, field, &bad_value);
            let vehicle = (request.intended_port() == Port::Vehicle).then_some(CAR);
            if !is_error(&tested.send(vehicle, request.table().clone())) {
                reference.send(vehicle, request.into_table());
            }

            let actual = step_and_observe(&mut tested);
            let expected = step_and_observe(&mut reference);
            prop_assert!(actual.iter().all(Value::is_finite), "{actual:?}");
            prop_assert_eq!(actual, expected);
        }
    }
}
