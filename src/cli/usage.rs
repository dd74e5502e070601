//! Where we want other answers than clap's own: the version, usage errors and completions.

use clap::error::ErrorKind;
use clap::{Command, Error};

use super::terminal::say;

/// Prints the help, the version or the usage error that ended parsing. False for the last.
pub fn answer(refusal: &Error, command: Command) -> bool {
    if refusal.kind() == ErrorKind::DisplayVersion {
        say(command.render_version().trim_end());
        return true;
    }
    if refusal.use_stderr() && asks_for_json() {
        let matches = command.ignore_errors(true).try_get_matches().ok();
        let env = matches.as_ref().and_then(|it| it.subcommand()?.1.try_get_one::<String>("env").ok()?);
        let text = refusal.to_string();
        let reason = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        say(serde_json::json!({"env": env, "error": "UsageError", "message": reason}));
    }
    refusal.print().is_ok() && !refusal.use_stderr()
}

/// Read from the words themselves, as parsing stops at the first fault.
fn asks_for_json() -> bool {
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    words.iter().any(|word| word == "--log=json" || word == "--format=json")
        || words.windows(2).any(|pair| matches!(&*pair[0], "--log" | "--format") && pair[1] == "json")
}

/// The generator of completions would offer the subcommands that only konfig itself runs.
pub fn without_hidden(command: &Command) -> Command {
    let shown = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()).cloned();
    let bare = Command::new("konfig").version(env!("CARGO_PKG_VERSION")).propagate_version(true);
    bare.disable_version_flag(true).args(command.get_arguments().cloned()).subcommands(shown)
}
