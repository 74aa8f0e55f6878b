//! A small, repeatable driving simulation
