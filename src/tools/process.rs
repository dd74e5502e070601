//! Runs a program with no shell, and turns its failure into a `ProcessError`.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::thread;

use crate::base::failure::{Failure, Kind, Result};
use crate::base::mask::without_logins;

const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const STDERR_TAIL_CHARS: usize = 2048;
const STDERR_FIELD: &str = "stderrTail";

pub struct Finished {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to its end with `input` on a pipe. Fails only if it could not be run.
pub fn run(command: &mut Command, input: &str) -> io::Result<Finished> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdin, stderr) = (child.stdin.take(), child.stderr.take());
    thread::scope(|scope| {
        // A failed write is ignored, since a program may exit without reading its input.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let stderr = scope.spawn(|| read_all(stderr));
        let stdout = read_all(child.stdout.take());
        if stdout.is_err() {
            // Nobody reads its output any more, so it might never end by itself.
            child.kill()?;
        }
        let code = child.wait()?.code().unwrap_or(-1);
        let stderr = stderr.join().ok().and_then(io::Result::ok).unwrap_or_default();
        Ok(Finished { code, stdout: stdout?, stderr })
    })
}

fn read_all(stream: Option<impl Read>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > MAX_OUTPUT_BYTES {
        return Err(io::Error::other(format!("it printed more than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The standard output of a run that exits with 0. A failure quotes only standard error, as the output may be secret.
pub fn output(command: &mut Command, input: &str) -> Result<String> {
    match run(command, input) {
        Ok(Finished { code: 0, stdout, .. }) => Ok(stdout),
        Ok(Finished { code, stderr, .. }) => Err(failure(command, code, &stderr)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(failure(command, -1, &format!("{} was not found on PATH", command.get_program().display())))
        }
        Err(error) => Err(failure(command, -1, &error.to_string())),
    }
}

/// Like [`output`], where printing nothing is a failure too.
pub fn non_blank_output(command: &mut Command, input: &str) -> Result<String> {
    let stdout = output(command, input)?;
    if stdout.trim().is_empty() { Err(failure(command, 0, "it printed nothing")) } else { Ok(stdout) }
}

fn failure(command: &Command, code: i32, stderr: &str) -> Failure {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let arguments = || command.get_args().filter_map(|word| word.to_str());
    let (line, stderr) = (without_logins(&line, arguments()), without_logins(stderr, arguments()));
    let tail_start = stderr.char_indices().nth_back(STDERR_TAIL_CHARS - 1).map_or(0, |(at, _)| at);
    let tail = &stderr[tail_start..];
    let detail = if tail.trim().is_empty() { String::new() } else { format!(": {}", tail.trim()) };
    Failure::new("ProcessError", format!("command `{line}` failed (exit {code}){detail}"))
        .with_kind(Kind::ProgramFailed)
        .field("command", line)
        .field("exitCode", code)
        .field(STDERR_FIELD, tail)
}

/// The end of what the program wrote to standard error, for a failure that [`output`] gave.
pub fn stderr_of(failure: &Failure) -> &str {
    failure.fields.iter().find(|(name, _)| name == STDERR_FIELD).map_or("", |(_, text)| text)
}
