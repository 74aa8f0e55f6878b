//! The HTTP API of beamng-mock
