//! One libFuzzer program for all targets, so that it is linked once. `FUZZ_TARGET` names the one to
//! run.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<hardening::Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = hardening::TARGETS.iter().find(|(name, _)| *name == wanted);
    found
        .expect("set FUZZ_TARGET to the name of a folder in crates/hardening/corpus")
        .1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    TARGET(input);
});
