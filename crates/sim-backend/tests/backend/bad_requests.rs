//! Good requests with one field spoilt, under a fixed seed.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use server_core::{Notices, RefusalPolicy};
use tcom_protocol::messages::Port;
use tcom_protocol::{Request, Table, Value, table};

use crate::rig::{CAR, Rig, is_error, stock};

fn good_requests() -> Vec<Table> {
    let (pos, rot) = ([5, 5, 101], [0.0, 0.0, 0.6, 0.8]);
    vec![
        table! { "type" => "Control", "throttle" => 1, "steering" => 0.3, "brake" => 0, "clutch" => 0, "gear" => 2 },
        table! { "type" => "Control", "parkingbrake" => 1, "steering" => -1, "is_adas" => true },
        table! { "type" => "SetShiftMode", "mode" => 0 },
        table! { "type" => "SetLights", "headLights" => 2, "leftSignal" => true, "lightBar" => 1 },
        table! { "type" => "SetColor", "r" => 1, "g" => 0, "b" => 0, "a" => 1 },
        table! { "type" => "SetVelocity", "velocity" => 30, "dt" => 0.1 },
        table! { "type" => "SetGravity", "gravity" => -3 },
        table! { "type" => "FPSLimit", "fps" => 20 },
        table! { "type" => "SetPhysicsDeterministic", "speedFactor" => 2 },
        table! { "type" => "Step", "count" => 7, "ack" => true },
        table! { "type" => "Teleport", "vehicle" => "car", "pos" => pos, "rot" => rot, "reset" => false },
        table! { "type" => "SpawnVehicle", "name" => "new", "model" => "pickup", "pos" => pos, "rot" => rot, "color" => rot },
        table! { "type" => "SpawnVehicle", "name" => "swap", "model" => "etki", "replace" => true, "replace_vid" => "ego" },
        table! { "type" => "SetLicensePlate", "vid" => "car", "text" => "X" },
        table! { "type" => "SetAiSpeed", "speed" => 9, "mode" => "set" },
        table! { "type" => "SetAiAggression", "aggression" => 0.6 },
        table! { "type" => "SetAiMode", "mode" => "chase" },
        table! { "type" => "SetAiTarget", "target" => "ego" },
        table! { "type" => "LoadACC", "speed" => 20 },
        table! { "type" => "DeflateTire", "wheelId" => 1 },
        table! { "type" => "CreateCube", "size" => [2, 3, 4], "pos" => [50, -4, 101], "rot" => rot, "name" => "cube" },
        table! { "type" => "CreateRing", "radius" => 2, "thickness" => 1, "pos" => [50, 0, 101], "rot" => rot },
        table! { "type" => "OpenCamera", "name" => "it", "vid" => "car", "pos" => pos, "up" => pos, "fovY" => 50, "size" => [4, 4] },
        table! { "type" => "SetCameraSensorDirection", "name" => "it", "dirX" => 1, "dirY" => 0, "dirZ" => 0 },
        table! { "type" => "SetCameraSensorPosition", "name" => "it", "posX" => 1, "posY" => 0, "posZ" => 9 },
        table! { "type" => "OpenLidar", "name" => "it", "dir" => pos, "vAngle" => 9, "hAngle" => 2, "maxDist" => 9, "hz" => 3 },
        table! { "type" => "OpenUltrasonic", "name" => "it", "vid" => "car", "size" => [4, 4], "fixed_window_size" => 3, "pos" => pos },
        table! { "type" => "OpenGPS", "name" => "it", "vid" => "car", "refLat" => 50, "physicsUpdateTime" => 0.01, "pos" => pos },
        table! { "type" => "OpenAdvancedIMU", "name" => "it", "vid" => "car", "smootherStrength" => 1, "dir" => pos },
        table! { "type" => "OpenAdvancedIMU", "name" => "it", "vid" => "car", "accelWindowWidth" => 9, "GFXUpdateTime" => 0 },
        table! { "type" => "TimeOfDayChange", "time" => 0.3, "play" => true, "dayLength" => 9, "dayScale" => 2 },
        table! { "type" => "LoadScenario", "path" => "/levels/gridmap_v2/scenarios/none.json" },
        table! { "type" => "CreateScenario", "level" => "x", "name" => "y", "info" => table! { "a" => 1 }, "prefab" => "" },
    ]
}

fn spoilt_values() -> Vec<Value> {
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

/// All that a client can read of the world.
fn snapshot(rig: &mut Rig) -> Vec<Value> {
    let listed = rig.ge(table! { "type" => "GetCurrentVehicles", "include_config" => true });
    let names: Value = listed["result"]
        .as_table()
        .unwrap()
        .entries()
        .iter()
        .map(|(name, _)| name.clone())
        .collect();
    let queries = [
        table! { "type" => "UpdateScenario", "vehicles" => names },
        table! { "type" => "GetGravity" },
        table! { "type" => "GameStateRequest" },
        table! { "type" => "GetScenarios" },
    ];
    let mut seen: Vec<Value> = queries.map(|query| rig.ge(query).into()).into();
    seen.extend(["State", "Electrics", "GForces"].map(|sensor| rig.sense(sensor)));
    // Under `--strict`, the poll of a sensor that is not open gives an error.
    let polls = [
        "PollCamera",
        "PollLidar",
        "PollUltrasonic",
        "PollGPSGE",
        "PollAdvancedImuGE",
        "GetTimeOfDay",
    ];
    seen.extend(polls.map(|poll| {
        rig.send(
            None,
            table! { "type" => poll, "name" => "it", "isUsingSharedMemory" => false },
        )
        .into()
    }));
    seen.push(listed.into());
    seen
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_refused_request_leaves_no_trace_and_a_served_one_no_infinity(
        is_strict: bool,
        script in prop::collection::vec((select(good_requests()), any::<Index>(), select(spoilt_values())), 1..12),
    ) {
        // The twin gets only what the first accepts, so that a hidden change shows a few frames
        // later too.
        let policy = if is_strict { RefusalPolicy::Always } else { RefusalPolicy::Never };
        let [mut rig, mut twin] = [(); 2].map(|()| {
            let mut rig = Rig::with_notices(stock(), "two_cars", Notices::new(policy, &[]));
            rig.spawn_car("etk800", "854_190d_A");
            rig
        });
        for (good, field, value) in script {
            let spoilt_key = good.entries()[1..][field.index(good.entries().len() - 1)].0.clone();
            let spoil = |(key, old): (Value, Value)| if key == spoilt_key { (key, value.clone()) } else { (key, old) };
            let request = Request::new(good.into_iter().map(spoil).collect());
            let vehicle = (request.intended_port() == Port::Vehicle).then_some(CAR);
            if !is_error(&rig.send(vehicle, request.table().clone())) {
                twin.send(vehicle, request.into_table());
            }
            let [seen, expected] = [&mut rig, &mut twin].map(|rig| {
                rig.ge(table! { "type" => "Step", "count" => 5 });
                snapshot(rig)
            });
            prop_assert!(seen.iter().all(Value::is_finite), "{seen:?}");
            prop_assert_eq!(seen, expected);
        }
    }
}
