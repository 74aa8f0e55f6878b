//! The exchanges that the tests are written in. Those of a vehicle are on the port of `ego`.

use tcom_protocol::{Failure, Reply, Table, table};

/// A request with its reply: as it is recorded, or as a live client expects it.
#[derive(Clone)]
pub struct Exchange {
    pub vehicle: Option<&'static str>,
    pub request: Table,
    pub reply: Option<Table>,
}

impl Exchange {
    /// An exchange on the game engine's port.
    pub fn new(request: Table, reply: Table) -> Self {
        Self {
            vehicle: None,
            request,
            reply: Some(reply),
        }
    }

    /// Moves the exchange to a vehicle's port.
    pub fn on(self, vehicle: &'static str) -> Self {
        Self {
            vehicle: Some(vehicle),
            ..self
        }
    }

    /// Replaces the reply by an error.
    pub fn fails(self, text: &str) -> Self {
        let Reply(error) = Failure::error(text).into();
        Self {
            reply: Some(error),
            ..self
        }
    }

    /// Removes the reply.
    pub fn unanswered(self) -> Self {
        Self {
            reply: None,
            ..self
        }
    }
}

pub fn hello() -> Exchange {
    let hello = table! { "type" => "Hello", "protocolVersion" => "v1.27" };
    Exchange::new(hello.clone(), hello)
}

pub fn quit() -> Exchange {
    Exchange::new(table! { "type" => "Quit" }, table! { "type" => "Quit" })
}

pub fn pause() -> Exchange {
    Exchange::new(table! { "type" => "Pause" }, table! { "type" => "Paused" })
}

pub fn step(count: i32) -> Exchange {
    Exchange::new(
        table! { "type" => "Step", "count" => count, "ack" => true },
        table! { "type" => "Stepped" },
    )
}

pub fn step_without_ack(count: i32) -> Exchange {
    let request = table! { "type" => "Step", "count" => count, "ack" => false };
    Exchange {
        vehicle: None,
        request,
        reply: None,
    }
}

/// A query that is answered with the given value.
pub fn get_gravity(gravity_mps2: f64) -> Exchange {
    Exchange::new(
        table! { "type" => "GetGravity" },
        table! { "type" => "Gravity", "gravity" => gravity_mps2 },
    )
}

pub fn set_gravity(gravity_mps2: f64) -> Exchange {
    Exchange::new(
        table! { "type" => "SetGravity", "gravity" => gravity_mps2 },
        table! { "type" => "GravitySet" },
    )
}

pub fn teleport(x_m: f64) -> Exchange {
    Exchange::new(
        table! { "type" => "Teleport", "vehicle" => "ego", "pos" => [x_m, 0.0, 0.0] },
        table! { "type" => "Teleported", "success" => true },
    )
}

pub fn control(throttle: f64) -> Exchange {
    let request = table! { "type" => "Control", "throttle" => throttle };
    Exchange::new(request, table! { "type" => "Controlled" }).on("ego")
}

/// A poll of one State sensor, which is answered with the given reading.
pub fn poll(reading: i32) -> Exchange {
    poll_sensors(&[("state", "State", reading)])
}

/// A poll of several sensors, each given by its name, its type and its reading.
pub fn poll_sensors(sensors: &[(&'static str, &'static str, i32)]) -> Exchange {
    let mut settings = Table::default();
    let mut data = Table::default();
    for &(name, kind, reading) in sensors {
        settings.push(name, table! { "type" => kind });
        data.push(name, reading);
    }
    let request = table! { "type" => "SensorRequest", "sensors" => settings };
    Exchange::new(request, table! { "type" => "SensorData", "data" => data }).on("ego")
}

/// Asks for a vehicle's port.
pub fn connect(vehicle: &'static str, port: i32) -> Exchange {
    Exchange::new(
        table! { "type" => "StartVehicleConnection", "vid" => vehicle },
        table! { "type" => "StartVehicleConnection", "vid" => vehicle, "result" => port },
    )
}
