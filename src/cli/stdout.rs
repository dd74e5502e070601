//! Standard output. Every command prints its report through this module.
//!
//! A write that fails does not stop the command, which may be halfway through changing files. The error is kept, and
//! [`check`] turns it into a failure once the command has ended.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::sync::OnceLock;

use anstream::{AutoStream, ColorChoice};

use crate::base::failure::{Failure, Result};

/// Why a write failed. Nothing more is written after that, so the output may be cut short but has no gap.
static WRITE_ERROR: OnceLock<io::Error> = OnceLock::new();

/// Prints `text` and a line break.
pub fn say(text: impl Display) {
    if WRITE_ERROR.get().is_none()
        && let Err(error) = write(&format!("{text}\n"))
    {
        _ = WRITE_ERROR.set(error);
    }
}

/// Like [`say`], for text with ANSI colours. They are removed unless the terminal or the environment asks for colour.
pub fn say_in_colour(text: &str) {
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => say(anstream::adapter::strip_str(text)),
        _ => say(text),
    }
}

/// Fails if some of the output could not be written. A reader that has closed the pipe, as `head` does, is no error.
pub fn check() -> Result<()> {
    match WRITE_ERROR.get() {
        Some(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new("OutputError", format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to a copy of the descriptor, because [`io::Stdout`] reports success if it is not open for writing.
fn write(text: &str) -> io::Result<()> {
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    output.write_all(text.as_bytes())
}
