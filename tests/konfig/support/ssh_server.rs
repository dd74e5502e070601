//! A real sshd on loopback that lets the current user run git, and keys made during the test.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::daemon::{Daemon, free_port};
use super::git_repo::Repo;
use super::project::Run;
use super::tools;

pub const HOST_KEY_TYPES: [&str; 3] = ["ed25519", "ecdsa", "rsa"];

pub struct SshKey {
    pub private: String,
    /// Type and key, with no comment.
    pub public: String,
}

impl SshKey {
    pub fn generate(kind: &str, passphrase: &str) -> Self {
        Self::write(&tempfile::tempdir().unwrap().path().join("key"), kind, passphrase)
    }

    fn write(file: &Path, kind: &str, passphrase: &str) -> Self {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        let mut keygen = tools::command("ssh-keygen");
        keygen.args(["-q", "-t", kind, "-a", "1", "-C", "", "-N", passphrase, "-f"]).arg(file);
        Run::of(keygen.args(if kind == "rsa" { &["-b", "2048"][..] } else { &[] })).succeeds();
        let read = |file: PathBuf| fs::read_to_string(file).unwrap();
        SshKey { private: read(file.to_owned()), public: read(file.with_extension("pub")).trim().to_owned() }
    }
}

pub struct SshServer {
    daemon: Daemon,
    root: Arc<TempDir>,
    pub port: u16,
    pub user: String,
}

impl SshServer {
    pub fn start(authorized: &[&SshKey]) -> Self {
        let (root, port) = (Arc::new(tempfile::tempdir().unwrap()), free_port());
        let file = |name: &str| root.path().join(name);
        let mut config = format!(
            "ListenAddress 127.0.0.1:{port}\nAuthorizedKeysFile {}\nPidFile none\nStrictModes no\nUsePAM no\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nDisableForwarding yes\nSetEnv PATH={}\n",
            file("authorized").display(),
            tools::find("git").parent().unwrap().display(),
        );
        for kind in HOST_KEY_TYPES {
            SshKey::write(&file(kind), kind, "");
            config += &format!("HostKey {}\n", file(kind).display());
        }
        fs::write(file("config"), config).unwrap();
        fs::write(file("authorized"), authorized.iter().map(|key| format!("{}\n", key.public)).collect::<String>())
            .unwrap();
        let mut daemon =
            Daemon::start(tools::command("sshd").args(["-D", "-e", "-f"]).arg(file("config")), &file("log"));
        daemon.await_port(port);
        let user = Run::of(tools::command("id").arg("-un")).succeeds().stdout.trim().to_owned();
        SshServer { daemon, root, port, user }
    }

    pub fn create(&self, name: &str) -> Repo {
        Repo::create(
            &self.root,
            &format!("ssh://{}@127.0.0.1:{}{}", self.user, self.port, self.root.path().display()),
            name,
        )
    }

    /// A line for the host key of this type.
    pub fn known_hosts(&self, kind: &str) -> String {
        format!(
            "[127.0.0.1]:{} {}",
            self.port,
            fs::read_to_string(self.root.path().join(format!("{kind}.pub"))).unwrap()
        )
    }

    /// The same with the name hashed, as `ssh-keygen -H` leaves it.
    pub fn hashed_known_hosts(&self, kind: &str) -> String {
        let file = self.root.path().join("known_hosts");
        fs::write(&file, self.known_hosts(kind)).unwrap();
        Run::of(tools::command("ssh-keygen").args(["-H", "-f"]).arg(&file)).succeeds();
        fs::read_to_string(file).unwrap()
    }

    pub fn log(&self) -> String {
        self.daemon.log()
    }
}
