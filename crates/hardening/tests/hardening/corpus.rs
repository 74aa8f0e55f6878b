//! Runs every file of the corpus through its fuzz target.
//!
//! A file whose name starts with `found-` is a regression input, which has exposed a bug and may be
//! rejected. Every other file is a seed, which its target must accept.

use std::path::{Path, PathBuf};

use hardening::{ScriptLine, TARGETS, read_script};
use tcom_protocol::messages::MessageType;

/// Lists a folder of the corpus, sorted by name.
fn list_corpus(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(folder);
    let entries = folder.read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn is_seed(path: &Path) -> bool {
    let name = path.file_name().unwrap().to_string_lossy();
    !name.starts_with("found-")
}

/// Reads the seeds in `corpus/requests/`. Each script is served without an error, from its first
/// line to its last, in the scenario `two_cars`.
pub fn seed_scripts() -> Vec<Vec<ScriptLine>> {
    let mut scripts = Vec::new();
    for path in list_corpus("requests") {
        if !is_seed(&path) {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let script: Vec<_> = read_script(text.as_bytes()).collect();
        assert_eq!(
            script.len(),
            text.lines().count(),
            "a line of {} cannot be read",
            path.display()
        );
        scripts.push(script);
    }
    scripts
}

#[test]
fn seeds_are_accepted_and_no_input_panics() {
    assert_eq!(list_corpus("").len(), TARGETS.len());
    for (name, target) in TARGETS {
        let paths = list_corpus(name);
        assert!(paths.iter().any(|path| is_seed(path)), "{name}");
        for path in paths {
            // After a panic, the last line of the output names the input.
            println!("{}", path.display());
            let is_accepted = target(&std::fs::read(&path).unwrap());
            assert!(is_accepted || !is_seed(&path), "{}", path.display());
        }
    }
}

#[test]
fn the_scripts_hold_every_served_request() {
    let covered: Vec<_> = seed_scripts()
        .concat()
        .iter()
        .filter_map(|line| line.request.declaration())
        .collect();
    let missing: Vec<_> = MessageType::all()
        .map(MessageType::declaration)
        .filter(|entry| !entry.is_refused() && !covered.contains(entry))
        .map(|entry| entry.name)
        .collect();
    assert!(missing.is_empty(), "no script sends {missing:?}");
}
