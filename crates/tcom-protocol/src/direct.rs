//! Drives a backend without a server: vehicles go by name, and nothing listens.

use std::collections::BTreeMap;

use crate::{
    Backend, Call, Dialect, Failure, Host, Notice, Origin, Reply, Request, VehicleKey, table,
};

/// What one request has brought about.
#[derive(Debug, Default)]
pub struct DirectAnswer {
    /// Its replies. Any vehicle port in them is 0.
    pub replies: Vec<Reply>,
    /// The frames that the caller is to run for it.
    pub frames: u32,
    /// Whether the backend has been restarted.
    pub has_quit: bool,
}

/// The state that a server would keep beside a backend.
#[derive(Debug, Default)]
pub struct Direct {
    vehicles: BTreeMap<String, VehicleKey>,
}

/// Decides whether a notice fails its request.
type Raise<'a> = &'a mut dyn FnMut(Notice) -> Result<(), Failure>;

impl Direct {
    /// Sends a request to the game engine, or to the vehicle of that name.
    pub fn call(
        &mut self,
        backend: &mut dyn Backend,
        vehicle: Option<&str>,
        request: &Request,
        dialect: &Dialect,
        raise: Raise,
    ) -> DirectAnswer {
        backend
            .take_notices()
            .into_iter()
            .for_each(|notice| drop(raise(notice)));
        let origin = match vehicle {
            None => Origin::Ge,
            Some(name) => match self.connect(backend, name) {
                Some(key) => Origin::Vehicle(key),
                None => {
                    let failure = Failure::error(format!(
                        "There is no vehicle '{name}'. Is it in the scenario that --start names?"
                    ));
                    return DirectAnswer {
                        replies: vec![failure.into()],
                        ..DirectAnswer::default()
                    };
                }
            },
        };
        let mut host = DirectHost {
            vehicles: &mut self.vehicles,
            raise,
            answer: DirectAnswer::default(),
        };
        let replies = backend.handle(
            Call {
                request,
                origin,
                socket: 0,
                dialect,
            },
            &mut host,
        );
        let answer = DirectAnswer {
            replies,
            ..host.answer
        };
        if answer.has_quit {
            self.restart(backend);
        }
        answer
    }

    /// Restarts the backend, as `Quit` does.
    pub fn restart(&mut self, backend: &mut dyn Backend) {
        self.vehicles.clear();
        backend.restart();
    }

    fn connect(&mut self, backend: &mut dyn Backend, name: &str) -> Option<VehicleKey> {
        if !self.vehicles.contains_key(name) {
            let request =
                Request(table! { "type" => "StartVehicleConnection", "vid" => name.to_owned() });
            self.call(
                backend,
                None,
                &request,
                &Dialect::default(),
                &mut |_| Ok(()),
            );
        }
        self.vehicles.get(name).copied()
    }
}

struct DirectHost<'a, 'b> {
    vehicles: &'a mut BTreeMap<String, VehicleKey>,
    raise: Raise<'b>,
    answer: DirectAnswer,
}

impl Host for DirectHost<'_, '_> {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        (self.raise)(notice)
    }

    fn open_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure> {
        self.vehicles.insert(name.to_owned(), vehicle);
        Ok(0)
    }

    fn listed_vehicle_port(&self, vehicle: VehicleKey) -> Option<u16> {
        self.vehicles
            .values()
            .any(|open| *open == vehicle)
            .then_some(0)
    }

    fn close_vehicle_port(&mut self, vehicle: VehicleKey) {
        self.vehicles.retain(|_, open| *open != vehicle);
    }

    fn step(&mut self, frames: u32) {
        self.answer.frames += frames;
    }

    fn quit(&mut self) -> Result<(), Failure> {
        self.answer.has_quit = true;
        Ok(())
    }
}
