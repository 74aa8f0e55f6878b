//! Tests of both prefab formats, with valid and with damaged text.

use glam::DVec3;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sim_core::Placement;

use super::*;

const JSON: &str = concat!(
    r#"{ "name": "ego", "class": "BeamNGVehicle", "position": [1, 2e0, np.float64(3.5)], "#,
    r#""color": [1, 0, 0, 0], "#,
    r#""jBeam": "etk800", "licenseText": "A "B", \C", "#,
    r#""partConfig": "vehicles\etk800\new.pc", "#,
    r#""rotationMatrix": [0, -1, 0, 1, 0, 0, 0, 0, 1], "spawnAutoplace": "true"}"#,
    "\r\n\n",
    r#"{ "name": "road", "class":"DecalRoad", "looped": false, "#,
    r#""nodes": [ [0, 0, 0, 10], [0, 9, 0, 10],]}"#,
    "\n",
    r#"{ "name": "c", "class": "BeamNGVehicle", "JBeam": "cones", "#,
    r#""a": (1, None), "b": {'k': True}, "c": <x at 0>,}"#,
    "\n",
    r#"{ "name": "s_group", "class": "SimGroup"}"#,
);

const TORQUE: &str = r#"//--- begin
$ThisPrefab = new SimGroup() {
    canSave = "1";
    new BeamNGVehicle(ego) {
        JBeam = "etk800";
        color = "(1, 0, 0, 0)";
        position = "1 2 3.5";
        rotationMatrix = "0 -1 0 1 0 0 0 0 1";
        licenseText = "A "B", \C";        partConfig = "vehicles\etk800\new.pc";
    };
    new DecalRoad(road) {
        Node = "0 0 0 10";
        Node = "0 9 0 10";
    };
    new BeamNGVehicle(c) { JBeam = "cones"; };
};"#;

#[test]
fn both_formats_give_the_same_vehicles_and_roads() {
    for text in [JSON, TORQUE] {
        let prefab = read(text).unwrap();
        let [ego, cone] = &prefab.vehicles[..] else {
            panic!("{prefab:?}")
        };
        assert_eq!(ego.request.name, "ego");
        assert_eq!(ego.request.model, "etk800");
        assert_eq!(ego.request.license.as_deref(), Some(r#"A "B", \C"#));
        assert_eq!(
            ego.request.config.as_deref(),
            Some(r"vehicles\etk800\new.pc")
        );
        assert_eq!(ego.request.paint, Some([1.0, 0.0, 0.0, 0.0]));
        assert_eq!(ego.pose.position, DVec3::new(1.0, 2.0, 3.5));
        assert!(ego.pose.forward().abs_diff_eq(DVec3::NEG_X, 1e-12));
        assert_eq!(cone.request.model, "cones");
        assert_eq!(cone.placement, Placement::Exact);

        let [road] = &prefab.scenery.roads[..] else {
            panic!("{prefab:?}")
        };
        let nodes: Vec<_> = road
            .nodes
            .iter()
            .map(|node| (node.middle.y, node.width_m))
            .collect();
        assert_eq!(nodes, [(0.0, 10.0), (9.0, 10.0)]);
        assert_eq!(prefab.notices, []);
    }
    assert_eq!(
        read(JSON).unwrap().vehicles[0].placement,
        Placement::OnNearGround
    );
}

#[test]
fn errors_give_the_line_and_the_cause() {
    let too_deep = format!("{{\"a\": {}", "[".repeat(10_000));
    for (text, expected) in [
        (
            JSON.replace("2e0", "nan"),
            "1: object 'ego': position must be finite",
        ),
        (
            JSON.replace("[0, -1, 0, 1,", "[0, -1, 0, 0,"),
            "1: object 'ego': rotationMatrix must be a rotation",
        ),
        (JSON.replace("10],]}", "10],"), "3: expected a value"),
        (
            JSON.replace("JBeam", "model"),
            "4: object 'c': jBeam, its model, is missing",
        ),
        (too_deep, "1: values nest more than 64 deep"),
        (
            TORQUE.replace("1 2 3.5", "1 2"),
            "4: object 'ego': position must be 3 numbers",
        ),
        (TORQUE.replace("Node = \"0 9", "Node 9"), "13: expected key"),
        (TORQUE.replace("\n};", ""), "15: a block is not closed"),
    ] {
        let actual = read(&text).unwrap_err().to_string();
        assert!(actual.starts_with(expected), "{actual}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_damaged_prefab_gives_an_error_or_valid_poses(
        is_json: bool,
        position: prop::sample::Index,
        removed_bytes in 0..20_usize,
        replacement in r#"[\[\]{}()"',:;= é\n0-9e]{0,6}"#,
    ) {
        let mut text = if is_json { JSON } else { TORQUE }.to_owned();
        let start = position.index(text.len());
        let end = (start + removed_bytes).min(text.len());
        text.replace_range(start..end, &replacement);
        for vehicle in read(&text).unwrap_or_default().vehicles {
            prop_assert!(vehicle.pose.position.is_finite());
            prop_assert!(vehicle.pose.rotation.is_normalized());
        }
    }
}
