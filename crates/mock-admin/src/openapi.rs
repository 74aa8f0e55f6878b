//! The table of the API's routes. Each row gives both a handler and its part of the OpenAPI
//! description.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, on};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value as Json, json};

use crate::{Api, Error, SERVICE};

type MakeSchema = fn(&mut SchemaGenerator) -> Schema;

/// The body of a request or a response.
#[derive(Clone, Copy)]
enum Content {
    Json(MakeSchema),
    /// The bytes of a file.
    File,
}

impl Content {
    fn json<T: JsonSchema>() -> Self {
        Self::Json(SchemaGenerator::subschema_for::<T>)
    }

    fn describe(self, schemas: &mut SchemaGenerator) -> Json {
        match self {
            Self::Json(make_schema) => {
                json!({ "application/json": { "schema": make_schema(schemas) } })
            }
            Self::File => {
                json!({ "application/octet-stream": { "schema": { "type": "string", "format": "binary" } } })
            }
        }
    }
}

/// One method on one path, as the description shows it.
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

    /// Each field of `T` is a parameter of the query.
    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        self.query = Some(T::json_schema);
        self
    }

    pub fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        self.body = Some(Content::json::<T>());
        self
    }

    pub fn takes_file(&mut self) -> &mut Self {
        self.body = Some(Content::File);
        self
    }

    pub fn returns<T: JsonSchema>(&mut self) -> &mut Self {
        self.returns_with_status::<T>(StatusCode::OK)
    }

    pub fn returns_with_status<T: JsonSchema>(&mut self, status: StatusCode) -> &mut Self {
        self.responses.push((status, Content::json::<T>()));
        self
    }

    pub fn returns_file(&mut self) -> &mut Self {
        self.responses.push((StatusCode::OK, Content::File));
        self
    }

    fn describe(&self, schemas: &mut SchemaGenerator) -> Json {
        let mut responses = Map::new();
        for (status, content) in &self.responses {
            let response = json!({ "description": status.canonical_reason(), "content": content.describe(schemas) });
            responses.insert(status.as_str().to_owned(), response);
        }
        let refusal = json!({ "description": "Refused", "content": Content::json::<Error>().describe(schemas) });
        responses.insert("default".to_owned(), refusal);
        let mut described = json!({
            "operationId": self.id,
            "tags": [self.tag],
            "summary": self.summary,
            "description": self.details,
            "parameters": self.parameters(schemas),
            "responses": responses,
        });
        if let Some(body) = self.body {
            described["requestBody"] =
                json!({ "required": true, "content": body.describe(schemas) });
        }
        described
    }

    fn parameters(&self, schemas: &mut SchemaGenerator) -> Vec<Json> {
        let mut parameters = Vec::new();
        for segment in self
            .path
            .split('/')
            .filter(|segment| segment.starts_with('{'))
        {
            let name = segment.trim_matches(['{', '*', '}']);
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

/// The routes that were added so far.
#[derive(Default)]
pub struct Routes {
    pub router: Router<Arc<Api>>,
    pub operations: Vec<Operation>,
    /// The heading under which the description lists the next routes.
    pub tag: &'static str,
}

impl Routes {
    /// `route` is a method and a path, such as `POST /step`.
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

/// The OpenAPI document of those operations.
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
        "info": { "title": SERVICE, "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
        },
        "security": [{}, { "token": [] }],
    })
}
