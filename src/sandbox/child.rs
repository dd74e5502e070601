//! The child's side: one job from standard input, its answers to standard output.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustix::process::{Resource, Rlimit, Signal, getpid, kill_process_group, setrlimit};

use super::error::unavailable;
use super::job::{CompareJob, Comparison, GoAhead, Job, Keep, Message, RenderJob, RenderedFiles, ToolCacheUse};
use super::redactor::Redactor;
use crate::base::child::{self, Inbox};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::lock;
use crate::base::mask::Mask;
use crate::diff;
use crate::git::TreeSource;
use crate::manifest::Rendered;
use crate::manifest::draw::DrawKey;
use crate::pipeline::{self, Project};
use crate::publish::{Files, Inventory};
use crate::source::{self, Entry, Source, TREE_ROOT};
use crate::world::{Observer, Surroundings, ToolCacheSettings, Trust};

pub fn serve() -> Result<()> {
    // A core dump would hold secrets.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // When memory runs out, the kernel should kill this process and not the controller.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    let inbox = Inbox::open(kill_own_group);
    match inbox.receive().map_err(unavailable)? {
        Job::Render(job) => render_and_validate(*job, inbox),
        Job::Compare(job) => send(&Message::Compared(compare(&job))),
    }
}

/// Ends this process together with any helm or sops that it started.
fn kill_own_group() {
    let _ = kill_process_group(getpid(), Signal::KILL);
}

fn send(message: &Message) -> Result<()> {
    child::send(message).map_err(unavailable)
}

fn render_and_validate(job: RenderJob, inbox: Inbox) -> Result<()> {
    let redactor = Redactor::new(job.mask(), &job.confinement);
    let result = render(&job, inbox).and_then(|rendered| Ok((target_path(&job, &rendered)?, rendered)));
    let (path, rendered) = match result {
        Ok(result) => result,
        Err(failure) => return send(&Message::Rendered(Err(redactor.failure(failure)))),
    };
    let RenderJob { validation: mut options, confinement, draw_key, .. } = job;
    if let Some(destination) = &mut options.destination {
        destination.path.clone_from(&path);
    }
    send(&Message::Rendered(Ok(Box::new(files_of(&rendered, path, &draw_key)))))?;
    let report = pipeline::validate(&rendered, &options, &Trust::Confined(confinement), |_, _| {});
    send(&Message::Validated { validation: Box::new(redactor.report(report)), graph: redactor.graph(rendered) })
}

fn files_of(rendered: &Rendered, path: String, draw_key: &DrawKey) -> RenderedFiles {
    let app_folders = rendered.apps.iter().filter_map(|app| app.folder.clone());
    RenderedFiles {
        files: rendered.files.iter().map(|file| (file.path.clone(), file.text.as_str().into())).collect(),
        inventory: Inventory::of_objects(rendered.files.iter().map(|file| (file.path.as_str(), &file.object))),
        app_folders: app_folders.chain(rendered.applications_folder.clone()).collect(),
        path,
        inputs: rendered.inputs.clone(),
        draws: draw_key.record(&rendered.draws),
        preview_options: diff::Options::for_preview(rendered),
    }
}

fn render(job: &RenderJob, inbox: Inbox) -> Result<Rendered> {
    let damaged = |cause: String| Failure::of(Kind::CacheDamaged, format!("the local copy is damaged: {cause}"));
    let tree = Arc::new(TreeSource::open(&job.objects, job.commit).map_err(|error| damaged(error.to_string()))?);
    let result = render_tree(job, tree.clone(), inbox);
    // Project code may have caught the failed read and rendered fewer objects, which must never be published.
    match tree.damage() {
        Some(cause) => Err(damaged(cause)),
        None => result,
    }
}

