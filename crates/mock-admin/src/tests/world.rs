//! The routes that change the world, and those of its snapshots.

use serde_json::json;
use tcom_protocol::table;

use super::rig::{Answer, Rig};

async fn spawn(rig: &Rig, vid: &str, model: &str) -> Answer {
    let body = json!({ "vid": vid, "model": model, "pos": [9, 0, 100] });
    rig.send("POST /vehicles", body).await
}

#[tokio::test]
async fn a_change_of_time_is_answered_with_the_new_state() {
    let rig = Rig::start();
    for (route, body, time_s, is_paused) in [
        ("POST /step", "", 0.25, false),
        ("POST /pause", "", 0.25, true),
        ("POST /step", r#"{"count": 3.0}"#, 1.0, true),
        ("POST /resume", "", 1.0, false),
        ("POST /reset", "", 0.0, false),
    ] {
        let state = rig.send(route, body).await.ok();
        assert_eq!(state["time"], time_s, "{route}");
        assert_eq!(state["paused"], is_paused, "{route}");
    }
}

#[tokio::test]
async fn the_player_stays_put_when_a_vehicle_is_added() {
    let rig = Rig::start();
    assert_eq!(spawn(&rig, "ego", "etk800").await.ok()["player"], "ego");
    rig.take_requests();

    assert_eq!(spawn(&rig, "van", "pickup").await.ok()["player"], "ego");
    let spawn_request = table! {
        "type" => "SpawnVehicle",
        "name" => "van",
        "model" => "pickup",
        "pos" => [9, 0, 100],
        "rot" => [0, 0, 0, 1],
        "cling" => true,
    };
    assert_eq!(rig.take_requests()[1], spawn_request);

    let state = rig.send("POST /player", json!({ "vid": "van" })).await.ok();
    assert_eq!(state["player"], "van");
}

#[tokio::test]
async fn a_refusal_by_the_world_has_status_409() {
    let rig = Rig::start();
    spawn(&rig, "ego", "etk800").await.ok();
    spawn(&rig, "ego", "pickup")
        .await
        .assert_refused(409, "the name 'ego' is taken");
    spawn(&rig, "van", "unknown")
        .await
        .assert_refused(409, "Model not found.");
}

#[tokio::test]
async fn a_teleport_resets_the_vehicle_by_default() {
    let rig = Rig::start();
    spawn(&rig, "ego", "etk800").await.ok();
    for (body, rot, reset) in [
        (json!({ "pos": [1, 2, 3] }), None, true),
        (
            json!({ "pos": [1, 2, 3], "rot": [0, 0, 1, 0], "reset": false }),
            Some([0, 0, 1, 0]),
            false,
        ),
    ] {
        rig.send("POST /vehicles/ego/teleport", body).await.ok();
        let expected = table! {
            "type" => "Teleport",
            "vehicle" => "ego",
            "pos" => [1, 2, 3],
            "rot" => rot,
            "reset" => reset,
        };
        assert_eq!(rig.take_requests().last(), Some(&expected));
    }
}

#[tokio::test]
async fn a_vehicle_can_be_changed_only_until_it_is_removed() {
    let rig = Rig::start();
    spawn(&rig, "van", "pickup").await.ok();
    let state = rig
        .send("POST /vehicles/van/damage", json!({ "energy_j": 5000 }))
        .await
        .ok();
    assert_eq!(state["vehicles"]["van"]["damage"], 5000.0);

    assert_eq!(
        rig.call("DELETE /vehicles/van").await.ok()["vehicles"],
        json!({})
    );
    for (route, body) in [
        ("DELETE /vehicles/van", json!({})),
        ("POST /vehicles/van/teleport", json!({ "pos": [0, 0, 0] })),
        ("POST /vehicles/van/damage", json!({ "energy_j": 1 })),
        ("POST /player", json!({ "vid": "van" })),
    ] {
        rig.send(route, body)
            .await
            .assert_refused(404, "there is no vehicle 'van'");
    }
}

#[tokio::test]
async fn a_snapshot_outlives_a_reset() {
    let rig = Rig::start();
    spawn(&rig, "ego", "etk800").await.ok();
    let kept = rig.call("POST /step").await.ok();
    rig.call("PUT /snapshots/ready").await.ok();

    assert_ne!(rig.call("POST /reset").await.ok(), kept);
    assert_eq!(
        rig.call("GET /snapshots").await.ok(),
        json!({ "snapshots": ["ready"] })
    );
    assert_eq!(rig.call("POST /snapshots/ready/restore").await.ok(), kept);

    assert_eq!(
        rig.call("DELETE /snapshots/ready").await.ok(),
        json!({ "snapshots": [] })
    );
    for route in ["DELETE /snapshots/ready", "POST /snapshots/ready/restore"] {
        rig.call(route)
            .await
            .assert_refused(404, "there is no snapshot 'ready'");
    }
}

#[tokio::test]
async fn snapshots_are_limited_in_number_and_in_the_length_of_their_names() {
    let rig = Rig::start();
    let take = async |name: String| rig.call(&format!("PUT /snapshots/{name}")).await;
    take("n".repeat(257))
        .await
        .assert_refused(400, "a name may have 256 bytes");
    take("n".repeat(256)).await.ok();
    for number in 2..=32 {
        take(number.to_string()).await.ok();
    }

    let answer = take("33".to_owned()).await;
    answer.assert_refused(409, "there are 32 snapshots already; delete one");
    let replaced = take("32".to_owned()).await.ok();
    assert_eq!(replaced["snapshots"].as_array().unwrap().len(), 32);
}
