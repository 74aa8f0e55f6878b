//! A mock BeamNG.tech simulator server
