//! Compares the sandbox's string functions with those of Lua itself, under a fixed seed.

use mlua::{Lua, LuaOptions, StdLib};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use tcom_protocol::Table;

use crate::meter::Budget;
use crate::{Interpreter, Served};

/// The pieces that random texts are made of, separated by spaces. A repeated piece is more likely.
const TEXT_PIECES: &str = "a a b b c 1 . ( ) _ ]";
/// The pieces that random patterns are made of, separated by spaces.
const PATTERN_PIECES: &str =
    "a b a b . %a %d %S %. [ab] [^a] [a-c%d] []a] * + - ? * ( ) ( ) () ^ $ %b() %f[%w] %1 % [ 1";

/// A chunk that applies each string function to the locals `text`, `pattern` and `start`, and
/// returns all results as one text. An error shows only as the word `error`.
const DESCRIBE_RESULTS: &str = r#"
    local function show(ok, ...)
      local shown = { ... }
      for index = 1, select('#', ...) do shown[index] = tostring(shown[index]) end
      return ok and table.concat(shown, '|') or 'error'
    end
    local function allMatches()
      local found = {}
      for first, second in text:gmatch(pattern) do
        found[#found + 1] = first .. '/' .. tostring(second)
      end
      return table.concat(found, ',')
    end
    -- Lua overlooks an unfinished capture for as long as nothing reads it.
    if not pcall(string.gsub, text, pattern, type) then return 'malformed' end
    return table.concat({
      show(pcall(string.find, text, pattern, start)),
      show(pcall(string.find, text, pattern, start, true)),
      show(pcall(string.match, text, pattern, start)),
      show(pcall(allMatches)),
      show(pcall(string.gsub, text, pattern, '<%0%1%%>')),
      show(pcall(string.gsub, text, pattern, { a = 1, b = false }, start)),
      show(pcall(string.gsub, text, pattern, function(_, second) return second end)),
    }, '\n')"#;

/// Generates strings that are made of fewer than `count_limit` of `pieces`.
fn strings_of(pieces: &'static str, count_limit: usize) -> impl Strategy<Value = String> {
    let pieces: Vec<_> = pieces.split(' ').collect();
    prop::collection::vec(select(pieces), 0..count_limit).prop_map(|chosen| chosen.concat())
}

#[test]
fn patterns_match_as_in_lua() {
    let sandbox = Interpreter::new(None, 0).unwrap();
    let stock_lua = Lua::new_with(StdLib::STRING | StdLib::TABLE, LuaOptions::default()).unwrap();
    let cases = (
        strings_of(TEXT_PIECES, 9),
        strings_of(PATTERN_PIECES, 6),
        -3..6,
    );
    let config = ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };

    let result = TestRunner::new(config).run(&cases, |(text, pattern, start)| {
        let chunk = format!(
            "local text, pattern, start = '{text}', '{pattern}', {start} {DESCRIBE_RESULTS}"
        );
        let mut serve = |_| Served {
            result: Ok(Table::default()),
            extra_instructions: 0,
        };
        let actual = sandbox
            .call(
                "chunk",
                &chunk.clone().into(),
                &mut Budget::full(),
                &mut serve,
            )
            .unwrap();
        let expected: String = stock_lua.load(chunk).call(()).unwrap();
        prop_assert_eq!(actual["result"].as_text().unwrap(), expected);
        Ok(())
    });
    result.unwrap();
}
