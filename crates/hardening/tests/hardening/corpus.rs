//! A file whose name starts with `found-` once showed a fault. Every other one is good input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hardening::{Line, TARGETS, read_script};
use tcom_protocol::catalogue::{self, Support};

fn files(folder: &str) -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(folder)
        .read_dir()
        .unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn is_good(path: &Path) -> bool {
    !path
        .file_name()
        .unwrap()
        .to_string_lossy()
        .starts_with("found-")
}

/// Each is served from its first line to its last in the scenario `two_cars`.
pub fn scripts() -> Vec<Vec<Line>> {
    let good = files("requests").into_iter().filter(|path| is_good(path));
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let script: Vec<_> = read_script(text.as_bytes()).collect();
        assert_eq!(
            script.len(),
            text.lines().count(),
            "a line of {} cannot be read",
            path.display()
        );
        script
    };
    good.map(read).collect()
}

#[test]
fn good_input_is_accepted_and_none_shows_a_fault() {
    assert_eq!(files("").len(), TARGETS.len());
    for (name, target) in TARGETS {
        assert!(files(name).iter().any(|path| is_good(path)), "{name}");
        for path in files(name) {
            println!("{}", path.display());
            assert!(
                target(&std::fs::read(&path).unwrap()) || !is_good(&path),
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn the_scripts_hold_every_served_request() {
    let sent: Vec<_> = scripts()
        .concat()
        .iter()
        .filter_map(|line| catalogue::lookup(&line.request))
        .collect();
    let served = catalogue::entries()
        .iter()
        .filter(|row| row.support != Support::Refused);
    assert_eq!(
        served
            .filter(|row| !sent.contains(row))
            .map(|row| row.request)
            .collect::<Vec<_>>(),
        [""; 0]
    );
}
