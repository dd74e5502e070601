//! A TCP proxy on loopback in front of the API server, whose connections can be made to hang.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use tempfile::NamedTempFile;

use super::cluster::Cluster;
use super::http_server::HttpServer;

#[derive(Default)]
struct State {
    hangs: AtomicBool,
    /// Connections that were opened while this was lower are dead.
    era: AtomicUsize,
}

pub struct ApiProxy {
    state: Arc<State>,
    kubeconfig: NamedTempFile,
    _listener: HttpServer,
}

impl ApiProxy {
    pub fn start(cluster: &Cluster) -> Self {
        let (state, url) = (Arc::new(State::default()), cluster.url());
        let (shared, address) = (state.clone(), url.trim_start_matches("https://").to_owned());
        let listener = HttpServer::listen(move |client| relay(&client, &TcpStream::connect(&address)?, &shared));
        let (direct, kubeconfig) = (fs::read_to_string(cluster.controller_kubeconfig()), NamedTempFile::new().unwrap());
        fs::write(&kubeconfig, direct.unwrap().replace(&url, &format!("https://127.0.0.1:{}", listener.port))).unwrap();
        ApiProxy { state, kubeconfig, _listener: listener }
    }

    /// The controller's kubeconfig, by way of this proxy.
    pub fn kubeconfig(&self) -> &str {
        self.kubeconfig.path().to_str().unwrap()
    }

    /// From now on nothing passes, on open connections and on new ones.
    pub fn hang(&self) {
        self.state.hangs.store(true, SeqCst);
    }

    /// The open connections go silent, as when a firewall has forgotten them, and break when the client next writes. A
    /// watch never does, so it hangs, while other calls go on over new connections.
    pub fn hang_watches(&self) {
        self.state.era.fetch_add(1, SeqCst);
    }
}

fn relay(client: &TcpStream, server: &TcpStream, state: &State) -> io::Result<()> {
    server.set_nodelay(true)?;
    let era = state.era.load(SeqCst);
    let copy = |mut from: &TcpStream, mut to: &TcpStream, breaks_if_dead: bool| {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let is_dead = state.era.load(SeqCst) != era;
            let passes = !is_dead && !state.hangs.load(SeqCst);
            if (is_dead && breaks_if_dead) || (passes && to.write_all(&buffer[..length]).is_err()) {
                break;
            }
        }
        _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    };
    std::thread::scope(|scope| {
        scope.spawn(|| copy(server, client, false));
        copy(client, server, true);
    });
    Ok(())
}
