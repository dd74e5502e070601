//! A project in a scratch folder, and the `konfig` command run in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const KONFIG: &str = env!("CARGO_BIN_EXE_konfig");
pub const CONFIG: &str = r#"{"root": ".", "envs": {}, "outDir": {"manifests": "out"}}"#;

pub type Tree = BTreeMap<String, Vec<u8>>;

/// A path in this checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Every file below `root`, by relative path; none if the folder is missing.
pub fn read_tree(root: &Path) -> Tree {
    let mut tree = Tree::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                folders.push(path);
            } else {
                tree.insert(path.strip_prefix(root).unwrap().to_str().unwrap().to_owned(), fs::read(&path).unwrap());
            }
        }
    }
    tree
}

/// An env file with the one bundle `main`. `objects` is a TypeScript list, which may use `Manifest`, `Helm` and `Effect`.
pub fn env_of(objects: &str) -> String {
    format!(
        "import {{ Bundle, Helm, Manifest }} from \"@konfig.ts/core\"\nimport {{ Effect }} from \"effect\"\n\
         export default Bundle.fromModules({{ modules: [Bundle.define({{ name: \"main\", build: () => {objects} }})] }})\n"
    )
}

pub struct Project {
    folder: tempfile::TempDir,
}

impl Project {
    pub fn empty() -> Self {
        Project { folder: tempfile::tempdir().unwrap() }
    }

    /// A project whose env `prod` has the text `env` and is written to `out/prod`.
    pub fn with_env(env: &str) -> Self {
        let project = Self::empty();
        project.write("konfig.json", CONFIG).write("env/prod.ts", env);
        project
    }

    pub fn copy_of(folder: &Path) -> Self {
        let project = Self::empty();
        for (path, bytes) in read_tree(folder) {
            project.write(&path, bytes);
        }
        project
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    pub fn tree(&self, folder: &str) -> Tree {
        read_tree(&self.path(folder))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(KONFIG);
        command.args(args).current_dir(self.root()).env("NO_COLOR", "1").stdin(Stdio::null());
        command.env("PATH", super::tools::search_path());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Run { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.output());
        self
    }

    /// Exit status 1: a panic or a signal does not pass.
    #[track_caller]
    pub fn fails(self) -> Self {
        assert_eq!(self.code, Some(1), "{}", self.output());
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.output().contains(text), "did not print {text:?}:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn never_prints(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "printed {text:?}:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not one JSON value:\n{}", self.output()))
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
