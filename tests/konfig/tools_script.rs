//! scripts/tools on a bare machine, with a stand-in on loopback for the sites that releases come from.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::support::http_server::{HttpServer, Response};
use crate::support::project::{Project, Run, checkout};
use crate::support::tools;

const BASICS: &str = "bash dirname uname mkdir rm mv ln chmod find awk tar gzip sha256sum curl";

/// Tool; folder of the release; file, with `@` for the architecture; program in the archive; checksum file.
const RELEASES: [[&str; 5]; 9] = [
    [
        "etcd",
        "github.com/etcd-io/etcd/releases/download/v3.5.21",
        "etcd-v3.5.21-linux-@.tar.gz",
        "etcd-v3.5.21/etcd",
        "SHA256SUMS",
    ],
    ["kube-apiserver", "dl.k8s.io/release/v1.34.3/bin/linux/@", "kube-apiserver", "", "kube-apiserver.sha256"],
    ["kubectl", "dl.k8s.io/release/v1.34.3/bin/linux/@", "kubectl", "", "kubectl.sha256"],
    ["helm", "get.helm.sh", "helm-v4.2.0-linux-@.tar.gz", "linux/helm", "helm-v4.2.0-linux-@.tar.gz.sha256sum"],
    [
        "kustomize",
        "github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv5.8.1",
        "kustomize_v5.8.1_linux_@.tar.gz",
        "kustomize",
        "checksums.txt",
    ],
    [
        "sops",
        "github.com/getsops/sops/releases/download/v3.13.1",
        "sops-v3.13.1.linux.@",
        "",
        "sops-v3.13.1.checksums.txt",
    ],
    [
        "kubeseal",
        "github.com/bitnami-labs/sealed-secrets/releases/download/v0.27.1",
        "kubeseal-0.27.1-linux-@.tar.gz",
        "kubeseal",
        "sealed-secrets_0.27.1_checksums.txt",
    ],
    [
        "kubeconform",
        "github.com/yannh/kubeconform/releases/download/v0.7.0",
        "kubeconform-linux-@.tar.gz",
        "kubeconform",
        "CHECKSUMS",
    ],
    ["gitea", "dl.gitea.com/gitea/1.25.5", "gitea-1.25.5-linux-@", "", "gitea-1.25.5-linux-@.sha256"],
];

type Files = BTreeMap<String, Vec<u8>>;

fn for_this_machine(name: &str) -> String {
    name.replace('@', if env::consts::ARCH == "aarch64" { "arm64" } else { "amd64" })
}

