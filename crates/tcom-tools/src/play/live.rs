//! Plays against a running simulator, on the wall clock.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tcom_capture::{Event, Message, Record};
use tcom_protocol::requests::{LEVER_FIELD, lever_on_manual};
use tcom_protocol::{Failure, Reply, catalogue, ports, table};
use tokio::time::Instant;

use super::{Schedule, Script, Transcript};
use crate::ToolError;
use crate::client::{Address, Client};

/// Plays to the end. Each request waits for the reply to the one before it. Only with `sends_quit`
/// may it end the game.
pub async fn against_host(
    script: Script,
    schedule: Schedule,
    host: Address,
    sends_quit: bool,
    transcript: &mut Transcript,
) -> Result<(), ToolError> {
    let mut game = Game {
        host,
        sends_quit,
        clients: BTreeMap::new(),
        own: None,
        ports: BTreeMap::new(),
    };
    let (started, mut last_sent) = (Instant::now(), None);
    for record in script {
        let mut record = record?;
        let Event::Request(request) = record.event.clone() else {
            game.clients
                .retain(|(connection, _), _| *connection != record.connection);
            continue;
        };
        let due = match schedule.gap_s {
            Some(gap_s) => last_sent.map_or(started, |sent| sent + schedule.wall_time(gap_s)),
            None => started + schedule.wall_time(record.time_s),
        };
        if due > Instant::now() {
            tokio::time::sleep_until(due).await;
        }
        last_sent = Some(Instant::now());

        if record.vehicle.as_deref() == Some("") {
            let player = game
                .own()
                .await?
                .ask(table! { "type" => "GetPlayerVehicleID" })
                .await?;
            record.vehicle = Some(player["vid"].as_text().unwrap_or("of the player").into());
        }
        let mut add = |event| {
            transcript.add(&Record {
                time_s: started.elapsed().as_secs_f64(),
                frame: None,
                ..record.beside(event)
            })
        };
        add(Event::Request(request.clone()))?;
        let mut replies = Vec::new();
        match game.exchange(&record, &request, &mut replies).await {
            // A vehicle that is gone is a result, as an error reply is.
            Err(error) if record.vehicle.is_some() => {
                game.clients
                    .remove(&(record.connection, record.vehicle.clone()));
                let failure = Reply::from(Failure::error(error.to_string()));
                replies.push(Message::reply(failure.with_id(request.as_request().id())));
            }
            outcome => outcome?,
        }
        for reply in replies {
            game.follow(&reply);
            add(Event::Reply(reply))?;
        }
    }
    Ok(())
}

struct Game {
    host: Address,
    sends_quit: bool,
    clients: BTreeMap<(u64, Option<Arc<str>>), Client>,
    /// For what the capture does not ask itself.
    own: Option<Client>,
    ports: BTreeMap<String, u16>,
}

impl Game {
    async fn own(&mut self) -> io::Result<&mut Client> {
        let client = match self.own.take() {
            Some(client) => client,
            None => Client::open(self.host.clone()).await?,
        };
        Ok(self.own.insert(client))
    }

    async fn exchange(
        &mut self,
        record: &Record,
        request: &Message,
        replies: &mut Vec<Message>,
    ) -> io::Result<()> {
        if request.kind() == "Quit" && !self.sends_quit {
            tracing::info!("a Quit is held back from the host; --on-quit exit sends it");
            replies.push(Message::reply(
                Reply::new("Quit", table! {}).with_id(request.as_request().id()),
            ));
            return Ok(());
        }
        let key = (record.connection, record.vehicle.clone());
        let mut client = match (self.clients.remove(&key), record.vehicle.as_deref()) {
            (Some(client), _) => client,
            (None, None) => Client::connect(self.host.clone()).await?,
            (None, Some(name)) => match self.ports.get(name) {
                Some(port) => {
                    Client::connect(Address {
                        port: *port,
                        ..self.host.clone()
                    })
                    .await?
                }
                None => {
                    Client::connect(
                        self.own()
                            .await?
                            .vehicle_address(name)
                            .await?
                            .map_err(io::Error::other)?,
                    )
                    .await?
                }
            },
        };
        if let Some(letter) = request.table()[LEVER_FIELD].as_text()
            && has_manual_gearbox(&mut client).await?
        {
            return Err(io::Error::other(lever_on_manual(letter)));
        }
        // The game answers nothing that it cannot read.
        let is_awaited =
            !catalogue::is_unawaited(request.as_request()) && !request.table().is_empty();
        let is_sure =
            catalogue::lookup(request.as_request()).is_none_or(|row| !row.may_go_unanswered());
        client.send(request).await?;
        let is_answer =
            |reply: &Message| reply.id() == request.id() && !catalogue::is_second_ack(reply.kind());
        while is_awaited && !replies.last().is_some_and(is_answer) {
            const UNSURE_WAIT: Duration = Duration::from_secs(1);
            match tokio::time::timeout(
                if is_sure { Duration::MAX } else { UNSURE_WAIT },
                client.receive(),
            )
            .await
            {
                Ok(reply) => replies.push(reply?),
                Err(_) => break,
            }
        }
        self.clients.insert(key, client);
        Ok(())
    }

    fn follow(&mut self, reply: &Message) {
        if ports::ends_all_vehicles(reply.table()) {
            self.ports.clear();
            self.clients
                .retain(|(_, vehicle), _| vehicle.is_none() && reply.kind() != "Quit");
            self.own.take_if(|_| reply.kind() == "Quit");
        } else if matches!(
            reply.kind(),
            "StartVehicleConnection" | "GetCurrentVehicles"
        ) {
            ports::replace_ports(&mut reply.table().clone(), |name, port, _| {
                self.ports
                    .extend((port > 0.0).then(|| (name.to_owned(), port as u16)));
                None
            });
        }
    }
}

/// A manual reports its gear as a number, and an automatic as the letter of its lever.
async fn has_manual_gearbox(vehicle: &mut Client) -> io::Result<bool> {
    let sensors = table! { "electrics" => table! { "type" => "Electrics" } };
    let reply = vehicle
        .ask(table! { "type" => "SensorRequest", "sensors" => sensors })
        .await?;
    Ok(reply["data"]["electrics"]["values"]["gear"]
        .as_number()
        .is_some())
}
