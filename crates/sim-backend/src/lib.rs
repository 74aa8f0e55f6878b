//! Answers BeamNG.tech requests from the simulation