fn write_program(folder: &Project, path: &str, script: &str) {
    folder.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(folder.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Stands in for `micromamba create`: the one program that it installs prints the arguments it was installed with.
fn conda_with(program: &str) -> String {
    format!(
        r#"mkdir -p "$5/bin" && cd "$5/bin" && printf '#!/bin/sh\necho %s\n' "$*" >{program} && chmod +x {program}"#
    )
}

/// Every release, as a program that prints its name, with a checksum file in the form that its makers use.
fn releases() -> Files {
    let mut files = Files::new();
    for [tool, folder, file, member, checksums] in RELEASES.map(|release| release.map(for_this_machine)) {
        let scratch = Project::empty();
        write_program(&scratch, if member.is_empty() { &file } else { &member }, &format!("echo released {tool}"));
        if !member.is_empty() {
            Run::of(tools::command("tar").args(["czf", &file, &member]).current_dir(scratch.root())).succeeds();
        }
        let bytes = fs::read(scratch.path(&file)).unwrap();
        let sum = hex::encode(Sha256::digest(&bytes));
        let list = if folder.starts_with("dl.k8s.io") {
            sum
        } else {
            format!("{}  {file}.sbom\n{sum}  {file}\n", "0".repeat(64))
        };
        files.extend([(format!("/{folder}/{file}"), bytes), (format!("/{folder}/{checksums}"), list.into_bytes())]);
    }
    files
}

struct Machine {
    disk: Project,
    mirror: HttpServer,
}

impl Machine {
    fn reaching(files: Files) -> Self {
        let disk = Project::empty();
        fs::create_dir(disk.path("bin")).unwrap();
        for program in BASICS.split(' ') {
            symlink(tools::find(program), disk.path("bin").join(program)).unwrap();
        }
        let mirror = HttpServer::start(false, move |request| match files.get(&request.target) {
            Some(bytes) => Response::new(200, "Content-Type: application/octet-stream", bytes.clone()),
            None => Response::status(404),
        });
        Machine { disk, mirror }
    }

    fn get(&self, wanted: &[&str]) -> Run {
        let mut script = Command::new(checkout("scripts/tools"));
        script.args(wanted).env_clear().env("PATH", self.disk.path("bin"));
        Run::of(script.env("KONFIG_TOOLS_DIR", self.disk.path("tools")).env("KONFIG_TOOLS_MIRROR", self.mirror.url()))
    }

    fn installed(&self, program: &str) -> Option<String> {
        let path = self.disk.path("tools/bin").join(program);
        path.exists().then(|| Run::of(&mut Command::new(path)).succeeds().stdout)
    }
}

#[test]
fn without_conda_each_release_is_downloaded_once() {
    let machine = Machine::reaching(releases());
    let wanted = RELEASES.map(|[tool, ..]| tool);
    machine.get(&wanted).succeeds();
    for tool in wanted {
        assert_eq!(machine.installed(tool), Some(format!("released {tool}\n")));
    }
    assert_eq!(machine.get(&wanted).succeeds().output(), "");
}

#[test]
fn a_download_that_fails_its_checksum_is_not_installed_and_the_others_are() {
    let mut files = releases();
    let tampered = for_this_machine("/github.com/getsops/sops/releases/download/v3.13.1/sops-v3.13.1.linux.@");
    files.get_mut(&tampered).unwrap().push(b'\n');
    files.insert("/github.com/yannh/kubeconform/releases/download/v0.7.0/CHECKSUMS".into(), Vec::new());
    files.insert(
        for_this_machine("/github.com/FiloSottile/age/releases/download/v1.3.1/age-v1.3.1-linux-@.tar.gz"),
        vec![0],
    );
    let machine = Machine::reaching(files);
    let run = machine.get(&["sops", "kubeconform", "age", "helm"]).fails();
    for tool in ["sops", "kubeconform", "age"] {
        assert!(run.stderr.contains(&format!("{tool}: the checksum of")), "{}", run.stderr);
        assert_eq!(machine.installed(tool), None);
    }
    assert!(machine.installed("helm").is_some());
}

#[test]
fn a_program_on_path_comes_first_and_then_conda_forge() {
    let machine = Machine::reaching(releases());
    write_program(&machine.disk, "bin/helm", "true");
    write_program(&machine.disk, "bin/conda", &conda_with("sops"));
    machine.get(&["helm", "sops"]).succeeds();
    assert_eq!(machine.installed("helm"), None);
    assert!(machine.installed("sops").unwrap().ends_with("--override-channels --channel conda-forge go-sops=3\n"));
}

#[test]
fn a_tool_with_no_release_comes_through_a_downloaded_micromamba_and_node_comes_with_npm() {
    let (conda_arch, node_arch) = if env::consts::ARCH == "aarch64" { ("aarch64", "arm64") } else { ("64", "x64") };
    let micromamba =
        format!("/github.com/mamba-org/micromamba-releases/releases/download/2.3.2-0/micromamba-linux-{conda_arch}");
    let manager = format!("#!/bin/sh\n{}\n", conda_with("make")).into_bytes();
    let (scratch, node) = (Project::empty(), format!("node-v22.20.0-linux-{node_arch}"));
    write_program(&scratch, &format!("{node}/bin/node"), "true");
    write_program(&scratch, &format!("{node}/lib/node_modules/npm/bin/npm-cli.js"), "echo released npm");
    symlink("../lib/node_modules/npm/bin/npm-cli.js", scratch.path(&format!("{node}/bin/npm"))).unwrap();
    Run::of(tools::command("tar").args(["czf", "archive", &node]).current_dir(scratch.root())).succeeds();
    let archive = fs::read(scratch.path("archive")).unwrap();
    let sum = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));
    let machine = Machine::reaching(Files::from([
        (format!("{micromamba}.sha256"), sum(&manager).into_bytes()),
        (micromamba, manager),
        ("/nodejs.org/dist/v22.20.0/SHASUMS256.txt".into(), format!("{}  {node}.tar.gz\n", sum(&archive)).into_bytes()),
        (format!("/nodejs.org/dist/v22.20.0/{node}.tar.gz"), archive),
    ]));
    machine.get(&["node", "make"]).succeeds();
    assert_eq!(machine.installed("npm").unwrap(), "released npm\n");
    assert!(machine.installed("make").unwrap().ends_with("--channel conda-forge make\n"));
}

#[test]
fn a_tool_that_cannot_be_had_is_named_with_what_to_do() {
    let machine = Machine::reaching(Files::new());
    machine
        .get(&["helm", "chromium"])
        .fails()
        .prints("Put helm on PATH")
        .prints("apt-get install chromium chromium-driver");
    machine.get(&["helmet"]).fails().prints("unknown tool 'helmet'");
}
