//! A bare repository, written and read with the real `git`.

use std::fs;
use std::io::Write as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use tempfile::TempDir;

use super::project::Tree;
use super::tools;

/// `git`, deaf to the user's and the machine's configuration.
pub fn git() -> Command {
    let mut command = tools::command("git");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command.args(["-c", "user.name=Developer", "-c", "user.email=developer@example.com"]);
    command
}

pub fn run_with_input(command: &mut Command, input: &[u8]) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

#[derive(Clone)]
pub struct Repo {
    path: PathBuf,
    url: String,
    _root: Arc<TempDir>,
}

#[derive(Debug)]
pub struct Commit {
    pub id: String,
    pub message: String,
}

impl Commit {
    pub fn trailer(&self, name: &str) -> Option<&str> {
        self.message.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

impl Repo {
    /// `<root>/<name>.git`, served at `<base_url>/<name>.git`. Its default branch is `main`.
    pub fn create(root: &Arc<TempDir>, base_url: &str, name: &str) -> Self {
        let path = root.path().join(format!("{name}.git"));
        fs::create_dir_all(path.join("hooks")).unwrap();
        let repo = Repo { path, url: format!("{base_url}/{name}.git"), _root: root.clone() };
        repo.git(&["init", "--bare", "--template=", "--initial-branch=main"]);
        // As strict about what is pushed as a forge.
        let settings = "[receive]\nfsckObjects = true\nautogc = false\n[core]\nfsync = none\n";
        fs::File::options()
            .append(true)
            .open(repo.path.join("config"))
            .unwrap()
            .write_all(settings.as_bytes())
            .unwrap();
        repo
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The same repository, reached another way.
    pub fn at(&self, url: impl Into<String>) -> Self {
        Repo { url: url.into(), ..self.clone() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn run(&self, args: &[&str], input: &[u8]) -> Output {
        run_with_input(git().arg("--git-dir").arg(&self.path).args(args), input)
    }

    #[track_caller]
    fn bytes(&self, args: &[&str], input: &[u8]) -> Vec<u8> {
        let output = self.run(args, input);
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// What the command prints, without the last line end. It must succeed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        String::from_utf8_lossy(&self.bytes(args, b"")).trim_end().to_owned()
    }

    /// Adds or replaces files, and gives the new commit.
    pub fn commit(&self, branch: &str, files: &[(&str, &str)]) -> String {
        self.commit_tree(
            branch,
            &files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())).collect(),
        )
    }

    pub fn commit_tree(&self, branch: &str, files: &Tree) -> String {
        self.import(branch, &files.iter().flat_map(|(path, content)| put("100644", path, content)).collect::<Vec<_>>())
    }

    pub fn symlink(&self, branch: &str, path: &str, target: &str) -> String {
        self.import(branch, &put("120000", path, target.as_bytes()))
    }

    /// Removes files or folders.
    pub fn remove(&self, branch: &str, paths: &[&str]) -> String {
        self.import(branch, paths.iter().map(|path| format!("D {path}\n")).collect::<String>().as_bytes())
    }

    /// One commit of `git fast-import` commands. Like any writer, it tries again when another came first.
    fn import(&self, branch: &str, commands: &[u8]) -> String {
        let mut complaint = Vec::new();
        for _ in 0..100 {
            let from = self.tip(branch).map(|tip| format!("from {tip}\n")).unwrap_or_default();
            let head = format!(
                "commit refs/heads/{branch}\nmark :1\ncommitter Developer <developer@example.com> now\n\
                 data 13\nChange files\n{from}"
            );
            let script = [head.as_bytes(), commands, b"\nget-mark :1\n"].concat();
            let output = self.run(&["fast-import", "--quiet", "--date-format=now"], &script);
            if output.status.success() {
                return String::from_utf8(output.stdout).unwrap().trim().to_owned();
            }
            complaint = output.stderr;
        }
        panic!("cannot commit to {branch}: {}", String::from_utf8_lossy(&complaint));
    }

    /// Appends `count` commits that each change the file `counter`, and gives the last.
    pub fn grow(&self, branch: &str, count: usize) -> String {
        let mut from = self.tip(branch).map(|tip| format!("from {tip}\n"));
        let mut script = Vec::new();
        for number in 0..count {
            let from = from.take().unwrap_or_default();
            write!(script, "commit refs/heads/{branch}\ncommitter D <d@example.com> now\ndata 5\nGrow\n{from}")
                .unwrap();
            script.extend(put("100644", "counter", number.to_string().as_bytes()));
        }
        self.bytes(&["fast-import", "--quiet", "--date-format=now"], &script);
        self.tip(branch).unwrap()
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        let output = self.run(&["rev-parse", "--quiet", "--verify", &format!("refs/heads/{branch}")], b"");
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().to_owned())
    }

    /// Every file of a branch or commit.
    #[track_caller]
    pub fn tree(&self, revision: &str) -> Tree {
        let listing = String::from_utf8_lossy(&self.bytes(&["ls-tree", "-r", "-z", revision], b"")).into_owned();
        let entries: Vec<_> = listing.split_terminator('\0').map(|line| line.split_once('\t').unwrap()).collect();
        let ids: String = entries.iter().map(|(head, _)| format!("{}\n", head.rsplit(' ').next().unwrap())).collect();
        let contents = self.bytes(&["cat-file", "--batch=%(objectsize)"], ids.as_bytes());
        let mut rest = contents.as_slice();
        let files = entries.iter().map(|(_, path)| {
            let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n').unwrap());
            let (content, after) = after[1..].split_at(str::from_utf8(size).unwrap().parse().unwrap());
            rest = &after[1..];
            (path.to_string(), content.to_vec())
        });
        files.collect()
    }

    /// The files below `folder`, by their paths in it.
    #[track_caller]
    pub fn files(&self, revision: &str, folder: &str) -> Tree {
        let prefix = format!("{folder}/");
        let tree = self.tree(revision).into_iter();
        tree.filter_map(|(path, content)| Some((path.strip_prefix(&prefix)?.to_owned(), content))).collect()
    }

    #[track_caller]
    pub fn read(&self, revision: &str, path: &str) -> String {
        String::from_utf8(self.bytes(&["cat-file", "blob", &format!("{revision}:{path}")], b"")).unwrap()
    }

    /// Newest first; empty for a branch that does not exist.
    pub fn log(&self, branch: &str) -> Vec<Commit> {
        let Some(tip) = self.tip(branch) else { return Vec::new() };
        let log = self.git(&["log", "-z", "--topo-order", "--format=%H%B", &tip]);
        log.split_terminator('\0').map(|entry| Commit { id: entry[..40].into(), message: entry[40..].into() }).collect()
    }

    /// Installs a hook with this `sh` script.
    pub fn hook(&self, name: &str, script: &str) {
        let draft = self.path.join("hooks/draft");
        fs::write(&draft, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
        fs::rename(draft, self.path.join("hooks").join(name)).unwrap();
    }
}

fn put(mode: &str, path: &str, content: &[u8]) -> Vec<u8> {
    [format!("M {mode} inline {path}\ndata {}\n", content.len()).as_bytes(), content, b"\n"].concat()
}
