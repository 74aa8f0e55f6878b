//! The JSON Schemas of the data files, made from the types that read them.

use schemars::{JsonSchema, schema_for};
use serde_json::{Value, json};

use super::file::FORMAT;
use super::level_file::LevelFile;
use super::scenario_file::ScenarioFile;
use super::vehicle_model::ModelFile;

/// Returns the text of the schema for the data files that `T` reads.
fn schema_text<T: JsonSchema>() -> String {
    let mut schema = schema_for!(T).to_value();
    // Every file needs `format`, which is removed before `T` sees the document.
    schema["properties"]["format"] = json!({ "const": FORMAT });
    let mut required = schema["required"].as_array().cloned().unwrap_or_default();
    required.push(json!("format"));
    schema["required"] = Value::Array(required);
    format!("{schema:#}\n")
}

/// Run `UPDATE_SCHEMAS=1 cargo test -p sim-content schemas` to regenerate the files.
#[test]
fn shipped_schemas_match_the_file_types() {
    let schemas = [
        ("vehicle", schema_text::<ModelFile>()),
        ("level", schema_text::<LevelFile>()),
        ("scenario", schema_text::<ScenarioFile>()),
    ];
    for (name, schema) in schemas {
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
