//! A decoded request, and what its declaration says about it.

use serde::Deserialize;

use crate::messages::{Declaration, Hello, MessageType, Port, Purpose, ReplyKind, SensorRequest};
use crate::{Dialect, Failure, FieldError, Framing, ProtocolVersion, Table, Value, fields};

/// A decoded request, `type` and `_id` included. Indexing by a key gives that field, or nil.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Request {
    table: Table,
    message_type: Option<MessageType>,
}

impl Request {
    /// Wraps a decoded message, and looks up its `type`.
    pub fn new(table: Table) -> Self {
        Self {
            message_type: MessageType::of_request(&table),
            table,
        }
    }

    /// Builds a request of a declared message from its fields.
    pub fn of(message: MessageType, fields: Table) -> Self {
        let mut table = Table::with_capacity(fields.entries().len() + 2);
        table.push("type", message.name());
        table.append(fields);
        Self::new(table)
    }

    /// All fields of the request.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Unwraps the fields of the request.
    pub fn into_table(self) -> Table {
        self.table
    }

    /// The message that this request belongs to, or `None` if its `type` is unknown.
    pub fn message_type(&self) -> Option<MessageType> {
        self.message_type
    }

    /// Whether this request belongs to the given message.
    pub fn is(&self, message: MessageType) -> bool {
        self.message_type == Some(message)
    }

    /// The facts about this request's message, or `None` if its `type` is unknown.
    pub fn declaration(&self) -> Option<&'static Declaration> {
        self.message_type.map(MessageType::declaration)
    }

    /// The `type` as the client spelt it, for texts and for users' rules.
    pub fn kind(&self) -> Option<&str> {
        self.table["type"].as_text()
    }

    /// The `_id`, which clients up to 1.24 do not send.
    pub fn id(&self) -> Option<&Value> {
        self.table.get("_id")
    }

    /// Whether the client goes on without waiting for a reply.
    pub fn is_unawaited(&self) -> bool {
        self.declaration()
            .is_some_and(|declaration| declaration.reply == ReplyKind::Silent)
    }

    /// The reason for which the client sends this request. An unknown request counts as a query.
    pub fn purpose(&self) -> Purpose {
        let Some(declaration) = self.declaration() else {
            return Purpose::Query;
        };
        match declaration.query_flag {
            Some(flag) if self.table[flag].is_truthy() => Purpose::Query,
            _ => declaration.purpose,
        }
    }

    /// The kind of port that this request is meant for, as far as its type and fields tell.
    pub fn intended_port(&self) -> Port {
        if self.is(SensorRequest::TYPE) {
            // Clients name the vehicle only in the sensors that they ask of the game engine.
            let sensors = self.table["sensors"].entries();
            let names_vehicle = sensors
                .iter()
                .any(|(_, sensor)| sensor["vehicle"].is_truthy());
            return if names_vehicle {
                Port::Ge
            } else {
                Port::Vehicle
            };
        }
        self.declaration()
            .map_or(Port::Both, |declaration| declaration.port)
    }

    /// The client's protocol version, if this is a `Hello` that has one.
    fn announced_version(&self) -> Option<&str> {
        if !self.is(Hello::TYPE) {
            return None;
        }
        self.table["protocolVersion"].as_text()
    }

    /// Reads one field. The error names the request and the field.
    pub fn field<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Result<T, Failure> {
        fields::from_field(&self.table, key).map_err(|error| self.failure(&error))
    }

    /// Reads a field of any shape, which is to be stored or sent back. Fails if the field holds NaN
    /// or an infinity.
    pub fn finite_field(&self, key: &str) -> Result<&Value, Failure> {
        let value = &self.table[key];
        if !value.is_finite() {
            return Err(self.bad_field(key, "must hold only finite numbers"));
        }
        Ok(value)
    }

    /// Reads the fields into a struct. The error names the request and the field.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        fields::from_table(&self.table).map_err(|error| self.failure(&error))
    }

    /// An error in the form that [`Self::parse`] gives, for a rule that serde cannot check.
    pub fn bad_field(&self, field: &str, rule: &str) -> Failure {
        Failure::error(format!(
            "{}: field '{field}' {rule}.",
            self.kind().unwrap_or_default()
        ))
    }

    fn failure(&self, error: &FieldError) -> Failure {
        Failure::error(format!("{}: {error}.", self.kind().unwrap_or("Request")))
    }
}

impl std::ops::Index<&str> for Request {
    type Output = Value;

    #[inline]
    fn index(&self, key: &str) -> &Value {
        &self.table[key]
    }
}

impl Dialect {
    /// The dialect once `request` has arrived. `forced_version` is the server's `--protocol`.
    pub fn after(
        self,
        request: &Request,
        framing: Framing,
        forced_version: Option<ProtocolVersion>,
    ) -> Self {
        let announced = || request.announced_version()?.parse().ok();
        let implied = match framing {
            Framing::Ascii => ProtocolVersion::OLDEST,
            Framing::Binary => self.version,
        };
        let version = forced_version.or_else(announced).unwrap_or(implied);
        Self {
            is_pinned: forced_version.is_some(),
            ..Self::of(version, framing)
        }
    }
}
