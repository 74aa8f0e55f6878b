//! Plays against a running simulator, on the wall clock.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tcom_capture::{Event, MISSING_PLAYER_NAME, Message, Record, ScenarioPaths, Transcript};
use tcom_protocol::messages::{
    GetCurrentVehicles, GetPlayerVehicleID, LEVER_FIELD, Quit, SensorRequest,
    StartVehicleConnection, is_second_ack, lever_on_manual,
};
use tcom_protocol::{Failure, Reply, Request, ports, table};
use tokio::time::Instant;

use super::{RequestStream, Schedule};
use crate::ToolError;
use crate::client::{Address, Client};

/// How long to wait for the reply to a request that some releases of the game do not answer.
const OPTIONAL_REPLY_TIMEOUT: Duration = Duration::from_secs(1);

/// Plays `requests` to their end against the simulator at `address`. Each request waits for the
/// reply to the one before it. A `Quit`, which ends a real game, is sent only with `sends_quit`.
pub async fn against_host(
    requests: RequestStream,
    schedule: Schedule,
    address: Address,
    sends_quit: bool,
    transcript: &mut Transcript,
) -> Result<(), ToolError> {
    let mut host = LiveHost {
        address,
        sends_quit,
        clients: BTreeMap::new(),
        helper: None,
        vehicle_ports: BTreeMap::new(),
    };
    let started = Instant::now();
    let mut last_sent = None;
    let mut scenario_paths = ScenarioPaths::default();
    for record in requests {
        let mut record = record?;
        let Event::Request(request) = record.event.clone() else {
            // The recorded connection has closed.
            host.clients
                .retain(|key, _| key.connection != record.connection);
            continue;
        };

        let request = scenario_paths.redirect(request);

        let due = match (schedule.min_gap_s, last_sent) {
            (None, _) => started + schedule.wall_time(record.time_s),
            (Some(gap_s), Some(last_sent)) => last_sent + schedule.wall_time(gap_s),
            (Some(_), None) => started,
        };
        if due > Instant::now() {
            tokio::time::sleep_until(due).await;
        }
        last_sent = Some(Instant::now());

        // An empty name stands for the player's vehicle.
        if record.vehicle.as_deref() == Some("") {
            let helper = host.helper().await?;
            let player = helper
                .request(Request::of(GetPlayerVehicleID::TYPE, table! {}))
                .await?;
            record.vehicle = Some(
                player["vid"]
                    .as_text()
                    .unwrap_or(MISSING_PLAYER_NAME)
                    .into(),
            );
        }

        let mut add_to_transcript = |event| {
            transcript.add(&Record {
                time_s: started.elapsed().as_secs_f64(),
                world_frame: None,
                ..record.with_event(event)
            })
        };
        add_to_transcript(Event::Request(request.clone()))?;

        let mut replies = Vec::new();
        if let Err(error) = host.exchange(&record, &request, &mut replies).await {
            if record.vehicle.is_none() {
                return Err(error.into());
            }
            // A vehicle that cannot be reached counts as an error reply, and playing goes on.
            host.clients.remove(&ClientKey::of(&record));
            let failure = Reply::from(Failure::error(error.to_string()));
            replies.push(Message::reply(failure.with_id(request.as_request().id())));
        }
        for reply in replies {
            host.track_ports(&reply);
            scenario_paths.note_reply(reply.table());
            add_to_transcript(Event::Reply(reply))?;
        }
    }
    Ok(())
}

/// Identifies the live connection that stands for a recorded one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ClientKey {
    /// The number of the connection in the capture.
    connection: u64,
    /// The vehicle's name, or `None` for the game engine.
    vehicle: Option<Arc<str>>,
}

impl ClientKey {
    fn of(record: &Record) -> Self {
        Self {
            connection: record.connection,
            vehicle: record.vehicle.clone(),
        }
    }
}

/// The player's connections to a running simulator.
struct LiveHost {
    address: Address,
    sends_quit: bool,
    clients: BTreeMap<ClientKey, Client>,
    /// A connection to the game engine for the player's own requests, which are not in the capture.
    helper: Option<Client>,
    /// The vehicle ports that replies have announced, by the vehicle's name.
    vehicle_ports: BTreeMap<String, u16>,
}

