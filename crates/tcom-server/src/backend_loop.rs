//! The server task's loop in front of a backend: wait, hand over the events, let the core work.

use std::time::Instant;

use backend_api::Backend;
use server_core::{Engine, Frontend, Options};

use crate::network::Network;

/// Runs until the core ends the server.
pub async fn run(
    options: Options,
    frontend: Frontend,
    backend: Box<dyn Backend>,
    network: &mut Network,
) {
    let mut engine = Engine::new(options, frontend, backend, Instant::now());
    engine.start();

    while !network.has_exited {
        let deadline = engine.poll_timeout(Instant::now());
        carry_out(&mut engine, network);
        let mut next = network.wait(deadline).await;

        // All that has arrived is taken before any of it is served, so that the core can order it.
        while let Some(inbox_event) = next.take().or_else(|| network.try_next()) {
            if let Some(event) = network.convert(inbox_event, engine.frontend()) {
                engine.handle_event(event, Instant::now());
                carry_out(&mut engine, network);
            }
        }

        loop {
            let has_more = engine.work(Instant::now());
            carry_out(&mut engine, network);
            if !has_more {
                break;
            }
        }
    }
}

fn carry_out(engine: &mut Engine, network: &mut Network) {
    while let Some(output) = engine.poll_output() {
        for event in network.carry_out(output) {
            engine.handle_event(event, Instant::now());
        }
    }
}
