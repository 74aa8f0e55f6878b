//! `docs/coverage.md` is made from the catalogue. `UPDATE_DOCS=1 cargo test coverage` writes it
//! anew.

use std::fmt::Write;

use tcom_protocol::catalogue::{Entry, Support, entries};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/coverage.md");
const MEANINGS: [(Support, &str); 4] = [
    (Support::Modelled, "It acts on the world, or reads it."),
    (Support::Stored, "What it sets can be read back."),
    (
        Support::Acknowledged,
        "It has no effect that the game's protocol shows either.",
    ),
    (
        Support::Refused,
        "It gets the game's \"not handled\" error with the reason, and raises a notice.",
    ),
];

fn lower(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn page() -> Result<String, std::fmt::Error> {
    let mut page = String::from(
        "# Coverage\n\nEvery request type, and how far the simulation serves it. Any other type is shown to \
         [your Lua modules](lua.md#your-own-modules),\nand is then refused. This page is generated from \
         [the catalogue](../crates/tcom-protocol/src/catalogue.txt).\n\n| Support | Rows | Meaning |\n|---|---|---|\n",
    );
    for (support, meaning) in MEANINGS {
        let count = entries()
            .iter()
            .filter(|entry| entry.support == support)
            .count();
        writeln!(page, "| {} | {count} | {meaning} |", lower(support))?;
    }
    for family in entries().chunk_by(|one, next| one.family == next.family) {
        writeln!(
            page,
            "\n## {}\n\n| Request | Port | Support | Reason |\n|---|---|---|---|",
            family[0].family
        )?;
        for Entry {
            request,
            when_set,
            port,
            support,
            reason,
            ..
        } in family
        {
            let field = when_set
                .map(|field| format!(" with `{field}`"))
                .unwrap_or_default();
            writeln!(
                page,
                "| `{request}`{field} | {} | {} | {} |",
                lower(port),
                lower(support),
                reason.unwrap_or("")
            )?;
        }
    }
    Ok(page)
}

#[test]
fn the_coverage_page_is_that_of_the_catalogue() {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, page().unwrap()).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(PATH).unwrap().replace("\r\n", "\n"),
        page().unwrap()
    );
}

#[test]
fn few_requests_are_refused_and_each_without_an_effect_has_its_reason() {
    assert!(
        entries()
            .iter()
            .filter(|entry| entry.support == Support::Refused)
            .count()
            <= 5
    );
    for entry in entries() {
        assert_eq!(
            entry.reason.is_some(),
            matches!(entry.support, Support::Acknowledged | Support::Refused),
            "{entry:?}"
        );
    }
}
