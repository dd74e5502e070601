//! `cargo bench` measures every figure of docs/performance.md; `cargo bench -- validate` only those of that name.

mod commands;
mod controller;
mod measure;
mod rig;
#[path = "../../tests/konfig/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

const BENCHMARKS: &[(&str, fn())] = &[
    ("validate", commands::validate),
    ("build", commands::build),
    ("cache-hit", commands::cache_hit),
    ("scaling", commands::scaling),
    ("releases", commands::releases),
    ("webhook", controller::webhook),
    ("shared-branch", controller::shared_branch),
    ("history", controller::history),
    ("fleet", controller::fleet),
    ("soak", controller::soak),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let names: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    assert!(wanted.iter().all(|name| names.contains(&name.as_str())), "the benchmarks are {names:?}");
    println!("| Work | Median, and how many times as fast konfig is |\n| --- | --- |");
    for (_, run) in BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        run();
    }
}
