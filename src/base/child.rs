//! How the controller starts a child process of its own binary, and how the two talk. Renders and git connections both
//! run in such children.
//!
//! Messages travel over the child's standard input and output. Each is a frame: its length as a big-endian `u64`, then
//! MessagePack. The end of its input tells the child that the controller is gone.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt};

const HEADER_BYTES: usize = size_of::<u64>();
/// The most memory that is reserved on the word of a frame's header. A longer frame grows as it arrives.
const MAX_RESERVED_BYTES: u64 = 256 << 20;

/// An environment variable for a child that uses libgit2 but no TLS. Without it, libgit2 spends most of its start-up
/// time parsing the system's CA certificates.
pub const NO_CA_BUNDLE: (&str, &str) = ("SSL_CERT_FILE", "/dev/null");

/// A command that runs `konfig <subcommand>` with an empty environment and with pipes for its input and output.
///
/// The child leads a process group of its own. So a Ctrl-C that is meant for the controller does not reach it, and it
/// can be killed together with the programs that it starts.
pub fn command(subcommand: &str) -> io::Result<Command> {
    let mut command = Command::new(own_program()?);
    command.arg0("konfig").arg(subcommand).env_clear().process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    Ok(command)
}

/// On Linux this is the running program even after an upgrade has replaced its file, so both ends speak alike.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok(PathBuf::from("/proc/self/exe")) } else { std::env::current_exe() }
}

/// The frame that carries `message`.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; HEADER_BYTES];
    rmp_serde::encode::write_named(&mut frame, message).map_err(io::Error::other)?;
    let length = (frame.len() - HEADER_BYTES) as u64;
    frame[..HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    rmp_serde::from_slice(body).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Reads the next message from a child's output.
///
/// Fails with `UnexpectedEof` if the child has ended. A frame longer than `limit` is not read, and gives `FileTooLarge`.
pub async fn receive<T: DeserializeOwned>(output: &mut (impl AsyncRead + Unpin), limit: u64) -> io::Result<T> {
    let length = output.read_u64().await?;
    if length > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut body = Vec::with_capacity(length.min(MAX_RESERVED_BYTES) as usize);
    output.take(length).read_to_end(&mut body).await?;
    if (body.len() as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    decode(&body)
}

/// In a child: writes a message to the controller.
pub fn send(message: &impl Serialize) -> io::Result<()> {
    let frame = encode(message)?;
    let mut output = io::stdout().lock();
    output.write_all(&frame)?;
    output.flush()
}

/// In a child: the messages that the controller sends.
pub struct Inbox(Receiver<Vec<u8>>);

impl Inbox {
    /// Reads standard input on a thread of its own, which calls `exit` when the input ends. That is how a child ends
    /// with the controller, even while its main thread loops or waits for a server.
    pub fn open(exit: fn()) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            while let Ok(body) = read_body(&mut io::stdin()) {
                // Nobody listens once the child has done its work and is about to end.
                _ = sender.send(body);
            }
            exit();
        });
        Inbox(receiver)
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        decode(&self.0.recv().map_err(io::Error::other)?)
    }
}

fn read_body(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut header = [0; HEADER_BYTES];
    input.read_exact(&mut header)?;
    let mut body = Vec::new();
    input.take(u64::from_be_bytes(header)).read_to_end(&mut body)?;
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_frame_past_the_limit_is_refused_by_its_length_alone() {
        let frame = encode(&"four").unwrap();
        assert_eq!(receive::<String>(&mut &frame[..], 5).await.unwrap(), "four");
        let refusal = receive::<String>(&mut &frame[..HEADER_BYTES], 4).await.unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::FileTooLarge);
    }

    #[tokio::test]
    async fn a_frame_that_is_cut_short_reads_as_the_end_of_the_child() {
        let frame = encode(&"four").unwrap();
        for length in 0..frame.len() {
            let error = receive::<String>(&mut &frame[..length], u64::MAX).await.unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof, "{length} bytes");
        }
    }
}
