//! The controller's side of one child: starting it, holding it to its limits, and ending it.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::process::{Signal, setpriority_pgrp};
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::group::{Group, Scratch};
use super::job::{Job, Message};
use super::{DOWNLOAD_TIMED_OUT, LIMIT_EXCEEDED, Lane, Mask, SUBCOMMAND, memory, unavailable, wire};
use crate::failure::{Failure, Result};
use crate::git::worker::NO_CA_BUNDLE;

const BACKGROUND_NICENESS: i32 = 15;

pub struct Process<'a> {
    lane: &'a Lane,
    mask: Mask,
    group: Group,
    /// The child kills its group when this closes.
    input: ChildStdin,
    output: ChildStdout,
    deadline: Instant,
    permit: OwnedSemaphorePermit,
    has_slot: bool,
    is_downloading: bool,
}

impl<'a> Process<'a> {
    /// Waits for a slot first. The folder `scratch` exists for as long as the child does.
    pub async fn start(lane: &'a Lane, mask: Mask, scratch: Option<PathBuf>) -> Result<Self> {
        let permit = lane.slot().await?;
        let (group, input, output) = spawn(lane.is_background, scratch).map_err(unavailable)?;
        let deadline = Instant::now() + lane.limits.time;
        Ok(Process { lane, mask, group, input, output, deadline, permit, has_slot: true, is_downloading: false })
    }

    /// Sends the job, and gives the first answer.
    pub async fn ask(&mut self, job: Job) -> Result<Message> {
        let frame = wire::encode(&job).map_err(unavailable)?;
        drop(job);
        // If the child has died, reading says how.
        let _ = tokio::time::timeout_at(self.deadline, self.input.write_all(&frame)).await;
        drop(frame);
        self.next().await
    }

    pub async fn next(&mut self) -> Result<Message> {
        loop {
            match self.receive().await? {
                Message::Waiting => self.give_slot_back(),
                Message::Resuming => self.resume().await?,
                answer => return Ok(answer),
            }
        }
    }

    async fn receive(&mut self) -> Result<Message> {
        let limits = self.lane.limits;
        let received = tokio::select! {
            biased;
            received = wire::receive(&mut self.output, limits.output()) => received,
            () = sleep_until(self.deadline) => {
                let limit = humantime::format_duration(limits.time);
                if self.is_downloading {
                    let message = format!("a chart was still downloading after {limit} (--render-timeout)");
                    return Err(Failure::new(DOWNLOAD_TIMED_OUT, message));
                }
                return Err(exceeded(format!("the render took longer than {limit} (--render-timeout)")));
            }
            () = memory::exceeds(self.group.id, limits.memory) => {
                let limit = limits.memory >> 20;
                return Err(exceeded(format!("the render used more than {limit} MiB of memory (--render-memory)")));
            }
        };
        match received {
            Ok(message) => Ok(message),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(self.cause_of_death().await),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                let limit = limits.output() >> 20;
                Err(exceeded(format!("the output is larger than {limit} MiB (a quarter of --render-memory)")))
            }
            Err(error) => Err(unavailable(error)),
        }
    }

    fn give_slot_back(&mut self) {
        self.is_downloading = true;
        if let Some(place) = self.lane.place_to_wait() {
            (self.permit, self.has_slot) = (place, false);
        }
    }

    async fn resume(&mut self) -> Result<()> {
        self.is_downloading = false;
        if !self.has_slot {
            let queued = Instant::now();
            (self.permit, self.has_slot) = (self.lane.slot().await?, true);
            self.deadline += queued.elapsed();
        }
        let _ = self.input.write_all(&[0]).await;
        Ok(())
    }

    async fn cause_of_death(&mut self) -> Failure {
        let (status, last_words) = match self.group.end().await {
            Ok(ending) => ending,
            Err(error) => return unavailable(error),
        };
        if ["overflowed its stack", "nests deeper"].iter().any(|sign| last_words.contains(sign)) {
            return exceeded("the render overflowed its stack: code or data is nested too deeply".to_owned());
        }
        if status.signal() == Some(Signal::KILL.as_raw()) {
            return exceeded("the render was killed, most likely because the machine ran out of memory".to_owned());
        }
        let last_words = self.mask.apply(last_words.trim());
        exceeded(format!("the render crashed ({status}) {last_words}").trim_end().to_owned())
    }
}

fn exceeded(message: String) -> Failure {
    Failure::new(LIMIT_EXCEEDED, message)
}

fn spawn(is_background: bool, scratch: Option<PathBuf>) -> io::Result<(Group, ChildStdin, ChildStdout)> {
    let scratch = scratch.map(Scratch::create).transpose()?;
    let mut command = Command::new(own_program()?);
    command.arg0("konfig").arg(SUBCOMMAND).env_clear().envs([NO_CA_BUNDLE]).current_dir("/").process_group(0);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let group = Group::led_by(child, scratch);
    if is_background {
        setpriority_pgrp(Some(group.id), BACKGROUND_NICENESS)?;
    }
    let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    Ok((group, ChildStdin::from_std(input)?, ChildStdout::from_std(output)?))
}

/// On Linux this is the running program even after its file was replaced.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok(PathBuf::from("/proc/self/exe")) } else { std::env::current_exe() }
}
