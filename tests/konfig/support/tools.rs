//! The real programs that tests run. A missing one fails the test and says how to get it.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::project::checkout;

/// `PATH`, then the folder that `scripts/tools` fills.
pub fn search_path() -> OsString {
    let inherited = env::var_os("PATH").unwrap_or_default();
    // sshd is in /usr/sbin, which only root has on its PATH.
    let extra = [checkout(".tools/bin"), PathBuf::from("/usr/sbin")];
    env::join_paths(env::split_paths(&inherited).chain(extra)).unwrap()
}

#[track_caller]
pub fn find(program: &str) -> PathBuf {
    let found = env::split_paths(&search_path()).map(|folder| folder.join(program)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("this test needs `{program}`, which is not on PATH: run scripts/tools to get it"))
}

/// A command for `program`, whose own children see the same programs.
#[track_caller]
pub fn command(program: &str) -> Command {
    let mut command = Command::new(find(program));
    command.env("PATH", search_path()).stdin(Stdio::null());
    command
}