impl LiveHost {
    /// Returns the helper connection, and opens it on first use.
    async fn helper(&mut self) -> io::Result<&mut Client> {
        let client = match self.helper.take() {
            Some(client) => client,
            None => Client::connect_with_hello(self.address.clone()).await?,
        };
        Ok(self.helper.insert(client))
    }

    /// Connects to the port of `vehicle`, or to the game engine if that is `None`.
    async fn connect(&mut self, vehicle: Option<&str>) -> io::Result<Client> {
        let Some(name) = vehicle else {
            return Client::connect(self.address.clone()).await;
        };
        let address = match self.vehicle_ports.get(name) {
            Some(&port) => Address {
                host: self.address.host.clone(),
                port,
            },
            None => {
                let helper = self.helper().await?;
                helper
                    .vehicle_address(name)
                    .await?
                    .map_err(io::Error::other)?
            }
        };
        Client::connect(address).await
    }

    /// Sends `request` on the connection of `record`, and appends what comes back to `replies`. The
    /// replies from before an error stay there.
    async fn exchange(
        &mut self,
        record: &Record,
        request: &Message,
        replies: &mut Vec<Message>,
    ) -> io::Result<()> {
        if request.request_type() == Some(Quit::TYPE) && !self.sends_quit {
            tracing::info!("a Quit is held back from the host; --on-quit exit sends it");
            let ack = Reply::of(Quit::TYPE, table! {}).with_id(request.as_request().id());
            replies.push(Message::reply(ack));
            return Ok(());
        }

        // The client is put back only at the end, so that an error closes its connection.
        let key = ClientKey::of(record);
        let mut client = match self.clients.remove(&key) {
            Some(client) => client,
            None => self.connect(record.vehicle.as_deref()).await?,
        };
        if let Some(letter) = request.table()[LEVER_FIELD].as_text()
            && has_manual_gearbox(&mut client).await?
        {
            return Err(io::Error::other(lever_on_manual(letter)));
        }

        // The table of an unreadable request is empty, and the game does not answer such a request.
        let expects_reply = !request.as_request().is_unawaited() && !request.table().is_empty();
        let timeout = match request.as_request().declaration() {
            Some(declaration) if declaration.may_go_unanswered => OPTIONAL_REPLY_TIMEOUT,
            // `Client::receive` has a timeout of its own.
            _ => Duration::MAX,
        };
        client.send(request).await?;

        let is_awaited_reply =
            |reply: &Message| reply.id() == request.id() && !is_second_ack(reply.kind());
        while expects_reply && !replies.last().is_some_and(is_awaited_reply) {
            match tokio::time::timeout(timeout, client.receive()).await {
                Ok(reply) => replies.push(reply?),
                Err(_) => break,
            }
        }
        self.clients.insert(key, client);
        Ok(())
    }

    /// Notes the vehicle ports that `reply` announces, or drops the connections that it ends.
    fn track_ports(&mut self, reply: &Message) {
        if ports::ends_all_vehicles(reply.table()) {
            self.vehicle_ports.clear();
            if Quit::TYPE.is_reply(reply.table()) {
                self.clients.clear();
                self.helper = None;
            } else {
                self.clients.retain(|key, _| key.vehicle.is_none());
            }
        } else if matches!(
            reply.reply_type(),
            Some(StartVehicleConnection::TYPE | GetCurrentVehicles::TYPE)
        ) {
            // `replace_ports` serves only to visit the ports, so it works on a copy.
            ports::replace_ports(&mut reply.table().clone(), |name, port, _| {
                if port > 0.0 {
                    self.vehicle_ports.insert(name.to_owned(), port as u16);
                }
                None
            });
        }
    }
}

/// Asks a vehicle whether its gearbox is manual. A manual gearbox reports its gear as a number, and
/// an automatic one as the letter of its lever (`getGearName` in manualGearbox.lua and
/// automaticGearbox.lua, in vehicle/controller/vehicleController/shiftLogic).
async fn has_manual_gearbox(vehicle: &mut Client) -> io::Result<bool> {
    let sensors = table! { "electrics" => table! { "type" => "Electrics" } };
    let request = Request::of(SensorRequest::TYPE, table! { "sensors" => sensors });
    let reply = vehicle.request(request).await?;
    let gear = &reply["data"]["electrics"]["values"]["gear"];
    Ok(gear.as_number().is_some())
}
