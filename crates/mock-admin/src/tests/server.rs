//! The routes for health, notices, rules and the OpenAPI document.

use std::collections::BTreeSet;

use backend_api::{Notice, NoticeKind};
use serde_json::{Value as Json, json};
use tcom_protocol::table;

use super::rig::{Rig, column};
use crate::context::RunFailure;

fn stub_rule(request_type: &str) -> Json {
    json!({ "when": { "type": request_type }, "then": { "error": "stubbed" } })
}

#[tokio::test]
async fn health_names_the_service_and_its_version() {
    let expected = json!({
        "status": "ready",
        "service": "beamng-mock",
        "version": env!("CARGO_PKG_VERSION"),
    });
    assert_eq!(Rig::start().call("GET /health").await.ok(), expected);
}

#[tokio::test]
async fn notices_outlast_a_reset_only_since_the_start() {
    let rig = Rig::start();
    for _ in 0..2 {
        rig.notices.count(Notice::new(NoticeKind::Level, "no mesa"));
    }
    let expected = json!([{ "kind": "level", "message": "no mesa", "count": 2 }]);
    assert_eq!(rig.call("GET /notices").await.ok()["notices"], expected);

    rig.call("POST /reset").await.ok();
    let since_reset = rig.call("GET /notices").await.ok();
    assert_eq!(since_reset["notices"], json!([]));
    assert_eq!(since_reset["misses"], json!([]));
    let since_start = rig.call("GET /notices?since_start=true").await.ok();
    assert_eq!(since_start["notices"], expected);
    assert_eq!(
        since_start["misses"],
        json!([{ "kind": "miss", "message": "an early miss", "count": 2 }])
    );

    assert_eq!(rig.call("DELETE /notices").await.ok()["notices"], json!([]));
}

#[tokio::test]
async fn an_unseen_refusal_is_flagged_until_the_verdict_starts_anew() {
    let rig = Rig::start();
    for (kind, is_flagged) in [("level", false), ("unseen", true)] {
        rig.factory.failures.lock().unwrap().push(RunFailure {
            kind: kind.to_owned(),
            message: "a cause".to_owned(),
            count: 1,
            remedy: "a remedy".to_owned(),
            is_omission: false,
        });
        assert_eq!(
            rig.call("GET /notices").await.ok()["unseen_refusal"],
            is_flagged
        );
    }

    let report = rig.call("DELETE /notices").await.ok();
    assert_eq!(report["failures"], json!([]));
    assert_eq!(report["unseen_refusal"], false);
}

#[tokio::test]
async fn a_rule_acts_on_clients_until_it_is_deleted() {
    let rig = Rig::start();
    let pause = async || rig.send_as_client(table! { "type" => "Pause" }).await;
    assert_eq!(
        rig.send("POST /rules", stub_rule("Pause")).await.ok()["id"],
        1
    );

    assert_eq!(pause().await, table! { "bngError" => "stubbed" });
    assert_eq!(rig.call("POST /pause").await.ok()["paused"], true);
    assert_eq!(
        column(&rig.call("GET /rules").await.ok()["rules"], "fired"),
        json!([1])
    );

    assert_eq!(rig.call("DELETE /rules/1").await.ok()["rules"], json!([]));
    assert_eq!(pause().await, table! { "type" => "Paused" });
    rig.call("DELETE /rules/1")
        .await
        .assert_refused(404, "there is no rule 1");
}

#[tokio::test]
async fn a_rules_file_is_added_whole_or_not_at_all() {
    let rig = Rig::start();
    let bad_file =
        json!({ "rules": [stub_rule("Pause"), { "when": {}, "then": { "dorp": true } }] });
    assert_eq!(rig.send("POST /rules", bad_file).await.status, 400);
    assert_eq!(rig.call("GET /rules").await.ok()["rules"], json!([]));

    let file = json!({ "rules": [stub_rule("Pause"), stub_rule("Resume")] });
    let added = rig.send("POST /rules", file).await.ok();
    assert_eq!(column(&added["rules"], "id"), json!([1, 2]));
    assert_eq!(added["id"], 2);
    assert_eq!(rig.call("DELETE /rules").await.ok()["rules"], json!([]));
}

#[tokio::test]
async fn the_openapi_document_has_unique_ids_and_no_dangling_reference() {
    let answer = Rig::start().call("GET /openapi.json").await;
    let document = answer.ok();

    let mut ids = BTreeSet::new();
    for methods in document["paths"].as_object().unwrap().values() {
        for operation in methods.as_object().unwrap().values() {
            let id = operation["operationId"].as_str().unwrap();
            assert!(ids.insert(id), "{id} names two operations");
        }
    }
    for text in answer.text.split("\"$ref\":\"#").skip(1) {
        let (pointer, _) = text.split_once('"').unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }

    let download = &document["paths"]["/files/{path}"]["get"];
    assert_eq!(download["operationId"], "get_file");
    assert_eq!(column(&download["parameters"], "name"), json!(["path"]));
    let step = &document["paths"]["/step"]["post"]["requestBody"]["content"]["application/json"];
    assert_eq!(step["schema"]["$ref"], "#/components/schemas/Step");
}
