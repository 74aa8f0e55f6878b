//! The API in front of a running server, and the means to send it requests.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value as Json, json};
use server_core::{Notices, Options, RulesHandle};
use tcom_protocol::{Dialect, Frame, FrameCodec, Framing, Table, msgpack};
use tcom_rules::{Journal, RuleSet};
use tcom_server::{Responder, Server};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio_util::codec::Framed;
use tower::ServiceExt;

use super::fakes::{FakeBackend, FakeFactory, RequestLog};
use crate::context::ApiContext;
use crate::guard::{AccessPolicy, Guard};
use crate::routes;
use crate::uploads::Uploads;

/// A response whose body has been read.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    /// Hands `request` to `router`, and reads the response.
    pub async fn of(router: &Router, request: Request<Body>) -> Self {
        let (head, body) = router.clone().oneshot(request).await.unwrap().into_parts();
        let bytes = to_bytes(body, usize::MAX).await.unwrap();
        Self {
            status: head.status.as_u16(),
            headers: head.headers,
            text: String::from_utf8(bytes.to_vec()).unwrap(),
        }
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.text).unwrap()
    }

    /// Asserts that the request has succeeded, and returns the body.
    #[track_caller]
    pub fn ok(&self) -> Json {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json()
    }

    #[track_caller]
    pub fn assert_refused(&self, status: u16, cause: &str) {
        assert_eq!(
            (self.status, self.json()),
            (status, json!({ "error": cause }))
        );
    }
}

/// Builds a request. `route` is a method and a path, such as `GET /state`.
pub fn request(route: &str, headers: &[(&str, &str)], body: impl Into<Body>) -> Request<Body> {
    let (method, path) = route.split_once(' ').unwrap();
    let mut builder = Request::builder().method(method).uri(path);
    for (name, value) in headers {
        builder = builder.header(*name, value.as_bytes());
    }
    builder.body(body.into()).unwrap()
}

/// Returns the value of `key` in each item of a JSON list.
pub fn column(list: &Json, key: &str) -> Json {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[key].clone()).collect()
}

/// The API of a server that runs a [`FakeBackend`], for as long as the test's runtime does.
pub struct Rig {
    router: Router,
    game_address: SocketAddr,
    requests: RequestLog,
    folder: TempDir,
    pub notices: Notices,
    pub factory: Arc<FakeFactory>,
}

impl Rig {
    pub fn start() -> Self {
        let options = Options {
            ports: vec![0],
            ..Options::stepped()
        };
        let rules_handle = RulesHandle::new(RuleSet::default(), Journal::new(1 << 20));
        let notices = Notices::default();
        let server = Server::bind(options, rules_handle.clone(), notices.clone()).unwrap();

        let folder = TempDir::new().unwrap();
        let uploads = Uploads::new(folder.path().join("user"), true).unwrap();
        let factory = Arc::new(FakeFactory {
            scenarios_folder: uploads.scenarios_folder(),
            replays: Mutex::default(),
            failures: Mutex::default(),
        });
        let context = ApiContext {
            server: server.handle(),
            rules_handle,
            notices: notices.clone(),
            factory: factory.clone(),
            uploads,
            recording_paths: vec![folder.path().join("recording.tcap")],
        };
        let guard = Guard {
            is_on_loopback: true,
            access: AccessPolicy::default(),
        };

        let backend = FakeBackend::default();
        let rig = Self {
            router: guard.protect(routes::router(context)),
            game_address: server.addresses()[0],
            requests: backend.requests.clone(),
            folder,
            notices,
            factory,
        };
        tokio::spawn(server.run(Responder::Backend(Box::new(backend))));
        rig
    }

    /// Sends a request without a body.
    pub async fn call(&self, route: &str) -> Answer {
        self.send(route, "").await
    }

    /// Sends a request whose body is declared as JSON. Uploads ignore that declaration.
    pub async fn send(&self, route: &str, body: impl ToString) -> Answer {
        let headers = [("content-type", "application/json")];
        Answer::of(&self.router, request(route, &headers, body.to_string())).await
    }

    /// Sends a request to the game-engine port as a client does, and returns its reply.
    pub async fn send_as_client(&self, request: Table) -> Table {
        let stream = TcpStream::connect(self.game_address).await.unwrap();
        let mut client = Framed::new(stream, FrameCodec::default());
        let frame = Frame {
            framing: Framing::Binary,
            payload: msgpack::encode(&request, &Dialect::default()).into(),
        };
        client.send(frame).await.unwrap();
        msgpack::decode(&client.next().await.unwrap().unwrap().payload).unwrap()
    }

    /// Returns the requests that the first backend has handled since the last call.
    pub fn take_requests(&self) -> Vec<Table> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    /// Returns a path in the test's own folder, which holds the user folder as `user`.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Writes a file into the user folder, as the game does.
    pub fn write_user_file(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path("user")).unwrap();
        fs::write(self.path("user").join(name), text).unwrap();
    }
}
