//! One libFuzzer program for all targets, so that linking happens only once. The variable
//! `FUZZ_TARGET` names the target to run.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<hardening::FuzzTarget> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let (_, target) = hardening::TARGETS
        .iter()
        .find(|(name, _)| *name == wanted)
        .expect("set FUZZ_TARGET to the name of a folder in crates/hardening/corpus");
    *target
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    TARGET(input);
});
