//! Registers the API's routes. One call gives both a route's handler and its part of the OpenAPI
//! document, so that the two cannot drift apart.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, on};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value as Json, json};

use crate::context::{Api, SERVICE_NAME};
use crate::error::ApiError;

/// Makes the JSON schema of one type.
type MakeSchema = fn(&mut SchemaGenerator) -> Schema;

/// The body of a request or a response.
#[derive(Clone, Copy)]
enum Content {
    /// JSON with this schema.
    Json(MakeSchema),
    /// The bytes of a file.
    File,
}

impl Content {
    fn json<T: JsonSchema>() -> Self {
        Self::Json(SchemaGenerator::subschema_for::<T>)
    }

    /// Returns the OpenAPI `content` object.
    fn describe(self, schemas: &mut SchemaGenerator) -> Json {
        match self {
            Self::Json(make_schema) => {
                json!({ "application/json": { "schema": make_schema(schemas) } })
            }
            Self::File => {
                let schema = json!({ "type": "string", "format": "binary" });
                json!({ "application/octet-stream": { "schema": schema } })
            }
        }
    }
}

/// One method on one path, as the OpenAPI document shows it.
pub struct Operation {
    method: Method,
    path: &'static str,
    /// The handler's name, after which generated clients name their method.
    id: &'static str,
    tag: &'static str,
    summary: &'static str,
    details: &'static str,
    query: Option<MakeSchema>,
    body: Option<Content>,
    responses: Vec<(StatusCode, Content)>,
}

impl Operation {
    /// Adds a paragraph below the summary.
    pub fn details(&mut self, text: &'static str) -> &mut Self {
        self.details = text;
        self
    }

    /// Declares each field of `T` as a query parameter.
    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        self.query = Some(T::json_schema);
        self
    }

    /// Declares `T` as the JSON body of the request.
    pub fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        self.body = Some(Content::json::<T>());
        self
    }

    /// Declares that the body of the request is the bytes of a file.
    pub fn takes_file(&mut self) -> &mut Self {
        self.body = Some(Content::File);
        self
    }

    /// Declares `T` as the JSON body of a successful response.
    pub fn returns<T: JsonSchema>(&mut self) -> &mut Self {
        self.returns_with_status::<T>(StatusCode::OK)
    }

    /// Declares `T` as the JSON body of a response with `status`.
    pub fn returns_with_status<T: JsonSchema>(&mut self, status: StatusCode) -> &mut Self {
        self.responses.push((status, Content::json::<T>()));
        self
    }

    /// Declares that a successful response is the bytes of a file.
    pub fn returns_file(&mut self) -> &mut Self {
        self.responses.push((StatusCode::OK, Content::File));
        self
    }

    /// Returns the OpenAPI operation object.
    fn describe(&self, schemas: &mut SchemaGenerator) -> Json {
        let mut responses = Map::new();
        for (status, content) in &self.responses {
            let response = json!({
                "description": status.canonical_reason(),
                "content": content.describe(schemas),
            });
            responses.insert(status.as_str().to_owned(), response);
        }
        let refusal = json!({
            "description": "Refused",
            "content": Content::json::<ApiError>().describe(schemas),
        });
        responses.insert("default".to_owned(), refusal);

        let mut operation = json!({
            "operationId": self.id,
            "tags": [self.tag],
            "summary": self.summary,
            "description": self.details,
            "parameters": self.parameters(schemas),
            "responses": responses,
        });
        if let Some(body) = self.body {
            operation["requestBody"] =
                json!({ "required": true, "content": body.describe(schemas) });
        }
        operation
    }

    /// Returns the OpenAPI parameter objects: those in the path, and then those of the query.
    fn parameters(&self, schemas: &mut SchemaGenerator) -> Vec<Json> {
        let mut parameters = Vec::new();
        for segment in self.path.split('/') {
            if !segment.starts_with('{') {
                continue;
            }
            let name = segment.trim_matches(['{', '*', '}']);
            // A rule's id is the only number in any path.
            let schema = if name == "id" {
                u64::json_schema(schemas)
            } else {
                String::json_schema(schemas)
            };
            parameters
                .push(json!({ "name": name, "in": "path", "required": true, "schema": schema }));
        }

        if let Some(make_schema) = self.query {
            let query = make_schema(schemas).to_value();
            for (name, schema) in query["properties"].as_object().into_iter().flatten() {
                parameters.push(json!({ "name": name, "in": "query", "schema": schema }));
            }
        }
        parameters
    }
}

/// The routes that were added so far, as a router and as OpenAPI operations.
#[derive(Default)]
pub struct Routes {
    pub router: Router<Arc<Api>>,
    pub operations: Vec<Operation>,
    /// The heading under which the OpenAPI document lists the routes that are added next.
    pub tag: &'static str,
}

impl Routes {
    /// Adds a route, and returns its operation so that its bodies can be declared.
    ///
    /// `route` is a method and a path, such as `POST /step`. The name of the `handler` function
    /// becomes the `operationId`, so renaming a handler changes the API.
    pub fn add<T: 'static>(
        &mut self,
        route: &'static str,
        handler: impl Handler<T, Arc<Api>>,
        summary: &'static str,
    ) -> &mut Operation {
        let (method, path) = route
            .split_once(' ')
            .expect("every route has a method and a path");
        let method: Method = method.parse().expect("every route names a method");
        let filter =
            MethodFilter::try_from(method.clone()).expect("every route's method is a standard one");
        let id = std::any::type_name_of_val(&handler)
            .rsplit("::")
            .next()
            .unwrap_or_default();
        self.router = std::mem::take(&mut self.router).route(path, on(filter, handler));
        self.operations.push_mut(Operation {
            method,
            path,
            id,
            tag: self.tag,
            summary,
            details: "",
            query: None,
            body: None,
            responses: Vec::new(),
        })
    }
}

/// Builds the OpenAPI document.
pub fn describe(operations: &[Operation]) -> Json {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();

    let mut paths = json!({});
    for operation in operations {
        // OpenAPI has no way to say that a parameter may hold slashes.
        let path = operation.path.replace("{*", "{");
        paths[path][operation.method.as_str().to_lowercase()] = operation.describe(&mut schemas);
    }

    json!({
        "openapi": "3.1.0",
        "info": { "title": SERVICE_NAME, "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
        },
        // The empty requirement makes the token optional.
        "security": [{}, { "token": [] }],
    })
}
