//! The errors that the user's own vehicle, level and scenario files give.

use sim_content::Content;
use tempfile::TempDir;

/// Loads a folder that holds one bad file, and returns the error. The error starts with the path
/// within that folder.
fn load_error(name: &str, text: &str) -> String {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();

    let error = Content::load(Some(dir.path()), None).unwrap_err();
    let prefix_length = dir.path().as_os_str().len() + 1;
    error.to_string()[prefix_length..].replace('\\', "/")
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
        (
            "levels/a.toml",
            "format = 1\nground_model = 'gravle'\n",
            "2: there is no ground model 'gravle'; is it 'GRAVEL'?",
        ),
        (
            "levels/a.toml",
            "format = 1\n[[roads]]\nnodes = [[0, 0], [9, 0]]\nwidth_m = 4\nground_model = 'tarmac'\n",
            "5: there is no ground model 'tarmac'; the ground models are ASPHALT, ASPHALT_OLD, ",
        ),
        ("a.toml", duplicate_name, "8: two vehicles are named 'a'"),
    ];
    for (name, text, expected) in cases {
        let error = load_error(name, text);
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
        let error = load_error(name, text);
        assert!(error.ends_with(expected), "{error}");
    }
}
