//! A preview gets no variables, so no keys either: secret sources give placeholders there.

use serde_json::{Value, json};

use super::{sealed_secrets, sops};
use crate::support::controller::{Controller, spec};
use crate::support::git_server::GitServer;
use crate::support::sdk::env_file;
use crate::support::wait::eventually;

const ENV: &str = "
const bind = (name, backend, source) =>
  Secret.bind({ secret: Secret.define({ name, namespace: 'shop', env: { password: 'P' } }), backend, source })
const fromFile = Sops.source({ file: 'secret.yaml', keys: ['password'] })
const own = { _tag: 'SecretSource', keys: ['password'], resolve: Config.all({ password: Config.redacted('PASSWORD') }) }
const secrets = [
  bind('strict', SealedSecrets.backend(), fromFile),
  bind('wide', SealedSecrets.backend({ scope: 'cluster-wide' }), own),
  bind('with-cert', SealedSecrets.backend({ certPath: 'cert.pem' }), fromFile)
]
const build = Effect.map(Effect.provide(secrets[0].values, secrets[0].layer), (values) => [
  ...secrets.map((secret) => secret.manifest),
  ConfigMap.make({ name: 'sum', namespace: 'shop', annotations: { sum: k8s.hashSecretValues({ values, salt: '' }) } })
])
export default Bundle.fromModules({ modules: [Bundle.define({ name: 'main', build })] })
";

#[test]
fn a_preview_without_keys_or_a_certificate_shows_no_change_in_secrets() {
    let project = env_file(ENV);
    sealed_secrets::write_key_pair(&project);
    sops::commit_encrypted(&project, "password: barley-and-hops\n", &[]);
    let mut files = project.tree("");
    files.retain(|name, _| !name.starts_with("key."));

    let (controller, git) = (Controller::start(), GitServer::start());
    let repo = git.create("infra");
    let commit = repo.commit_tree("main", &files);
    let key = project.read("key.txt");
    controller.secret("keys", &[("SOPS_AGE_KEY", &key), ("KUBESEAL_CERT", "cert.pem"), ("PASSWORD", "correct-horse")]);
    let mut spec = spec(&repo);
    spec["envFrom"] = json!([{"secretRef": {"name": "keys"}}]);
    let env = controller.apply("prod", spec);
    assert_eq!(env.await_ready(&commit)["files"], 4);

    // The server's copy of the env comes from a watch, so it may be a moment behind.
    let diff: Value = eventually("a preview", || match controller.get(&env.route("diff?ref=main")) {
        (200, body) => Ok(serde_json::from_str(&body).unwrap()),
        (_, body) => Err(body),
    });
    assert_eq!(diff["objects"], json!([]), "{diff}");
}
