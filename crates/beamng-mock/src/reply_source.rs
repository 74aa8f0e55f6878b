//! The three things that can answer a server's clients.

/// Where a server's replies come from when it starts. `Display` gives the name that users see.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ReplySource {
    Simulation,
    Replay,
    Proxy,
}

impl ReplySource {
    /// Returns the `source` that the header of a recording states.
    pub fn name_in_header(self) -> &'static str {
        match self {
            Self::Simulation => "mock",
            Self::Replay | Self::Proxy => self.into(),
        }
    }
}
