//! Shell scripts that take the place of sops or kubeseal on `PATH`, and record how they were called.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::project::Project;
use crate::support::tools;

/// Gives the `PATH` on which `program` appends its arguments to the file `calls` and then runs `body`.
pub fn install(project: &Project, program: &str, body: &str) -> String {
    let script = format!("bin/{program}");
    project.write(&script, format!("#!/bin/sh\necho \"$*\" >> calls\n{body}\n"));
    fs::set_permissions(project.path(&script), Permissions::from_mode(0o755)).unwrap();
    let search_path = tools::search_path();
    let folders = std::iter::once(project.path("bin")).chain(env::split_paths(&search_path));
    env::join_paths(folders).unwrap().into_string().unwrap()
}

/// Bodies that save their input to the file `input`, and then misbehave.
pub const ECHOES_PLAINTEXT: &str = "tee input";
pub const PRINTS_NO_YAML: &str = "tee input; echo ']: {'";
pub const PRINTS_NOTHING: &str = "cat > input";
