//! The sandbox's string functions against those of Lua itself, under a fixed seed.

use mlua::{Lua, LuaOptions, StdLib};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use super::{Budget, Interpreter};

/// All results of each function as one text. Of an error, only that there was one.
const PROBE: &str = r#"
    local function show(ok, ...)
      local shown = { ... }
      for index = 1, select('#', ...) do shown[index] = tostring(shown[index]) end
      return ok and table.concat(shown, '|') or 'error'
    end
    local function all()
      local found = {}
      for one, other in text:gmatch(pattern) do found[#found + 1] = one .. '/' .. tostring(other) end
      return table.concat(found, ',')
    end
    -- Lua overlooks an unfinished capture for as long as nothing reads it.
    if not pcall(string.gsub, text, pattern, type) then return 'malformed' end
    return table.concat({
      show(pcall(string.find, text, pattern, start)), show(pcall(string.find, text, pattern, start, true)),
      show(pcall(string.match, text, pattern, start)), show(pcall(all)),
      show(pcall(string.gsub, text, pattern, '<%0%1%%>')), show(pcall(string.gsub, text, pattern, { a = 1, b = false }, start)),
      show(pcall(string.gsub, text, pattern, function(_, second) return second end)),
    }, '\n')"#;

#[test]
fn patterns_match_as_in_lua() {
    let pieces: Vec<_> = "a b a b . %a %d %S %. [ab] [^a] [a-c%d] []a] * + - ? * ( ) ( ) () ^ $ %b() %f[%w] %1 % [ 1"
        .split(' ')
        .collect();
    let joined = |pieces: Vec<&'static str>, most| {
        prop::collection::vec(select(pieces), 0..most).prop_map(|all| all.concat())
    };
    let cases = (
        joined("a a b b c 1 . ( ) _ ]".split(' ').collect(), 9),
        joined(pieces, 6),
        -3..6,
    );
    let (own, stock) = (
        Interpreter::new(None, 0).unwrap(),
        Lua::new_with(StdLib::STRING | StdLib::TABLE, LuaOptions::default()).unwrap(),
    );
    let config = ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&cases, |(text, pattern, start)| {
        let chunk = format!("local text, pattern, start = '{text}', '{pattern}', {start} {PROBE}");
        let found = own
            .call(
                "chunk",
                &chunk.clone().into(),
                &mut Budget::full(),
                &mut |_| (Ok(Default::default()), 0),
            )
            .unwrap();
        prop_assert_eq!(
            found["result"].as_text().unwrap(),
            stock.load(chunk).call::<String>(()).unwrap()
        );
        Ok(())
    });
    outcome.unwrap();
}
