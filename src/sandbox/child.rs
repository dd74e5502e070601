//! The child's side: one job from standard input, its answers to standard output.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, thread};

use rustix::process::{Resource, Rlimit, Signal, getpid, kill_process_group, setrlimit};

use super::editor::Editor;
use super::job::{CompareJob, Comparison, Job, Message, RenderJob, Rendition, Texts, Verdict};
use super::{CACHE_DAMAGED, unavailable, wire};
use crate::failure::{Failure, Result};
use crate::git::TreeSource;
use crate::pipeline::{Memo, Observer, Project, Rendered, Surroundings, Trust};
use crate::source::{self, Entry, Source, TREE_ROOT};
use crate::{diff, validate};

pub fn serve() -> Result<()> {
    // A core dump would hold secrets. Under memory pressure the kernel should pick us, not the controller.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    let job = wire::read(&mut io::stdin()).map_err(unavailable)?;
    let go_ahead = follow_parent();
    match job {
        Job::Render(job) => render_and_validate(*job, go_ahead),
        Job::Compare(job) => send(&Message::Compared(compare(&job))),
    }
}

/// Passes on each byte of standard input. Its end means that the controller is gone, however it went.
fn follow_parent() -> Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        while io::stdin().read_exact(&mut [0]).is_ok() {
            let _ = sender.send(());
        }
        let _ = kill_process_group(getpid(), Signal::KILL);
    });
    receiver
}

fn send(message: &Message) -> Result<()> {
    let mut output = io::stdout().lock();
    wire::encode(message).and_then(|frame| output.write_all(&frame)).and_then(|()| output.flush()).map_err(unavailable)
}

fn render_and_validate(job: RenderJob, go_ahead: Receiver<()>) -> Result<()> {
    let result = render(&job, go_ahead).and_then(|rendered| Ok((target_path(&job, &rendered)?, rendered)));
    let RenderJob { mask, mut validation, confinement, .. } = job;
    let editor = Editor::new(mask, &confinement);
    let (path, rendered) = match result {
        Ok(result) => result,
        Err(failure) => return send(&Message::Rendered(Err(editor.failure(failure)))),
    };
    if let Some(destination) = &mut validation.destination {
        destination.path.clone_from(&path);
    }
    send(&Message::Rendered(Ok(Box::new(Rendition {
        files: rendered.files.iter().map(|file| (file.path.clone(), file.text.as_str().into())).collect(),
        app_folders: rendered
            .apps
            .iter()
            .map(|app| app.folder.clone())
            .chain(rendered.applications_folder.clone())
            .collect(),
        path,
        inputs: rendered.inputs.clone(),
        lenient: diff::Options::for_preview(&rendered),
    }))))?;
    let report = validate::check(&rendered, &validation, &Trust::Confined(confinement));
    let verdict = Verdict { report: editor.report(report), graph: editor.graph(rendered) };
    send(&Message::Validated(Box::new(verdict)))
}

fn render(job: &RenderJob, go_ahead: Receiver<()>) -> Result<Rendered> {
    let damaged = |cause: String| Failure::new(CACHE_DAMAGED, format!("the local copy is damaged: {cause}"));
    let tree = Arc::new(TreeSource::open(&job.objects, job.commit).map_err(|error| damaged(error.to_string()))?);
    let result = render_tree(job, tree.clone(), go_ahead);
    // Code may catch a failed read and render less, which must never be published.
    tree.damage().map_or(result, |cause| Err(damaged(cause)))
}

fn render_tree(job: &RenderJob, tree: Arc<TreeSource>, go_ahead: Receiver<()>) -> Result<Rendered> {
    let start = source::append(Path::new(TREE_ROOT), &job.start);
    // The search goes upward, so a misspelt folder would otherwise find another project.
    if !matches!(tree.stat(&start), Ok(Entry::Directory)) {
        return Err(Failure::new("ConfigNotFound", format!("source.path `{}` is no folder of the commit", job.start)));
    }
    let project = Project::open(Surroundings {
        source: tree,
        start,
        variables: job.variables.clone(),
        trust: Trust::Confined(job.confinement.clone()),
        memo: Some(if job.is_trial { copy_of(&job.memo, &job.confinement.scratch) } else { job.memo.clone() }),
        observer: Arc::new(Downloads(Arc::new(Mutex::new(Pending { count: 0, go_ahead })))),
    })?;
    project.render(&job.context)
}

/// With a copy, a trial sees the random values that charts gave the env, and cannot disturb them.
fn copy_of(memo: &Memo, scratch: &Path) -> Memo {
    let folder = scratch.join("memo");
    if fs::create_dir_all(&folder).is_ok() {
        for entry in fs::read_dir(&memo.folder).into_iter().flatten().flatten() {
            let _ = fs::hard_link(entry.path(), folder.join(entry.file_name()));
        }
    }
    // With kept ciphertext, unreviewed code could test its guesses at a plaintext.
    Memo { folder, salt: memo.salt.clone(), ciphertext: false }
}

fn target_path(job: &RenderJob, rendered: &Rendered) -> Result<String> {
    let root = Path::new(TREE_ROOT);
    let folder = job.target_path.as_ref().map_or_else(|| rendered.out_dir.clone(), |path| source::append(root, path));
    match folder.strip_prefix(root).map(Path::to_string_lossy) {
        Ok(path) if path.is_empty() => Ok(".".to_owned()),
        Ok(path) => Ok(path.into_owned()),
        Err(_) => Err(Failure::new("UnsafeOutputPath", "the output folder is outside the repository; set target.path")),
    }
}

fn compare(job: &CompareJob) -> Comparison {
    let masked = |files: &Texts| -> Texts {
        files.iter().map(|(path, text)| (job.mask.apply(path), job.mask.apply(text).into())).collect()
    };
    // Masking comes first, as a format may cut or escape a value beyond recognition.
    let report = match job.format {
        Some(_) => diff::Report::new(&masked(&job.current), &masked(&job.next), &job.options),
        None => diff::Report::new(&job.current, &job.next, &job.options),
    };
    Comparison {
        counts: report.counts,
        deletions: validate::deletions(&job.current, &job.next),
        text: job.format.map(|format| report.format(format)),
    }
}

/// Tells the controller while any chart is being downloaded. What repository code prints goes nowhere.
struct Downloads(Arc<Mutex<Pending>>);

struct Pending {
    count: usize,
    go_ahead: Receiver<()>,
}

struct Download(Arc<Mutex<Pending>>);

impl Observer for Downloads {
    fn downloading(&self, _chart: &str) -> Box<dyn Send> {
        let mut pending = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        pending.count += 1;
        if pending.count == 1 {
            let _ = send(&Message::Waiting);
        }
        Box::new(Download(self.0.clone()))
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        let mut pending = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        pending.count -= 1;
        if pending.count == 0 && send(&Message::Resuming).is_ok() {
            let _ = pending.go_ahead.recv();
        }
    }
}
