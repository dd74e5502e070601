//! Runs whatever evaluates or parses a repository's content in a child process of our own binary.
//!
//! A thread would not do: deep nesting overflows the parser's stack and aborts the process, and nothing stops a thread
//! that loops in Rust. The child has an empty environment and a process group of its own, which is killed, helm and
//! sops included, at a limit, when its work is dropped, and when the controller dies.

mod child;
mod editor;
mod group;
mod job;
mod lane;
mod mask;
mod memory;
mod process;
mod wire;

use std::fmt::Display;
use std::time::Duration;

pub use child::serve;
pub use job::{CompareJob, Comparison, RenderJob, Rendition, Texts, Verdict};
pub use lane::Lane;
pub use mask::Mask;

use crate::failure::{Failure, Result};
use crate::telemetry::Stage;
use crate::{diff, validate};
use job::{Job, Message};
use process::Process;

/// The hidden subcommand that runs [`serve`].
pub const SUBCOMMAND: &str = "sandbox";
pub const LIMIT_EXCEEDED: &str = "RenderLimitExceeded";
pub const DOWNLOAD_TIMED_OUT: &str = "ChartDownloadTimedOut";
/// The controller could not run the job, through no fault of the repository.
pub const UNAVAILABLE: &str = "SandboxUnavailable";
/// The mirror on disk is damaged, so no result counts.
pub const CACHE_DAMAGED: &str = "CacheDamaged";

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Bytes, for the child and the programs it runs together.
    pub memory: u64,
}

impl Limits {
    /// The output ends up in the controller's own memory, so it gets less.
    fn output(self) -> u64 {
        self.memory / 4
    }
}

/// Renders and validates. An invalid render is a result, not an error.
pub async fn render(lane: &Lane, job: RenderJob) -> Result<(Rendition, Verdict)> {
    let mut process = Process::start(lane, job.mask.clone(), Some(job.confinement.scratch.clone())).await?;
    let rendition = Stage::Render
        .run(async {
            match process.ask(Job::Render(Box::new(job))).await? {
                Message::Rendered(rendition) => rendition.map(|rendition| *rendition),
                _ => Err(out_of_turn()),
            }
        })
        .await?;
    // The inner error is only there to mark the stage as failed.
    let validation = Stage::Validate.run(async {
        match process.next().await {
            Ok(Message::Validated(verdict)) if verdict.report.valid => Ok(verdict),
            Ok(Message::Validated(verdict)) => Err(Ok(verdict)),
            Ok(_) => Err(Err(out_of_turn())),
            Err(failure) => Err(Err(failure)),
        }
    });
    Ok((rendition, *validation.await.or_else(|invalid| invalid)?))
}

/// Compares two sets of files.
pub async fn compare(lane: &Lane, job: CompareJob) -> Result<Comparison> {
    let comparison = async {
        // A first publication only adds, which takes no parsing to tell.
        if job.current.is_empty() && job.format.is_none() {
            let counts = diff::Counts { added: job.next.len(), ..diff::Counts::default() };
            return Ok(Comparison { counts, deletions: validate::Deletions::default(), text: None });
        }
        let mut process = Process::start(lane, job.mask.clone(), None).await?;
        match process.ask(Job::Compare(Box::new(job))).await? {
            Message::Compared(comparison) => Ok(comparison),
            _ => Err(out_of_turn()),
        }
    };
    Stage::Diff.run(comparison).await
}

fn out_of_turn() -> Failure {
    unavailable("it answered out of turn")
}

fn unavailable(cause: impl Display) -> Failure {
    Failure::new(UNAVAILABLE, format!("cannot run the render process: {cause}"))
}
