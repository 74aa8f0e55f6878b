//! The routes that search the journal and verify expectations.

use serde_json::json;
use tcom_protocol::table;

use super::rig::{Rig, column};

/// Starts a server whose journal holds four requests of a client.
async fn rig_with_traffic() -> Rig {
    let rig = Rig::start();
    for request in [
        table! { "type" => "Pause" },
        table! { "type" => "SetGravity", "gravity" => -1.5 },
        table! { "type" => "SetGravity", "gravity" => -9.5 },
        table! { "type" => "Resume" },
    ] {
        rig.send_as_client(request).await;
    }
    rig
}

#[tokio::test]
async fn a_query_selects_entries_oldest_first() {
    let rig = rig_with_traffic().await;
    for (query, numbers) in [
        ("", json!([1, 2, 3, 4])),
        ("type=&vehicle=", json!([1, 2, 3, 4])),
        ("type=SetGravity", json!([2, 3])),
        ("type=*e", json!([1, 4])),
        ("port=ge", json!([1, 2, 3, 4])),
        ("port=vehicle", json!([])),
        ("vehicle=ego", json!([])),
        ("after=2", json!([3, 4])),
        ("after=4", json!([])),
        ("last=3", json!([2, 3, 4])),
        ("last=0", json!([])),
        ("type=SetGravity&last=1", json!([3])),
        ("after=3&last=2", json!([4])),
    ] {
        let page = rig.call(&format!("GET /journal?{query}")).await.ok();
        assert_eq!(column(&page["entries"], "number"), numbers, "{query}");
        assert_eq!(page["dropped"], 0);
    }
}

#[tokio::test]
async fn a_search_selects_by_fields_and_shows_the_reply() {
    let rig = rig_with_traffic().await;
    let body = json!({ "when": { "fields": { "gravity": -1.5 } } });
    let entries = &rig.send("POST /journal/search", body).await.ok()["entries"];
    assert_eq!(
        column(entries, "request"),
        json!([{ "type": "SetGravity", "gravity": -1.5 }])
    );
    assert_eq!(column(entries, "reply"), json!([{ "type": "GravitySet" }]));
}

#[tokio::test]
async fn the_journal_omits_the_changes_of_the_api_and_is_emptied_by_a_reset() {
    let rig = rig_with_traffic().await;
    rig.call("POST /step").await.ok();
    let page = rig.call("GET /journal?after=3").await.ok();
    assert_eq!(column(&page["entries"], "type"), json!(["Resume"]));

    rig.call("POST /reset").await.ok();
    assert_eq!(
        rig.call("GET /journal").await.ok(),
        json!({ "entries": [], "dropped": 0 })
    );
}

#[tokio::test]
async fn an_unmet_expectation_has_status_417() {
    let rig = rig_with_traffic().await;
    for (mut body, status) in [
        (json!({}), 200),
        (json!({ "times": 2 }), 200),
        (json!({ "at_least": 2, "at_most": 2 }), 200),
        (json!({ "times": 1 }), 417),
        (json!({ "at_least": 3 }), 417),
        (json!({ "at_most": 1 }), 417),
    ] {
        body["when"] = json!({ "type": "SetGravity" });
        let answer = rig.send("POST /verify", &body).await;
        assert_eq!(answer.status, status, "{body}");
        assert_eq!(answer.json()["passed"], status == 200, "{body}");
        assert_eq!(answer.json()["count"], 2, "{body}");
    }

    let body = json!({ "when": {}, "times": 1, "at_most": 1 });
    let answer = rig.send("POST /verify", body).await;
    answer.assert_refused(400, "times: cannot go with at_least or at_most");
}

#[tokio::test]
async fn a_failed_verification_names_the_nearest_misses() {
    let rig = rig_with_traffic().await;
    let body = json!({ "when": { "type": "SetGravity", "fields": { "gravity": 0 } } });
    let verdict = rig.send("POST /verify", body).await.json();
    let near_misses: Vec<_> = verdict["message"]
        .as_str()
        .unwrap()
        .lines()
        .skip(1)
        .collect();
    assert_eq!(
        near_misses,
        [
            "  1 x SetGravity, last as number 3: gravity is -9.5, not 0",
            "  1 x SetGravity, last as number 2: gravity is -1.5, not 0",
        ]
    );
}
