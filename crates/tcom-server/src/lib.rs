//! Listeners and the clock in front of a backend
