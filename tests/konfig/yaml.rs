//! kubectl reads back what the emitter writes. The property test with our own reader lies beside the emitter.

use serde_json::{Value, json};

use crate::support::project::{Project, Run, env_of};
use crate::support::tools;

const PIECES: [&str; 34] = [
    "\n",
    "\n",
    " ",
    " ",
    "\t",
    "\r",
    "\"",
    "'",
    "\\",
    ":",
    "#",
    "-",
    "?",
    "0",
    "1",
    "7",
    ".",
    "_",
    "e",
    "x",
    "o",
    "yes",
    "~",
    "<<",
    "---",
    "|",
    "[",
    "&",
    "é",
    "😀",
    "\u{85}",
    "\u{2028}",
    "\u{7F}",
    "a word that makes the text a long one",
];

fn text(random: &mut fastrand::Rng) -> String {
    (0..random.usize(0..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn value(random: &mut fastrand::Rng, depth: u8) -> Value {
    match random.u8(if depth < 3 { 0..10 } else { 3..10 }) {
        0 => (0..random.usize(0..4)).map(|_| value(random, depth + 1)).collect(),
        1 | 2 => (0..random.usize(0..4)).map(|_| (text(random), value(random, depth + 1))).collect(),
        3 => [json!(random.i32(..)), json!(random.bool()), json!(f64::from(random.i16(..)) + 0.25)][random.usize(..3)]
            .clone(),
        _ => text(random).into(),
    }
}

#[test]
fn kubectl_reads_what_is_written_as_the_same_value() {
    let mut random = fastrand::Rng::with_seed(3);
    let specs: Vec<_> = (0..600).map(|_| json!({"value": value(&mut random, 0)})).collect();
    let objects = r#"specs.map((spec, n) => ({ apiVersion: "test.example/v1", kind: "Sample", metadata: { name: `s${1000 + n}` }, spec }))"#;
    let project = Project::with_env(&format!("import specs from '../specs.json'\n{}", env_of(objects)));
    project.write("specs.json", json!(specs).to_string()).run(&["build", "prod"]).succeeds();

    let mut kubectl = tools::command("kubectl");
    kubectl
        .args(["label", "--local", "--output=json", "--filename=out/prod/main", "read=yes"])
        .current_dir(project.root());
    let printed = Run::of(kubectl.env("KUBECONFIG", "/dev/null")).succeeds().stdout;
    let read: Vec<Value> = serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect();
    assert_eq!(read.len(), specs.len());
    for (object, spec) in read.iter().zip(&specs) {
        assert_eq!(&object["spec"], spec, "in {}", object["metadata"]["name"]);
    }
}
