//! The parts of the game that have a Lua state.

/// The owner of a Lua state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The game engine.
    Engine,
    /// The vehicle with the given id.
    Vehicle(u32),
}
