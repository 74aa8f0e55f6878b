//! Loading the user's own vehicle, level and scenario files.

use sim_backend::Content;
use tcom_protocol::{Value, table};
use tempfile::TempDir;

use crate::harness::Harness;

/// Loads a folder that holds `files`, each given as its path and its bytes. An error starts with
/// the path within that folder.
fn load(files: &[(&str, &[u8])]) -> Result<Content, String> {
    let dir = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let prefix_length = dir.path().as_os_str().len() + 1;
    Content::load(Some(dir.path()), None)
        .map_err(|error| error.to_string()[prefix_length..].replace('\\', "/"))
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
        let mut harness =
            Harness::with_car(load(&[file]).unwrap(), "kart", "vehicles/kart/only.pc");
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
    let mut harness = Harness::new(content.unwrap(), "mine");
    let states = harness.send_to_engine(table! { "type" => "UpdateScenario", "vehicles" => ["a"] });
    let pos = states["vehicles"]["a"]["pos"].as_list().unwrap();
    for (actual, expected_m) in pos.iter().zip([1.0, 2.0, 40.205]) {
        assert!(
            (actual.as_number().unwrap() - expected_m).abs() < 1e-9,
            "{pos:?}"
        );
    }
    assert_eq!(harness.notices(), []);
}

#[test]
fn an_error_gives_file_line_and_cause() {
    let duplicate_name = "format = 1\nlevel = 'x'\n\
        [[vehicles]]\nname = 'a'\nmodel = 'm'\npos = [0, 0, 0]\n\
        [[vehicles]]\nname = 'a'\nmodel = 'm'\npos = [0, 0, 0]\n";
    let cases = [
        (
            "vehicles/a.toml",
            "[base]\n",
            "1: the file must start with format = 1",
        ),
        (
            "vehicles/a.toml",
            "\nformat = 2\n",
            "2: this version reads only format = 1",
        ),
        (
            "vehicles/a.toml",
            "format = 1\n[base]\nmas_kg = 3\n",
            "3: unknown field `mas_kg`",
        ),
        (
            "vehicles/a.toml",
            "format = 1\n[base]\ngrip = 1\n[configs.b]\nmass_kg = -3\n",
            "5: mass_kg must be from",
        ),
        (
            "vehicles/a.toml",
            "format = 1\n[base]\ngrip = nan\n",
            "3: grip must be from",
        ),
        (
            "vehicles/a.toml",
            "format = 1\n[base]\ngear_ratios = []\n",
            "3: gear_ratios must be",
        ),
        (
            "vehicles/a.toml",
            "format = 1\ndefault_config = 'c'\n[configs.b]\n",
            "2: default_config must be one of b",
        ),
        (
            "levels/a.toml",
            "format = 1\nground_anchors = [\n[0, 0, 0],\n[0, inf, 0]]\n",
            "4: an anchor must",
        ),
        (
            "levels/a.toml",
            "format = 1\n\nflat_ground_m = 'high'\n",
            "3: invalid type",
        ),
        ("a.toml", duplicate_name, "8: two vehicles are named 'a'"),
    ];
    for (name, text, expected) in cases {
        let error = load(&[(name, text.as_bytes())]).unwrap_err();
        assert!(error.starts_with(&format!("{name}:{expected}")), "{error}");
    }
}

#[test]
fn an_error_whose_cause_lies_elsewhere_ends_with_a_hint() {
    let cases = [
        (
            "vehicles/a.toml",
            "format = 1\n[base]\nlength_m = 1.9\n",
            "its default is not, so give it",
        ),
        (
            "levels/a.toml",
            "format = 1\nopendrive = \"C:\\Users\\a.xodr\"\n",
            "with forward slashes",
        ),
        (
            "levels/a.toml",
            "format = 1\n[roads]\nwidth_m = 4\n",
            "takes [[two brackets]]",
        ),
        (
            "a.toml",
            "format = 1\nflat_ground_m = 4\n",
            "and any other file out",
        ),
        ("a.toml", "format = 1\nlevel = 4\n", "expected a string"),
    ];
    for (name, text, expected) in cases {
        let error = load(&[(name, text.as_bytes())]).unwrap_err();
        assert!(error.ends_with(expected), "{error}");
    }
}
