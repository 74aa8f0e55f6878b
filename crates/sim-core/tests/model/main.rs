//! Checks both vehicle models against the laws of mechanics, and their invariants under random
//! driving.

mod bench;
mod collisions;
mod handling;
mod mechanics;
mod properties;
mod towing;
