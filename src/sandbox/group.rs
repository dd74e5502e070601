//! A child's process group and scratch folder. Dropping the group kills its processes and removes the folder.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, ExitStatus};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};

const LAST_WORDS_BYTES: u64 = 16 << 10;

/// Killed when dropped.
pub struct Group {
    pub id: Pid,
    /// `None` once the group has been killed. Until the leader is reaped the kernel cannot reuse `id`, so the signal
    /// never hits another group.
    leader: Option<Leader>,
}

struct Leader {
    child: Child,
    _scratch: Option<Scratch>,
}

impl Group {
    pub fn led_by(child: Child, scratch: Option<Scratch>) -> Self {
        Group { id: Pid::from_child(&child), leader: Some(Leader { child, _scratch: scratch }) }
    }

    /// Kills the group, and gives how its leader ended and what it wrote to standard error.
    pub async fn end(&mut self) -> io::Result<(ExitStatus, String)> {
        let mut leader = self.kill().ok_or(io::ErrorKind::NotFound)?;
        let ending = tokio::task::spawn_blocking(move || {
            let mut last_words = Vec::new();
            if let Some(errors) = leader.child.stderr.take() {
                let _ = errors.take(LAST_WORDS_BYTES).read_to_end(&mut last_words);
            }
            Ok((leader.reap()?, String::from_utf8_lossy(&last_words).into_owned()))
        });
        ending.await?
    }

    fn kill(&mut self) -> Option<Leader> {
        let leader = self.leader.take()?;
        let _ = kill_process_group(self.id, Signal::KILL);
        Some(leader)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.kill() {
            tokio::task::spawn_blocking(move || leader.reap());
        }
    }
}

impl Leader {
    fn reap(mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait();
        // As process 1 of a container, we inherit the programs that the leader left behind.
        while waitpgid(Pid::from_child(&self.child), WaitOptions::empty()).is_ok() {}
        status
    }
}

/// A folder that is removed when dropped.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn create(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Scratch(folder))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
