//! The controller's side of one child: starting it, holding it to its limits, and ending it.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use rustix::process::setpriority_pgrp;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::error::{cause_of_death, limit_exceeded, unavailable};
use super::group::{Group, Scratch};
use super::job::{GoAhead, Job, Message, SUBCOMMAND};
use super::memory;
use super::slots::Slots;
use crate::base::child::{self, NO_CA_BUNDLE};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::mask::Mask;

const BACKGROUND_NICENESS: i32 = 15;

pub struct Process<'a> {
    slots: &'a Slots,
    mask: Mask,
    group: Group,
    /// The child kills its group when this closes.
    input: ChildStdin,
    output: ChildStdout,
    deadline: Instant,
    /// A slot if `has_slot`, and otherwise a place among the children that wait for downloads.
    permit: OwnedSemaphorePermit,
    has_slot: bool,
    is_downloading: bool,
}

impl<'a> Process<'a> {
    /// Waits for a slot first. The folder `scratch` exists for as long as the child does.
    pub async fn start(slots: &'a Slots, mask: Mask, scratch: Option<PathBuf>) -> Result<Self> {
        let permit = slots.acquire().await?;
        let (group, input, output) = spawn(slots.is_background, scratch).map_err(unavailable)?;
        let deadline = Instant::now() + slots.limits.time;
        Ok(Process { slots, mask, group, input, output, deadline, permit, has_slot: true, is_downloading: false })
    }

    /// Sends the job, and gives the first answer.
    pub async fn ask(&mut self, job: Job) -> Result<Message> {
        let frame = child::encode(&job).map_err(unavailable)?;
        drop(job);
        // A failed write is ignored: the read that follows tells whether the child died or timed out.
        let _ = tokio::time::timeout_at(self.deadline, self.input.write_all(&frame)).await;
        drop(frame);
        self.next().await
    }

    /// The next answer. Messages about downloads are handled on the way.
    pub async fn next(&mut self) -> Result<Message> {
        loop {
            match self.receive().await? {
                Message::Waiting => self.give_slot_back(),
                Message::Resuming => self.resume().await?,
                answer => return Ok(answer),
            }
        }
    }

    pub fn is_overdue(&self) -> bool {
        Instant::now() >= self.deadline
    }

    async fn receive(&mut self) -> Result<Message> {
        let limits = self.slots.limits;
        let received = tokio::select! {
            biased;
            received = child::receive(&mut self.output, limits.output()) => received,
            () = sleep_until(self.deadline) => {
                let limit = humantime::format_duration(limits.time);
                if self.is_downloading {
                    let message = format!("a chart was still downloading after {limit} (--render-timeout)");
                    return Err(Failure::of(Kind::ChartDownloadTimedOut, message));
                }
                return Err(limit_exceeded(format!("the render took longer than {limit} (--render-timeout)")));
            }
            () = memory::exceeds(self.group.id, limits.memory) => {
                let limit = limits.memory >> 20;
                return Err(limit_exceeded(format!("the render used more than {limit} MiB of memory (--render-memory)")));
            }
        };
        match received {
            Ok(message) => Ok(message),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(self.cause_of_death().await),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                let limit = limits.output() >> 20;
                Err(limit_exceeded(format!("the output is larger than {limit} MiB (a quarter of --render-memory)")))
            }
            Err(error) => Err(unavailable(error)),
        }
    }

    fn give_slot_back(&mut self) {
        self.is_downloading = true;
        if let Some(place) = self.slots.place_to_wait() {
            self.permit = place;
            self.has_slot = false;
        }
    }

    async fn resume(&mut self) -> Result<()> {
        self.is_downloading = false;
        if !self.has_slot {
            let queued = Instant::now();
            self.permit = self.slots.acquire().await?;
            self.has_slot = true;
            // Time spent waiting for a slot does not count against the render.
            self.deadline += queued.elapsed();
        }
        // If the child has died meanwhile, the next read says so.
        let _ = self.input.write_all(&child::encode(&GoAhead).map_err(unavailable)?).await;
        Ok(())
    }

    async fn cause_of_death(&mut self) -> Failure {
        match self.group.end().await {
            Ok((status, stderr)) => cause_of_death(status, &stderr, &self.mask),
            Err(error) => unavailable(error),
        }
    }
}

fn spawn(is_background: bool, scratch: Option<PathBuf>) -> io::Result<(Group, ChildStdin, ChildStdout)> {
    let scratch = scratch.map(Scratch::create).transpose()?;
    let mut child = child::command(SUBCOMMAND)?.envs([NO_CA_BUNDLE]).current_dir("/").stderr(Stdio::piped()).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let group = Group::led_by(child, scratch);
    if is_background {
        setpriority_pgrp(Some(group.id), BACKGROUND_NICENESS)?;
    }
    let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    Ok((group, ChildStdin::from_std(input)?, ChildStdout::from_std(output)?))
}
