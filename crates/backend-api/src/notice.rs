//! Notices: the mock's reports of what it has invented or ignored.

use std::fmt;
use std::str::FromStr;
use tcom_protocol::printable;

use strum::VariantArray;
/// The subject of a notice. Users give these names to `--allow`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum NoticeKind {
    /// A level without a data file.
    Level,
    /// A vehicle model without a data file.
    Model,
    /// A part configuration that the model's data file lacks.
    Config,
    /// A scene object whose form or effect is not simulated.
    Object,
    /// A vehicle placed deep under the ground.
    Ground,
    /// A waypoint name that a stand-in level lacks.
    Waypoint,
    /// An order that leaves the AI unable to drive.
    Ai,
    /// A sensor type that gives no reading.
    Sensor,
    /// A request that is not served, has no effect, or looks like a mistake of its client.
    Message,
    /// A Lua error that the client cannot see, or a part of the game's Lua that is not there.
    Lua,
    /// A protocol version newer than any that is known.
    Protocol,
    /// An error in reply to a request whose client waits for none.
    Unseen,
    /// A replayed answer that is not the recording's own.
    Replay,
    /// A `Quit` that cut other clients off.
    Quit,
    /// A rule that could not do what it says.
    Rule,
    /// A bug in the mock.
    Internal,
}

impl NoticeKind {
    /// The data that a user can supply or change, so that such a notice does not come.
    fn advice(self) -> &'static str {
        match self {
            Self::Level => "Correct the name, or supply levels/NAME.toml in --scenarios",
            Self::Model => "Correct the name, or supply vehicles/NAME.toml in --scenarios",
            Self::Config => {
                "Supply the figures under [configs.NAME] \
                 of vehicles/MODEL.toml in --scenarios"
            }
            Self::Object => {
                "Correct or remove the object, \
                 or supply its shape under [[boxes]] of a level in --scenarios"
            }
            Self::Ground => "Supply the ground of the level in --scenarios, or use another place",
            Self::Waypoint => {
                "Correct the name, or supply it under waypoints of the level in --scenarios"
            }
            Self::Ai => "Supply the roads of the level in --scenarios, or change the order",
            Self::Sensor => {
                "Change the sensor's use, or supply the reply by --rules or a recording"
            }
            Self::Message => "Correct the request, or supply the reply by --rules or a recording",
            Self::Lua => "Correct the Lua, or supply what is missing under lua/ in --scenarios",
            Self::Protocol => "Use a client that the mock knows, within its limits",
            Self::Unseen => "Correct that request",
            Self::Replay => "Supply a new recording, or give --ignore the fields that may differ",
            Self::Quit => "Close the other clients first",
            Self::Rule => "Correct the rule",
            Self::Internal => "Please report it",
        }
    }
}

impl FromStr for NoticeKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names: Vec<_> = Self::VARIANTS.iter().map(Self::to_string).collect();
        match names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(text.trim()))
        {
            Some(index) => Ok(Self::VARIANTS[index]),
            None => Err(format!("the kinds of notice are {}", names.join(", "))),
        }
    }
}

/// A value of `--allow`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Allowed {
    /// Every notice.
    All,
    /// The notices of one kind.
    Kind(NoticeKind),
}

impl Allowed {
    /// Whether this value accepts notices of the given kind.
    pub fn covers(self, kind: NoticeKind) -> bool {
        self == Self::All || self == Self::Kind(kind)
    }
}

impl fmt::Display for Allowed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::All => out.write_str("all"),
            Self::Kind(kind) => kind.fmt(out),
        }
    }
}

impl FromStr for Allowed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        text.parse()
            .map(Self::Kind)
            .map_err(|kinds| format!("{kinds}; or give all"))
    }
}

/// A report of something that the mock invented or ignored, and that the client may rely on.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Notice {
    /// The subject, by which users allow notices.
    pub kind: NoticeKind,
    /// One printable line that says what was invented or ignored.
    pub message: String,
    /// Whether the notice fails nothing unless under `--strict`, as when it only explains what the
    /// game would do too.
    pub is_harmless: bool,
}

impl Notice {
    /// A notice whose message may quote the client.
    pub fn new(kind: NoticeKind, message: impl AsRef<str>) -> Self {
        Self {
            kind,
            message: printable(message.as_ref()),
            is_harmless: false,
        }
    }

    /// A notice that fails nothing by default.
    pub fn harmless(kind: NoticeKind, message: impl AsRef<str>) -> Self {
        Self {
            is_harmless: true,
            ..Self::new(kind, message)
        }
    }

    /// Names the data to supply, and the option that accepts this notice.
    pub fn remedy(&self) -> String {
        format!(
            "{}. To accept it: --allow {}",
            self.kind.advice(),
            self.kind
        )
    }
}
