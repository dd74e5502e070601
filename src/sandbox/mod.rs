//! Runs whatever evaluates or parses a repository's content in a child process of our own binary.
//!
//! A thread would not do: deep nesting overflows the parser's stack and aborts the process, and nothing stops a thread
//! that loops in Rust. The child has an empty environment and a process group of its own. The whole group is killed,
//! helm and sops included, at a limit, when the controller drops the work, and when the controller dies.

mod child;
mod error;
mod group;
mod job;
mod memory;
mod process;
mod redactor;
mod slots;

pub use self::child::serve;
use self::error::unavailable;
pub use self::job::{
    CheckedRender, CompareJob, Comparison, Keep, RenderJob, RenderedFiles, SUBCOMMAND, Secrets, ToolCacheUse,
};
use self::job::{Job, Message};
use self::process::Process;
pub use self::slots::{Limits, Slots};
use crate::base::failure::{Failure, Result};
use crate::diff;
pub use crate::pipeline::Earlier;
use crate::publish::Inventory;
use crate::telemetry::Stage;
use crate::validate::{Report, kubeconform};

/// Renders and validates. An invalid render is a result, not an error.
pub async fn render(slots: &Slots, job: RenderJob) -> Result<CheckedRender> {
    let mut process = Process::start(slots, job.mask(), Some(job.confinement.scratch.clone())).await?;
    let downloads_schemas = job.validation.downloads_schemas();
    let rendering = async {
        match process.ask(Job::Render(Box::new(job))).await? {
            Message::Rendered(output) => output,
            _ => Err(out_of_turn()),
        }
    };
    let output = *Stage::Render.run(rendering).await?;
    let validating = async {
        let answer = process.next().await;
        // kubeconform waits without end for a server that does not answer.
        if answer.is_err() && downloads_schemas && process.is_overdue() {
            let failure = Some(kubeconform::unavailable("it was still waiting at the end of --render-timeout"));
            let validation = Report { failure, objects: output.files.len(), ..Report::default() };
            return Ok(CheckedRender { output, validation, graph: Default::default() });
        }
        match answer? {
            Message::Validated { validation, graph } => Ok(CheckedRender { output, validation: *validation, graph }),
            _ => Err(out_of_turn()),
        }
    };
    let is_failure = |result: &Result<CheckedRender>| !result.as_ref().is_ok_and(|render| render.validation.valid);
    Stage::Validate.run_judged(validating, is_failure).await
}

/// Compares two sets of files.
pub async fn compare(slots: &Slots, job: CompareJob) -> Result<Comparison> {
    let comparison = async {
        // With nothing on the branch yet, every file is new. Counting them needs no child.
        if job.current.is_empty() && job.format.is_none() {
            let counts = diff::Counts { added: job.next.len(), ..diff::Counts::default() };
            return Ok(Comparison { counts, replaced: Inventory::default(), text: None });
        }
        let mut process = Process::start(slots, job.mask.clone(), None).await?;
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
