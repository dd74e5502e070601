//! All that the command line prints outside its reports: errors, warnings, project logs and progress.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish};

use crate::base::failure::{Failure, Place, Result};
use crate::world::{Observer, Surroundings};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const GUTTER: Style = AnsiColor::Blue.on_default().bold();
/// Characters of a source line shown on each side of the place.
const EXCERPT_REACH: usize = 80;

/// The user's own files and environment, with logs, warnings and progress on standard error.
pub fn surroundings() -> Result<Surroundings> {
    Surroundings::local(Arc::new(Terminal::default()))
}

pub fn warn(text: impl Display) {
    _ = writeln!(anstream::stderr(), "{WARNING}warning:{WARNING:#} {text}");
}

/// Prints the tag, message and fields of each link of the chain, and on a terminal the source line too.
pub fn report(failure: &Failure) {
    let mut out = anstream::stderr().lock();
    let mut shown = None;
    for (depth, link) in failure.chain().enumerate() {
        let separator = if link.message.is_empty() { "" } else { ": " };
        let lead = if depth == 0 { "error" } else { "caused by" };
        _ = writeln!(out, "{ERROR}{lead}:{ERROR:#} {}{separator}{}", link.tag, link.message_with_hint());
        link.extra_fields().for_each(|(name, value)| _ = writeln!(out, "    {name}: {value}"));
        if let Some(place) = link.place.as_ref().filter(|place| shown.replace(*place) != Some(*place)) {
            _ = writeln!(out, "  {GUTTER}-->{GUTTER:#} {place}");
            _ = write!(
                out,
                "{}",
                std::io::stderr().is_terminal().then(|| excerpt(place)).flatten().unwrap_or_default()
            );
        }
    }
}

fn excerpt(place: &Place) -> Option<String> {
    let column = (place.column as usize).saturating_sub(1);
    let skipped = column.saturating_sub(EXCERPT_REACH);
    let visible = place.excerpt.as_ref()?.chars().skip(skipped).take(2 * EXCERPT_REACH);
    let line: String = visible.map(|c| if c.is_control() { ' ' } else { c }).collect();
    let (number, indent) = (place.line.to_string(), " ".repeat(column - skipped));
    let blank = " ".repeat(number.len());
    Some(format!("{GUTTER} {number} |{GUTTER:#} {line}\n{GUTTER} {blank} |{GUTTER:#} {indent}{ERROR}^{ERROR:#}\n"))
}

#[derive(Default)]
struct Terminal {
    /// Draws only on a terminal.
    progress: OnceLock<MultiProgress>,
}

impl Terminal {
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

    fn warning(&self, text: &str) {
        self.print(|| warn(text));
    }

    fn downloading(&self, chart: &str) -> Box<dyn Send> {
        let spinner = self.progress.get_or_init(MultiProgress::new).add(ProgressBar::new_spinner());
        let spinner = spinner.with_finish(ProgressFinish::AndClear);
        spinner.set_message(format!("Downloading {chart}"));
        spinner.enable_steady_tick(Duration::from_millis(100));
        Box::new(spinner)
    }
}
