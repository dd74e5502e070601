//! The controller's folders below `--cache-dir`, beside the git mirrors. Any of them may vanish at any time.
//!
//! ```text
//! charts/<namespace>/             chart archives
//! work/<process>/tools/<env uid>/ what helm, sops and kubeseal gave, readable only with this process's salt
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
use crate::base::digest::Digest;
use crate::world::ToolCacheSettings;

const CHART_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct CacheDir {
    charts: PathBuf,
    work: PathBuf,
    /// Held for as long as this process lives. It tells other controllers on this cache that `work` is in use.
    _lock: File,
    salt: [u8; 32],
    scratches: AtomicU64,
}

impl CacheDir {
    /// Also removes what processes that have ended left behind.
    pub fn open(cache: &Path) -> io::Result<Self> {
        let all_work = cache.join("work");
        DirBuilder::new().recursive(true).mode(0o700).create(&all_work)?;
        // Processes start one at a time. Otherwise one could remove another's new folder before that is locked.
        let turn = File::open(&all_work)?;
        turn.lock()?;
        for folder in entries(&all_work) {
            if File::open(&folder).is_ok_and(|folder| folder.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        let work = all_work.join(format!("{:016x}", fastrand::u64(..)));
        DirBuilder::new().mode(0o700).create(&work)?;
        let lock = File::open(&work)?;
        lock.lock()?;
        let mut salt = [0; 32];
        openssl::rand::rand_bytes(&mut salt)?;
        Ok(CacheDir { charts: cache.join("charts"), work, _lock: lock, salt, scratches: AtomicU64::new(0) })
    }

    /// Each namespace has a folder of its own, so it never sees a chart that another one downloaded.
    pub fn charts(&self, env: &KonfigEnv) -> PathBuf {
        self.charts.join(env.namespace())
    }

    /// Each env has a salt of its own, so none can read the entries of another.
    pub fn tool_cache(&self, env: &KonfigEnv) -> ToolCacheSettings {
        let salt = Digest::new().add(self.salt).add(env.uid()).bytes().to_vec();
        ToolCacheSettings {
            folder: self.work.join("tools").join(env.uid()),
            salt,
            ciphertext: true,
            random_values: true,
        }
    }

    /// A path for the scratch folder of one render. The sandbox creates and removes it.
    pub fn scratch(&self) -> PathBuf {
        self.work.join("scratch").join(self.scratches.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Removes the tool caches of all envs but `uids`, and old charts. A chart that is still needed is downloaded again.
    pub fn sweep(&self, uids: &HashSet<String>) {
        for folder in entries(&self.work.join("tools")) {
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

    pub fn remove_own_files(&self) {
        let _ = fs::remove_dir_all(&self.work);
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
