//! Servers that tests start: their ports, their output, and their end, even when the test process is killed.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpStream, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::wait::{eventually, until};

/// A loopback port that stays this process's own, so a server may start late or start again on it.
///
/// It lies below the range that the kernel hands out. The UDP port of the same number, held until the process ends, is
/// the claim that other test runs see.
pub fn free_port() -> u16 {
    loop {
        let port = fastrand::u16(20_000..32_000);
        if let Ok(claim) = UdpSocket::bind((Ipv4Addr::LOCALHOST, port))
            && !is_listening(port)
        {
            std::mem::forget(claim);
            return port;
        }
    }
}

fn is_listening(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
}

pub struct Process {
    pub id: u32,
    pub parent: u32,
    pub group: u32,
    pub command: String,
}

/// Those that have not ended.
pub fn processes() -> impl Iterator<Item = Process> {
    fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| {
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let command = fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ");
        let id = entry.file_name().to_str()?.parse().ok().filter(|_| fields[0] != "Z")?;
        Some(Process { id, parent: fields[1].parse().ok()?, group: fields[2].parse().ok()?, command })
    })
}

/// A shell that runs a script once this value is dropped or the process is gone: either closes the shell's input.
pub struct AtExit(Child);

impl AtExit {
    pub fn remove(folder: &Path) -> Self {
        // The servers that write there are being killed at the same moment.
        Self::run(r#"rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#, folder.to_str().unwrap())
    }

    fn kill_group(leader: u32) -> Self {
        Self::run(r#"kill -s KILL -- "-$1""#, &leader.to_string())
    }

    fn run(script: &str, argument: &str) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; {script}"), "sh", argument]).process_group(0);
        AtExit(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for AtExit {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// A running program, killed with all its children when dropped.
pub struct Daemon {
    child: Child,
    log: PathBuf,
    watchdog: Option<AtExit>,
}

impl Daemon {
    /// Both output streams are appended to the file `log`.
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log).unwrap();
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).process_group(0);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Daemon { watchdog: Some(AtExit::kill_group(child.id())), child, log: log.to_owned() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Signals the program alone, not its children.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn await_exit(&mut self) -> ExitStatus {
        eventually("the program to exit", || self.child.try_wait().unwrap().ok_or_else(|| self.log()))
    }

    /// Fails at once, with the log, if the program exits first.
    #[track_caller]
    pub fn await_ready(&mut self, mut is_ready: impl FnMut() -> bool) {
        until(&format!("the program behind {} to be ready", self.log.display()), || {
            let exit = self.child.try_wait().unwrap();
            assert!(exit.is_none(), "the program ended with {exit:?}:\n{}", self.log());
            is_ready()
        });
    }

    #[track_caller]
    pub fn await_port(&mut self, port: u16) {
        self.await_ready(|| is_listening(port));
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        // Before the child is reaped, so that its id still names this group when the watchdog uses it.
        self.watchdog.take();
        let _ = self.child.wait();
    }
}
