//! The routes for files, uploaded captures and the recording.

use std::fs;

use backend_api::Matching;
use serde_json::json;

use super::rig::{Rig, column};

#[tokio::test]
async fn a_user_file_is_uploaded_downloaded_and_deleted() {
    let rig = Rig::start();
    let listing = json!({ "files": [{ "path": "logs/a b.txt", "bytes": 5 }] });
    assert_eq!(
        rig.send("PUT /files/logs/a%20b.txt", "hello").await.ok(),
        listing
    );
    assert_eq!(rig.call("GET /files").await.ok(), listing);
    assert_eq!(
        fs::read_to_string(rig.path("user/logs/a b.txt")).unwrap(),
        "hello"
    );

    let download = rig.call("GET /files/logs/a%20b.txt").await;
    assert_eq!(download.text, "hello");
    assert_eq!(download.headers["content-type"], "application/octet-stream");
    assert_eq!(download.headers["content-length"], "5");

    assert_eq!(
        rig.call("DELETE /files/logs/a%20b.txt").await.ok(),
        json!({ "files": [] })
    );
    for route in ["GET /files/logs/a%20b.txt", "DELETE /files/logs/a%20b.txt"] {
        rig.call(route)
            .await
            .assert_refused(404, "there is no such file");
    }
}

#[tokio::test]
async fn no_route_takes_a_path_that_leads_out() {
    let rig = Rig::start();
    fs::write(rig.path("outside"), "kept").unwrap();
    let cause =
        "a path must be at most 16 names between slashes, without '..', a backslash or a colon";

    for path in [
        "../outside",
        "%2E%2E%2Foutside",
        "..%5Coutside",
        "%2Foutside",
    ] {
        for route in [
            "GET /files",
            "PUT /files",
            "DELETE /files",
            "PUT /scenarios",
            "DELETE /scenarios",
            "PUT /captures",
            "DELETE /captures",
        ] {
            rig.call(&format!("{route}/{path}"))
                .await
                .assert_refused(400, cause);
        }
    }
    let answer = rig
        .send("POST /replay", json!({ "captures": ["../outside"] }))
        .await;
    answer.assert_refused(400, cause);
    assert_eq!(fs::read_to_string(rig.path("outside")).unwrap(), "kept");
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_and_a_folder_cannot_share_a_name() {
    let rig = Rig::start();
    rig.send("PUT /files/a/b", "1").await.ok();

    let answer = rig.send("PUT /files/a", "2").await;
    answer.assert_refused(409, "that is a folder; name a file in it");
    let answer = rig.send("PUT /files/a/b/c", "3").await;
    answer.assert_refused(409, "a folder of that path is a file; delete that first");
    assert_eq!(
        column(&rig.call("GET /files").await.ok()["files"], "path"),
        json!(["a/b"])
    );
}

#[tokio::test]
async fn a_reset_deletes_the_results_and_restores_the_uploads() {
    let rig = Rig::start();
    for name in ["changed", "deleted", "unchanged"] {
        rig.send(&format!("PUT /files/{name}"), "uploaded")
            .await
            .ok();
    }
    rig.call("DELETE /files/deleted").await.ok();
    rig.write_user_file("changed", "edited");
    rig.write_user_file("log.csv", "written");
    let results = rig.call("GET /results").await.ok();
    assert_eq!(
        column(&results["files"], "path"),
        json!(["changed", "log.csv"])
    );

    rig.call("POST /reset").await.ok();
    let files = rig.call("GET /files").await.ok();
    assert_eq!(
        column(&files["files"], "path"),
        json!(["changed", "unchanged"])
    );
    assert_eq!(rig.call("GET /files/changed").await.text, "uploaded");
    assert_eq!(rig.call("GET /results").await.ok(), json!({ "files": [] }));
}

#[tokio::test]
async fn a_data_file_must_be_where_it_would_be_read() {
    let rig = Rig::start();
    for path in [
        "a.toml",
        "levels/a.toml",
        "vehicles/a.TOML",
        "lua/ge/a.lua",
        "maps/a.xodr",
    ] {
        rig.call(&format!("PUT /scenarios/{path}")).await.ok();
    }
    let cause = "nothing would read it there; use *.toml, levels/*.toml, vehicles/*.toml or lua/";
    for path in ["maps/a.toml", "levels/deep/a.toml", "a.lua", "levels/a.lua"] {
        rig.call(&format!("PUT /scenarios/{path}"))
            .await
            .assert_refused(400, cause);
    }
}

#[tokio::test]
async fn a_data_file_that_does_not_load_is_taken_back() {
    const ROUTE: &str = "PUT /scenarios/levels/mesa.toml";
    const CAUSE: &str = "levels/mesa.toml:1: no level";
    let rig = Rig::start();
    let on_disk = || fs::read_to_string(rig.factory.scenarios_folder.join("levels/mesa.toml")).ok();

    rig.send(ROUTE, "broken").await.assert_refused(400, CAUSE);
    assert_eq!(on_disk(), None);

    rig.send(ROUTE, "good").await.ok();
    rig.send(ROUTE, "broken").await.assert_refused(400, CAUSE);
    assert_eq!(on_disk().as_deref(), Some("good"));
}

#[tokio::test]
async fn uploaded_captures_are_replayed_until_the_replay_is_deleted() {
    let rig = Rig::start();
    rig.send("PUT /captures/a.tcap", "first").await.ok();
    rig.send("PUT /captures/b.tcap", "second").await.ok();

    let body = json!({ "captures": ["b.tcap", "a.tcap"], "match": "time" });
    rig.send("POST /replay", body).await.ok();
    let texts = vec!["second".to_owned(), "first".to_owned()];
    assert_eq!(
        *rig.factory.replays.lock().unwrap(),
        [(texts, Some(Matching::Time))]
    );
    let answer = rig.call("PUT /snapshots/a").await;
    answer.assert_refused(409, "only a simulation can do that");

    rig.call("DELETE /replay").await.ok();
    assert_eq!(
        rig.call("PUT /snapshots/a").await.ok(),
        json!({ "snapshots": ["a"] })
    );
}

#[tokio::test]
async fn a_refused_replay_leaves_the_world_alone() {
    let rig = Rig::start();
    let body = json!({ "captures": ["a.tcap"] });
    rig.call("POST /pause").await.ok();

    let answer = rig.send("POST /replay", &body).await;
    answer.assert_refused(
        404,
        "there is no uploaded capture 'a.tcap'; PUT /captures/a.tcap first",
    );
    rig.send("PUT /captures/a.tcap", "broken").await.ok();
    rig.send("POST /replay", &body)
        .await
        .assert_refused(400, "a.tcap is no capture");
    assert_eq!(rig.call("GET /state").await.ok()["paused"], true);
}

#[tokio::test]
async fn the_recording_is_downloaded_once_it_exists() {
    let rig = Rig::start();
    let answer = rig.call("GET /recording").await;
    answer.assert_refused(404, "there is no recording; start with --record");

    fs::write(rig.path("recording.tcap"), "so far").unwrap();
    assert_eq!(rig.call("GET /recording").await.text, "so far");
}
