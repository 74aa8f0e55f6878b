//! Request scripts: requests as lines of text, which a fuzzer can mutate and a person can read.

use tcom_protocol::Request;

/// The names and contents of the files that the scripts of the corpus expect in the user folder.
pub const USER_FILES: [(&str, &[u8]); 3] = [
    ("ground.png", include_bytes!("../corpus/pcd/grey.png")),
    ("map.json", include_bytes!("../corpus/sensor_file/map.json")),
    (
        "vehicle.json",
        include_bytes!("../corpus/sensor_file/vehicle.json"),
    ),
];

/// One line of a script: an optional vehicle name, and then a request in JSON.
#[derive(Debug, Clone)]
pub struct ScriptLine {
    /// The vehicle whose port the request is for, or `None` for the game engine.
    pub vehicle: Option<String>,
    /// The request to send.
    pub request: Request,
}

/// Parses a script, and skips the lines that cannot be parsed.
pub fn read_script(text: &[u8]) -> impl Iterator<Item = ScriptLine> {
    text.split(|byte| *byte == b'\n').filter_map(parse_line)
}

fn parse_line(line: &[u8]) -> Option<ScriptLine> {
    let json_start = line.iter().position(|byte| *byte == b'{')?;
    let (name, json) = line.split_at(json_start);
    let name = String::from_utf8_lossy(name).trim().to_owned();
    Some(ScriptLine {
        vehicle: if name.is_empty() { None } else { Some(name) },
        request: Request::new(tcom_protocol::literal::read(json).ok()?),
    })
}
