//! The interface between Lua and the game that it runs in.

use tcom_protocol::{Failure, Request};

use crate::{ChunkQueue, Interpreter, Owner, Served};

/// The game, as far as running Lua needs it.
pub trait ScriptHost {
    /// The state of `owner`, if it has been created.
    fn state(&self, owner: Owner) -> Option<&Interpreter>;

    /// Every state that exists, with its owner. The game engine's comes first.
    fn states(&self) -> impl Iterator<Item = (Owner, &Interpreter)>;

    /// Keeps a new state for `owner`, who exists.
    fn insert_state(&mut self, owner: Owner, state: Interpreter);

    /// Drops the state of `owner`, if it has one.
    fn remove_state(&mut self, owner: Owner);

    /// The chunks that states have sent to each other.
    fn queue(&mut self) -> &mut ChunkQueue;

    /// The ids of all vehicles, in order.
    fn vehicle_ids(&self) -> impl Iterator<Item = u32>;

    /// The name of a vehicle, or `None` if it is gone.
    fn vehicle_name(&self, id: u32) -> Option<&str>;

    /// The seed of the world's random choices.
    fn seed(&self) -> u64;

    /// Whether the game engine has extensions that load by themselves.
    fn has_auto_engine_extensions(&self) -> bool;

    /// Whether vehicles have extensions that load by themselves.
    fn has_auto_vehicle_extensions(&self) -> bool;

    /// Serves a request that the API in the state of `owner` makes.
    fn serve(&mut self, owner: Owner, request: Request) -> Served;

    /// Raises a notice about Lua. Fails if the user's options refuse the notice.
    fn raise_notice(&mut self, message: String) -> Result<(), Failure>;
}
