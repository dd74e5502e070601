//! Keys for the real sops, and decrypting what konfig wrote.

use super::project::{Project, Run};
use super::tools;

/// The secret key and the recipient.
pub fn age_key() -> (String, String) {
    let output = Run::of(&mut tools::command("age-keygen")).succeeds().stdout;
    let word = |start: &str| output.split_whitespace().find(|word| word.starts_with(start)).unwrap().to_owned();
    (word("AGE-SECRET-KEY-"), word("age1"))
}

/// Also checks the MAC.
#[track_caller]
pub fn decrypt(yaml: &str, key: &str) -> String {
    let folder = Project::empty();
    let file = folder.write("secret.yaml", yaml).path("secret.yaml");
    Run::of(tools::command("sops").arg("--decrypt").arg(file).env("SOPS_AGE_KEY", key)).succeeds().stdout
}
