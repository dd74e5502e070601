//! Prints the help, the version and usage errors, and adapts the command for completions, where clap's own behaviour is
//! not what we want.

use clap::error::ErrorKind;
use clap::{Command, Error};

use super::stdout::{say, say_in_colour};

/// Prints what ended the parsing of arguments, which clap calls an error even if it is the help or the version. Returns
/// true for those two, and false for a usage error.
pub fn print(error: &Error, command: Command) -> bool {
    match error.kind() {
        ErrorKind::DisplayVersion => {
            say(command.render_version().trim_end());
            true
        }
        ErrorKind::DisplayHelp => {
            let help = error.render().ansi().to_string();
            say_in_colour(help.strip_suffix('\n').unwrap_or(&help));
            true
        }
        _ => {
            if asks_for_json() {
                print_as_json(error, command);
            }
            _ = error.print();
            false
        }
    }
}

fn print_as_json(error: &Error, command: Command) {
    // The arguments are parsed again, leniently, to learn the name of the env.
    let matches = command.ignore_errors(true).try_get_matches().ok();
    let env = matches.as_ref().and_then(|matches| {
        let (_, arguments) = matches.subcommand()?;
        arguments.try_get_one::<String>("env").ok()?
    });
    let text = error.to_string();
    let first_paragraph = text.split("\n\n").next().unwrap_or_default();
    let reason = first_paragraph.trim_start_matches("error: ");
    say(serde_json::json!({"env": env, "error": "UsageError", "message": reason}));
}

/// Whether the arguments ask for JSON output. This looks at the raw arguments, because clap stops at the first fault
/// and may not have reached the option.
fn asks_for_json() -> bool {
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    words.iter().any(|word| word == "--log=json" || word == "--format=json")
        || words.windows(2).any(|pair| matches!(&*pair[0], "--log" | "--format") && pair[1] == "json")
}

/// A copy of `command` without the hidden subcommands, which only konfig itself runs. The generator of completions
/// would offer them otherwise.
pub fn without_hidden(command: &Command) -> Command {
    let shown = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()).cloned();
    let bare = Command::new("konfig").version(env!("CARGO_PKG_VERSION")).propagate_version(true);
    bare.disable_version_flag(true).args(command.get_arguments().cloned()).subcommands(shown)
}
