//! The user's own vehicle, level and scenario files, as a client sees them.

use sim_content::Content;
use tcom_protocol::{Value, table};
use tempfile::TempDir;

use crate::harness::Harness;

/// Loads a folder that holds `files`, each given as its path and its bytes.
fn load(files: &[(&str, &[u8])]) -> Content {
    let dir = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    Content::load(Some(dir.path()), None).unwrap()
}

const KART: &str = "format = 1\n[base]\nfuel_capacity = 7\n[configs.only]\nmax_rpm = 9000\n";

#[test]
fn a_vehicle_file_is_read_in_any_encoding_and_letter_case() {
    let utf16: Vec<u8> = format!("\u{feff}{KART}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let windows = format!("\u{feff}{}", KART.replace('\n', "\r\n"));
    for file in [
        ("vehicles/kart.toml", KART.as_bytes()),
        ("Vehicles/Kart.TOML", windows.as_bytes()),
        ("vehicles/kart.toml", &utf16),
    ] {
        let mut harness = Harness::with_car(load(&[file]), "kart", "vehicles/kart/only.pc");
        let values = &harness.poll_sensor("Electrics")["values"];
        assert_eq!(values["fuelCapacity"], Value::from(7));
        assert_eq!(values["maxrpm"], Value::from(9000));
        assert_eq!(harness.notices(), []);
    }
}

#[test]
fn a_scenario_file_puts_its_cars_on_the_ground_of_a_level_file() {
    let scenario = b"format = 1\nlevel = 'Mesa'\n\
        [[vehicles]]\nname = 'a'\nmodel = 'etk800'\npos = [1, 2, 45]\n";
    let content = load(&[
        ("mine.toml", scenario),
        ("levels/mesa.toml", b"format = 1\nflat_ground_m = 40\n"),
    ]);
    let mut harness = Harness::new(content, "mine");
    let found =
        harness.send_to_engine(table! { "type" => "FindObjectsClass", "class" => "BeamNGVehicle" });
    let car = &found["objects"].as_list().unwrap()[0];
    let pos = car["position"].as_list().unwrap();
    for (actual, expected_m) in pos.iter().zip([1.0, 2.0, 40.205]) {
        assert!(
            (actual.as_number().unwrap() - expected_m).abs() < 1e-9,
            "{pos:?}"
        );
    }
    assert_eq!(harness.notices(), []);
}