fn render_tree(job: &RenderJob, tree: Arc<TreeSource>, inbox: Inbox) -> Result<Rendered> {
    let start = source::append(Path::new(TREE_ROOT), &job.start);
    // The search for konfig.json goes upward, so a misspelt folder would otherwise find another project.
    // That search itself reports a folder in a submodule.
    let found = tree.stat(&start);
    if !matches!(found, Ok(Entry::Directory)) && source::Withheld::of(&found).is_none() {
        let message = format!("source.path `{}` is no folder of the commit", job.start);
        return Err(Failure::of(Kind::ConfigNotFound, message));
    }
    let tool_cache = match &job.tool_cache {
        ToolCacheUse::Own(cache) => cache.clone(),
        ToolCacheUse::CopyOf(cache) => copy_of(cache, job),
    };
    let mut project = Project::open(Surroundings {
        source: tree,
        start,
        variables: job.secrets.as_ref().map(|secrets| secrets.variables.clone()).unwrap_or_default(),
        placeholder_secrets: job.secrets.is_none(),
        trust: Trust::Confined(job.confinement.clone()),
        tool_cache: Some(tool_cache),
        observer: Arc::new(Downloads(Arc::new(Mutex::new(InFlight { count: 0, inbox })))),
    })?;
    project.target_path.clone_from(&job.target_path);
    match &job.keep {
        None => project.render(&job.context),
        Some(Keep::ForTheCode(earlier)) => project.render_keeping(&job.context, earlier),
        Some(Keep::InTheFiles(earlier)) => {
            let mut rendered = project.render(&job.context)?;
            earlier.patch(&mut rendered);
            Ok(rendered)
        }
    }
}

/// An entry that cannot be copied is only a cache miss.
fn copy_of(cache: &ToolCacheSettings, job: &RenderJob) -> ToolCacheSettings {
    let folder = job.confinement.scratch.join("tool-cache");
    if fs::create_dir_all(&folder).is_ok() {
        for entry in fs::read_dir(&cache.folder).into_iter().flatten().flatten() {
            let _ = fs::hard_link(entry.path(), folder.join(entry.file_name()));
        }
    }
    // Cached ciphertext stays out of reach: a hit would tell unreviewed code that it had guessed the plaintext.
    // A chart's passwords are only for code that is trusted with the env's secrets.
    ToolCacheSettings { folder, salt: cache.salt.clone(), ciphertext: false, random_values: job.secrets.is_some() }
}

/// The folder on the target branch, from the repository root.
fn target_path(job: &RenderJob, rendered: &Rendered) -> Result<String> {
    let root = Path::new(TREE_ROOT);
    let folder = job.target_path.as_ref().map_or_else(|| rendered.out_dir.clone(), |path| source::append(root, path));
    match folder.strip_prefix(root).map(Path::to_string_lossy) {
        Ok(path) if path.is_empty() => Ok(".".to_owned()),
        Ok(path) => Ok(path.into_owned()),
        Err(_) => {
            let failure = Failure::of(Kind::UnsafeOutputPath, "the output folder is outside the repository");
            Err(failure.with_hint("set target.path".to_owned()))
        }
    }
}

fn compare(job: &CompareJob) -> Comparison {
    let masked = |files: &Files, mask: &Mask| -> Files {
        files.iter().map(|(path, text)| (mask.apply(path), mask.apply(text).into())).collect()
    };
    // Text that will be shown is masked before it is formatted, as a format may cut or escape a value so that the mask
    // would miss it.
    let report = match job.format {
        Some(_) => {
            diff::Report::new(&masked(&job.current, &job.mask), &masked(&job.next, &job.next_mask), &job.options)
        }
        None => diff::Report::new(&job.current, &job.next, &job.options),
    };
    Comparison {
        counts: report.counts,
        replaced: if job.format.is_none() {
            Inventory::of_replaced(&job.current, &job.next)
        } else {
            Inventory::default()
        },
        text: job.format.map(|format| report.format(format)),
    }
}

/// Tells the controller while any chart is being downloaded, so that another render can have the slot meanwhile.
/// It ignores the log, so what repository code prints goes nowhere.
struct Downloads(Arc<Mutex<InFlight>>);

struct InFlight {
    count: usize,
    inbox: Inbox,
}

/// One download, which ends when this is dropped.
struct Download(Arc<Mutex<InFlight>>);

impl Observer for Downloads {
    fn downloading(&self, _chart: &str) -> Box<dyn Send> {
        let mut in_flight = lock(&self.0);
        in_flight.count += 1;
        if in_flight.count == 1 {
            let _ = send(&Message::Waiting);
        }
        Box::new(Download(self.0.clone()))
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        let mut in_flight = lock(&self.0);
        in_flight.count -= 1;
        if in_flight.count == 0 && send(&Message::Resuming).is_ok() {
            let _ = in_flight.inbox.receive::<GoAhead>();
        }
    }
}
