//! What the engine does for its owner and for the rules, rather than for a client.

use std::net::Ipv4Addr;
use std::time::Instant;

use tcom_protocol::{Call, Dialect, Origin, Reply, Request};

use super::{Engine, guard};
use crate::ClockMode;
use crate::clock::Clock;
use crate::control::{ControlError, Order, Switch};
use crate::effects::Deferred;
use crate::exchange::Answer;
use crate::queue::Queue;
use crate::socket::SocketId;
use crate::vehicle_ports::Asker;

impl Engine<'_> {
    /// What changes the world waits its turn, as a client's request would.
    pub(super) fn take_order(&mut self, order: Order) {
        match order {
            Order::Ask(..) | Order::Change(_) => self.orders.push_back((self.queue.mark(), order)),
            _ => self.obey(order),
        }
    }

    pub(super) fn is_order_due(&self) -> bool {
        self.orders.front().is_some_and(|(mark, _)| {
            !self.holds_all() && !self.holds_ge() && self.queue.has_served(*mark)
        })
    }

    pub(super) fn obey(&mut self, order: Order) {
        match order {
            Order::Reset(switch, done) => {
                self.reset(switch);
                let _ = done.send(Ok(()));
            }
            Order::Overview(done) => {
                let own = self
                    .backend
                    .simulation()
                    .map(|simulation| simulation.overview());
                let _ = done.send(Ok(own.unwrap_or_else(|| self.network.overview.clone())));
            }
            Order::Network(order, done) => drop(done.send(self.network.obey(order))),
            Order::Ask(request, done) => match self.call_from_outside(&request) {
                Ok((replies, deferred)) => {
                    self.answer(Answer::for_outsider(done), replies, deferred)
                }
                Err(error) => drop(done.send(Err(error))),
            },
            Order::Answered(reply, done) => drop(done.send(Ok(vec![reply]))),
            Order::Change(change) | Order::Look(change) => {
                let removed = guard(&self.notices, "a change", || {
                    change(self.backend.simulation())
                });
                let closed_vehicles = removed.unwrap_or_default();
                closed_vehicles
                    .iter()
                    .for_each(|vehicle| self.network.ports.close(*vehicle));
                self.carry_out(Deferred {
                    closed_vehicles,
                    ..Deferred::default()
                });
            }
        }
    }

    pub(super) fn inject(&mut self, request: &Request) {
        match self.call_from_outside(request) {
            Ok((replies, mut deferred)) => {
                replies
                    .iter()
                    .filter_map(Reply::error_text)
                    .for_each(|text| self.network.count_failed_injection(text));
                deferred
                    .work
                    .take()
                    .into_iter()
                    .for_each(|work| self.workshop.add(work, None));
                self.carry_out(deferred);
            }
            Err(error) => self.network.count_failed_injection(error),
        }
    }

    fn call_from_outside(
        &mut self,
        request: &Request,
    ) -> Result<(Vec<Reply>, Deferred), ControlError> {
        self.backend
            .simulation()
            .ok_or(ControlError::Unsupported("a replay has no world to change"))?;
        let asker = Asker {
            socket: SocketId::default(),
            peer: Ipv4Addr::LOCALHOST.into(),
            port: 0,
        };
        Ok(self.call_backend(
            Call {
                request,
                origin: Origin::Ge,
                socket: 0,
                dialect: &Dialect::default(),
            },
            asker,
        ))
    }

    fn reset(&mut self, switch: Switch) {
        self.network.reset();
        self.backend.reset();
        match switch {
            Switch::Keep => {}
            Switch::To(backend) => {
                let before = std::mem::replace(&mut self.backend, backend);
                self.first_backend.get_or_insert(before);
            }
            Switch::Back => self
                .first_backend
                .take()
                .into_iter()
                .for_each(|first| self.backend = first),
        }
        self.network.is_simulated = self.backend.simulation().is_some();
        self.queue = Queue::new(self.options.clock == ClockMode::Stepped);
        self.clock = Clock::new(self.options.clock, self.options.speed, Instant::now());
        (
            self.delays,
            self.workshop,
            self.orders,
            self.blocking,
            self.stepper,
            self.is_stalled,
        ) = Default::default();
    }
}
