//! The JSON Schemas of the data files, made from the types that read them.

use schemars::{JsonSchema, schema_for};
use serde_json::{Value, json};

use super::file::FORMAT;
use super::level::LevelFile;
use super::model::ModelFile;
use super::scenario::ScenarioFile;

fn schema<T: JsonSchema>() -> String {
    let mut schema = schema_for!(T).to_value();
    schema["properties"]["format"] = json!({ "const": FORMAT });
    let required = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .cloned()
        .chain([json!("format")]);
    schema["required"] = required.collect::<Value>();
    format!("{schema:#}\n")
}

/// `UPDATE_SCHEMAS=1 cargo test schemas` writes them anew.
#[test]
fn the_shipped_schemas_are_those_of_the_readers() {
    let all = [
        ("vehicle", schema::<ModelFile>()),
        ("level", schema::<LevelFile>()),
        ("scenario", schema::<ScenarioFile>()),
    ];
    for (name, schema) in all {
        let path = format!(
            "{}/../../docs/schemas/{name}.json",
            env!("CARGO_MANIFEST_DIR")
        );
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &schema).unwrap();
        }
        assert_eq!(std::fs::read_to_string(&path).unwrap(), schema, "{path}");
    }
}
