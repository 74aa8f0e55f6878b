//! Requests as text, which a fuzzer can edit and a person can read.

use tcom_protocol::Request;

/// What the scripts of the corpus expect to find in the user folder.
pub const NAMED_FILES: [(&str, &[u8]); 3] = [
    ("ground.png", include_bytes!("../corpus/pcd/grey.png")),
    ("map.json", include_bytes!("../corpus/sensor_file/map.json")),
    (
        "vehicle.json",
        include_bytes!("../corpus/sensor_file/vehicle.json"),
    ),
];

/// A request in JSON. What stands before it names the vehicle whose port it is for.
#[derive(Debug, Clone)]
pub struct Line {
    /// `None` for the game engine.
    pub vehicle: Option<String>,
    /// The request.
    pub request: Request,
}

/// The lines that can be read.
pub fn read_script(text: &[u8]) -> impl Iterator<Item = Line> {
    text.split(|byte| *byte == b'\n').filter_map(|line| {
        let (name, json) = line.split_at(line.iter().position(|byte| *byte == b'{')?);
        let vehicle =
            Some(String::from_utf8_lossy(name).trim().to_owned()).filter(|name| !name.is_empty());
        Some(Line {
            vehicle,
            request: Request(tcom_protocol::literal::read(json).ok()?),
        })
    })
}
