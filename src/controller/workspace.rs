//! The controller's folders below `--cache-dir`, beside the git mirrors. Any of them may vanish at any time.
//!
//! ```text
//! charts/<namespace>/             chart archives
//! work/<process>/memo/<env uid>/  what helm, sops and kubeseal gave, readable only with this process's salt
//! work/<process>/scratch/<n>/     the files of one render
//! ```

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::api::KonfigEnv;
use crate::digest::Digest;
use crate::pipeline::Memo;

const CHART_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Workspace {
    charts: PathBuf,
    work: PathBuf,
    /// Tells other controllers on this cache that `work` is in use.
    _claim: File,
    salt: [u8; 32],
    scratches: AtomicU64,
}

impl Workspace {
    /// Also removes what processes that have ended left behind.
    pub fn open(cache: &Path) -> io::Result<Self> {
        let all_work = cache.join("work");
        DirBuilder::new().recursive(true).mode(0o700).create(&all_work)?;
        // One starting process at a time, or another's folder could be removed before it is claimed.
        let turn = File::open(&all_work)?;
        turn.lock()?;
        for folder in entries(&all_work) {
            if File::open(&folder).is_ok_and(|claim| claim.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        let work = all_work.join(format!("{:016x}", fastrand::u64(..)));
        DirBuilder::new().mode(0o700).create(&work)?;
        let claim = File::open(&work)?;
        claim.lock()?;
        let mut salt = [0; 32];
        openssl::rand::rand_bytes(&mut salt)?;
        Ok(Workspace { charts: cache.join("charts"), work, _claim: claim, salt, scratches: AtomicU64::new(0) })
    }

    /// A namespace never sees a chart that another one downloaded.
    pub fn charts(&self, env: &KonfigEnv) -> PathBuf {
        self.charts.join(env.namespace())
    }

    pub fn memo(&self, env: &KonfigEnv) -> Memo {
        let salt = Digest::new().add(self.salt).add(env.uid()).bytes().to_vec();
        Memo { folder: self.work.join("memo").join(env.uid()), salt, ciphertext: true }
    }

    /// A path that is not in use.
    pub fn scratch(&self) -> PathBuf {
        self.work.join("scratch").join(self.scratches.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Removes the memos of envs other than `uids`, and old charts. A chart that is still needed is downloaded again.
    pub fn sweep(&self, uids: &HashSet<String>) {
        for folder in entries(&self.work.join("memo")) {
            if folder.file_name().is_some_and(|uid| !uids.contains(&*uid.to_string_lossy())) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        for chart in entries(&self.charts).flat_map(|namespace| entries(&namespace)) {
            let age = chart.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > CHART_LIFETIME) {
                let _ = fs::remove_file(&chart).or_else(|_| fs::remove_dir_all(&chart));
            }
        }
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.work);
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
