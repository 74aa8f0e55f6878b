//! `docs/coverage.md` is made from the declarations of the messages.
//! `UPDATE_DOCS=1 cargo test coverage` writes the page anew.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use tcom_protocol::ProtocolVersion;
use tcom_protocol::messages::{Declaration, Family, MessageType, Purpose, Support};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/coverage.md");
const INTRODUCTION: &str = "# Coverage

This page lists every request type, and how far the simulation serves it. Any other type is shown to
[your Lua modules](lua.md#your-own-modules), and is then refused. The page is generated from
[the declarations of the messages](../crates/tcom-protocol/src/messages).

*Protocols* are the versions whose BeamNGpy sends the request. *Purpose* tells a [replay](replay.md)
whether the request is sent for its reply (query), for its effect (setter) or for both. *Keys* are
the fields that clients send beside `type` and `_id`.
";
const GAME_RELEASES_INTRODUCTION: &str = "
## Requests by game release

Under `--protocol`, a request that the game of that protocol lacks gets the \"not handled\" error. A game
has the requests that its client sends, apart from those below. The scripts of the releases 0.33 and
0.39 settle v1.22 and v1.27, and the other protocols are inferred.
";
const MEANINGS: [(&str, &str); 4] = [
    ("modelled", "The request acts on the world, or reads it."),
    (
        "stored",
        "The request sets something that can only be read back.",
    ),
    (
        "acknowledged",
        "The request has no effect that the game's protocol would show.",
    ),
    (
        "refused",
        "The request gets the game's \"not handled\" error, and raises a notice.",
    ),
];

/// The word for a level of support, and the reason that goes with it.
fn describe(support: Support) -> (&'static str, &'static str) {
    match support {
        Support::Modelled => ("modelled", ""),
        Support::Stored => ("stored", ""),
        Support::Acknowledged(reason) => ("acknowledged", reason),
        Support::Refused(reason) => ("refused", reason),
    }
}

fn request_title(declaration: &Declaration) -> String {
    match declaration.when_set {
        Some(field) => format!("`{}` with `{field}`", declaration.name),
        None => format!("`{}`", declaration.name),
    }
}

fn describe_range(range: &RangeInclusive<ProtocolVersion>) -> String {
    if range.start() == range.end() {
        range.start().to_string()
    } else {
        format!("{} to {}", range.start(), range.end())
    }
}

/// Lists the requests that games have under other protocols than those whose clients send them.
fn write_game_releases(page: &mut String) -> std::fmt::Result {
    let mut requests_by_protocols = BTreeMap::<_, Vec<_>>::new();
    for declaration in MessageType::all().map(MessageType::declaration) {
        let mut protocols = describe_range(&declaration.game_releases);
        if let Some(version) = declaration.missing_under {
            write!(protocols, ", but not {version}")?;
        } else if declaration.releases.as_ref() == Some(&declaration.game_releases) {
            continue;
        }
        let requests = requests_by_protocols.entry(protocols).or_default();
        requests.push(request_title(declaration));
    }

    writeln!(page, "{GAME_RELEASES_INTRODUCTION}")?;
    writeln!(page, "| Protocols of the game | Requests |\n|---|---|")?;
    for (protocols, requests) in requests_by_protocols {
        writeln!(page, "| {protocols} | {} |", requests.join(", "))?;
    }
    Ok(())
}

fn row(declaration: &Declaration) -> String {
    let request = request_title(declaration);
    let port = format!("{:?}", declaration.port).to_lowercase();
    let protocols = match &declaration.releases {
        None => "none".to_owned(),
        Some(range) => describe_range(range),
    };
    let mut purpose = match declaration.purpose {
        Purpose::Query => "query",
        Purpose::Setter => "setter",
        Purpose::SetterWithResult => "both",
    }
    .to_owned();
    if let Some(flag) = declaration.query_flag {
        purpose += &format!(", or query with `{flag}`");
    }
    let mut keys = [declaration.keys, declaration.flags].concat();
    keys.sort_unstable();
    let keys = keys.join(", ");
    let (support, reason) = describe(declaration.support);
    format!("| {request} | {port} | {protocols} | {purpose} | {support} | {keys} | {reason} |")
}

fn page() -> Result<String, std::fmt::Error> {
    let mut page = format!("{INTRODUCTION}\n| Support | Rows | Meaning |\n|---|---|---|\n");
    for (word, meaning) in MEANINGS {
        let count = MessageType::all()
            .filter(|message| describe(message.declaration().support).0 == word)
            .count();
        writeln!(page, "| {word} | {count} | {meaning} |")?;
    }
    for family in Family::all() {
        writeln!(page, "\n## {}\n", family.title)?;
        writeln!(
            page,
            "| Request | Port | Protocols | Purpose | Support | Keys | Reason |"
        )?;
        writeln!(page, "|---|---|---|---|---|---|---|")?;
        for message in family.messages {
            writeln!(page, "{}", row(message.declaration()))?;
        }
    }
    write_game_releases(&mut page)?;
    Ok(page)
}

#[test]
fn the_coverage_page_matches_the_declarations() {
    let page = page().unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, &page).unwrap();
    }
    let stored = std::fs::read_to_string(PATH).unwrap();
    assert_eq!(stored.replace("\r\n", "\n"), page);
}

#[test]
fn few_requests_are_refused_and_all_of_them_by_one_family() {
    for message in MessageType::all() {
        let is_in_family = matches!(message, MessageType::Refused(_));
        assert_eq!(
            message.declaration().is_refused(),
            is_in_family,
            "{message:?}"
        );
    }
    assert!(
        MessageType::all()
            .filter(|message| message.declaration().is_refused())
            .count()
            <= 5
    );
}
