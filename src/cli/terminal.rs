//! What the command line prints on standard error: errors, warnings, project logs and progress.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish};

use crate::base::failure::{Failure, Place, Result};
use crate::base::lock;
use crate::base::text::printable;
use crate::manifest::Warning;
use crate::world::{Observer, Surroundings};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const GUTTER: Style = AnsiColor::Blue.on_default().bold();
/// How many characters of a source line are shown on each side of the column at fault.
const EXCERPT_REACH: usize = 80;

/// Surroundings in which a render sees the user's own files and environment, and sends its logs, warnings and progress
/// to standard error.
pub fn surroundings() -> Result<Surroundings> {
    Surroundings::local(Arc::new(Terminal::default()))
}

/// What starts each warning and error. It names the env while a command works through several, since standard error
/// may be read apart from standard output.
static LABEL: Mutex<String> = Mutex::new(String::new());

/// Runs `work`, and names `env` in the warnings and errors that it prints.
pub fn about_env<T>(env: &str, work: impl FnOnce() -> T) -> T {
    *lock(&LABEL) = format!("[{}] ", printable(env));
    let result = work();
    lock(&LABEL).clear();
    result
}

pub fn label() -> String {
    lock(&LABEL).clone()
}

pub fn warn(text: impl Display) {
    _ = writeln!(anstream::stderr(), "{}{WARNING}warning:{WARNING:#} {text}", label());
}

pub fn note(text: impl Display) {
    _ = writeln!(anstream::stderr(), "{}{GUTTER}note:{GUTTER:#} {text}", label());
}

/// Prints the tag, message, fields and place of a failure and of each of its causes. On a terminal, it also shows the
/// source line.
pub fn report(failure: &Failure) {
    let mut out = anstream::stderr().lock();
    let mut last_place = None;
    for (depth, link) in failure.chain().enumerate() {
        let separator = if link.message.is_empty() { "" } else { ": " };
        let (label, lead) = if depth == 0 { (label(), "error") } else { (String::new(), "caused by") };
        _ = writeln!(out, "{label}{ERROR}{lead}:{ERROR:#} {}{separator}{}", link.tag, link.message_with_hint());
        for (name, value) in link.extra_fields() {
            _ = writeln!(out, "    {name}: {value}");
        }
        if let Some(place) = &link.place
            && last_place != Some(place)
        {
            last_place = Some(place);
            _ = writeln!(out, "  {GUTTER}-->{GUTTER:#} {place}");
            if std::io::stderr().is_terminal()
                && let Some(excerpt) = excerpt(place)
            {
                _ = write!(out, "{excerpt}");
            }
        }
    }
}

/// The source line of `place`, with a caret under its column.
fn excerpt(place: &Place) -> Option<String> {
    let column = (place.column as usize).saturating_sub(1);
    let skipped = column.saturating_sub(EXCERPT_REACH);
    let visible = place.excerpt.as_ref()?.chars().skip(skipped).take(2 * EXCERPT_REACH);
    let line: String = visible.map(|c| if c.is_control() { ' ' } else { c }).collect();
    let number = place.line.to_string();
    let indent = " ".repeat(column - skipped);
    let blank = " ".repeat(number.len());
    Some(format!("{GUTTER} {number} |{GUTTER:#} {line}\n{GUTTER} {blank} |{GUTTER:#} {indent}{ERROR}^{ERROR:#}\n"))
}

#[derive(Default)]
struct Terminal {
    /// The spinners of chart downloads. They are drawn only if standard error is a terminal.
    progress: OnceLock<MultiProgress>,
}

impl Terminal {
    /// Hides the spinners while `print` runs, so that they do not overwrite its text.
    fn print(&self, print: impl FnOnce()) {
        match self.progress.get() {
            Some(progress) => progress.suspend(print),
            None => print(),
        }
    }
}

impl Observer for Terminal {
    fn log(&self, line: &str) {
        self.print(|| _ = writeln!(std::io::stderr(), "{line}"));
    }

    fn warning(&self, warning: &Warning) {
        self.print(|| warn(warning));
    }

    fn downloading(&self, chart: &str) -> Box<dyn Send> {
        let spinner = self.progress.get_or_init(MultiProgress::new).add(ProgressBar::new_spinner());
        let spinner = spinner.with_finish(ProgressFinish::AndClear);
        spinner.set_message(format!("Downloading {chart}"));
        spinner.enable_steady_tick(Duration::from_millis(100));
        Box::new(spinner)
    }
}
