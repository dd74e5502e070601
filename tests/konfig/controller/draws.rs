//! Random values and ciphertext stay as they were published.

use std::fs;

use serde_json::{Value, json};

use super::{Scene, assert_has, await_failure, env_file};
use crate::support::charts::{Chart, sha256, wrapped_helm};
use crate::support::controller::{Controller, Env};
use crate::support::project::{Project, checkout};
use crate::support::sops::{age_key, decrypt};
use crate::support::wait::until;

/// A password, a date, a checksum and a hook's name, which all differ from run to run.
const TEMPLATE: &str = r#"{{ $password := randAlphaNum 16 }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}, namespace: shop}
stringData: {password: "p{{ $password }}", login: {{ htpasswd "admin" (.Values.admin | default "none") | quote }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, namespace: shop}
data: {checksum: {{ sha256sum $password | quote }}, made: {{ now | unixEpoch | quote }}, by: old-helm}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-{{ randAlphaNum 8 | lower }}, namespace: shop}
"#;
/// One password in two Secrets, and its checksum.
const SHARED_PASSWORD: &str = r#"{{ $password := print "p" (randAlphaNum 16) }}
{{- range list "server" "client" }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ . }}, namespace: shop}
stringData: {password: {{ $password }}}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: checksum, namespace: shop}
data: {of: {{ sha256sum $password | quote }}}
"#;
const WEAK: &str = "hunter2";
const FROM_VARIABLE: &str = "SecretSource.fromConfig({ keys: ['key'], envName: () => 'KEY' })";

fn release(chart: &Chart, name: &str, values: &str) -> String {
    format!("Helm.release({{ {}, releaseName: '{name}', values: {{ {values} }} }})", chart.pin())
}

fn spec() -> Value {
    json!({"envFrom": [{"secretRef": {"name": "private"}}], "guards": {"allowPlaintextSecrets": ["*/*"]}})
}

impl Scene<'_> {
    /// Starts the controller again with an empty cache, after `meanwhile` has run.
    pub(super) fn restart_afresh<T>(&mut self, meanwhile: impl FnOnce(&Self) -> T) -> T {
        self.controller.stop();
        // A child of the killed controller may write there for a moment longer.
        until("the cache to be removed", || fs::remove_dir_all(self.controller.cache_dir()).is_ok());
        let result = meanwhile(self);
        self.controller.restart();
        result
    }

    /// The manifests that differ between two commits of the target branch.
    pub(super) fn changed(&self, from: &str, to: &str) -> Vec<String> {
        let names = self.repo.git(&["diff", "--name-only", "--no-renames", from, to, "--", "*.yaml"]);
        names.lines().map(|path| path.rsplit('/').next().unwrap().to_owned()).collect()
    }

    /// Commits `manifests`, and gives the files that their publication changes.
    fn change(&self, env: &Env, manifests: &str) -> Vec<String> {
        let before = self.tip().unwrap();
        env.await_ready(&self.commit(manifests));
        self.changed(&before, "rendered")
    }

    fn preview(&self, env: &Env, manifests: &str) -> Value {
        self.repo.git(&["branch", "--force", "proposal", "main"]);
        self.repo.commit("proposal", &[("env/prod.ts", &env_file(manifests))]);
        let (code, body) = self.controller.get(&env.route("diff?ref=proposal"));
        assert_eq!(code, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }
}

#[test]
fn drawn_values_and_ciphertext_are_kept_through_map_objects() {
    let (mut scene, chart) = (Scene::start(), Chart::with_template(SHARED_PASSWORD));
    scene.controller.secret("private", &[("KEY", WEAK)]);
    let recipient = age_key().1;
    let sops = format!("secret('sops', Sops.backend({{ recipients: {{ age: ['{recipient}'] }} }}), {FROM_VARIABLE})");
    let both = format!("Manifest.concat({}, {sops})", release(&chart, "db", ""));
    let env = scene.publish(&format!("[{both}]"), spec());
    let first = scene.tip().unwrap();

    let function = "(it) => it.metadata.name === 'client' ? { ...it, immutable: true } : it";
    env.await_ready(&scene.restart_afresh(|scene| scene.commit(&format!("[Manifest.mapObjects({both}, {function})]"))));
    assert_eq!(scene.changed(&first, "rendered"), ["Secret-client.yaml"]);
    let before = scene.repo.read(&first, "out/prod/main/Secret-client.yaml");
    assert_eq!(scene.published("Secret-client.yaml").replace("immutable: true\n", ""), before);
}

#[test]
fn nothing_is_drawn_again_until_its_own_inputs_change() {
    let (mut scene, chart) = (Scene::start(), Chart::with_template(TEMPLATE));
    let ((key, recipient), (other_key, other_recipient)) = (age_key(), age_key());
    let certificate =
        fs::read_to_string(checkout("tests/conformance/cases/secret-sealed/project/controller.crt")).unwrap();
    scene.repo.commit("main", &[("sealing.crt", &certificate)]);
    scene.controller.secret("private", &[("KEY", WEAK), ("ADMIN", "first-admin")]);
    let manifests = |version: u8, recipient: &str| {
        let db = release(&chart, "db", "admin: process.env.ADMIN");
        // Project code copies the chart's password, so the copy must follow what is kept.
        let copy = "Manifest.make((ctx) => Effect.map(db.render(ctx), (all) => ({ apiVersion: 'v1', kind: 'ConfigMap', \
                    metadata: { name: 'copy' }, data: { of: all.map((it) => it.content).join().match(/password: (\\w+)/)[1] } })))";
        format!(
            "{{ const db = {db}; return [db, {copy}, map('web', {{ v: '{version}' }}), \
             secret('sops', Sops.backend({{ recipients: {{ age: ['{recipient}'] }} }}), {FROM_VARIABLE}), \
             secret('sealed', SealedSecrets.backend({{ certPath: 'sealing.crt' }}), {FROM_VARIABLE})] }}"
        )
    };
    let env = scene.publish(&manifests(1, &recipient), spec());
    assert_has(&env.status().to_string(), "stringData.password of Secret shop/db");
    let first = scene.tip().unwrap();

    // A commit that changes no output leaves the marker behind the source.
    let comment = scene.commit(&format!("/* a comment */ {}", manifests(1, &recipient)));
    env.await_ready(&comment);
    let made = scene.repo.git(&["log", "-1", "--format=%ct", "rendered"]).parse::<u64>().unwrap();
    until("the chart's date to move on", || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() > made);
    scene.restart_afresh(|_| ());
    env.reconcile();
    assert_eq!(scene.tip().unwrap(), first);

    let edit = scene.restart_afresh(|scene| scene.commit(&manifests(2, &recipient)));
    env.await_ready(&edit);
    assert_eq!(scene.changed(&first, "rendered"), ["ConfigMap-web.yaml"]);

    assert_eq!(scene.change(&env, &manifests(2, &other_recipient)), ["SopsSecret-sops.yaml"]);
    assert_has(&decrypt(&scene.published("SopsSecret-sops.yaml"), &other_key), WEAK);
    assert_has(&decrypt(&scene.repo.read(&first, "out/prod/main/SopsSecret-sops.yaml"), &key), WEAK);

    // This value shows only in a field that is random anyway.
    let before = scene.tip().unwrap();
    scene.restart_afresh(|scene| scene.controller.secret("private", &[("KEY", WEAK), ("ADMIN", "second-admin")]));
    until("the new login", || scene.tip().unwrap() != before);
    let changed = scene.changed(&before, "rendered");
    assert!(
        changed.contains(&"Secret-db.yaml".into()) && changed.contains(&"ConfigMap-copy.yaml".into()),
        "{changed:?}"
    );
    assert!(!changed.iter().any(|name| name.starts_with("Sealed") || name.starts_with("Sops")), "{changed:?}");
    until("the diff to name the risk", || {
        scene.controller.get(&env.route("diff")).1.contains("gets new random values")
    });

    let history = scene.repo.git(&["log", "--patch", "rendered"]);
    let uid = env.object()["metadata"]["uid"].as_str().unwrap().to_owned();
    for secret in [WEAK, &sha256(WEAK.as_bytes())[..16], "first-admin", &uid] {
        assert!(!history.contains(secret), "{secret} is in git");
    }
}

#[test]
fn values_outlast_a_reverted_hold_a_hand_edit_and_a_new_konfigenv() {
    let (mut scene, chart) = (Scene::start(), Chart::with_template(&TEMPLATE.replace("now | unixEpoch", "1")));
    scene.controller.secret("private", &[]);
    let manifests = format!("[{}, ...maps(20)]", release(&chart, "db", ""));
    let env = scene.publish(&manifests, spec());
    let first = scene.tip().unwrap();

    let held = scene.commit(&format!("[{}]", release(&chart, "db", "admin: 'other'")));
    assert_eq!(await_failure(&env, &held).0, "DeletionHeld");
    assert_eq!(scene.change(&env, &format!("/* reverted */ {manifests}")), [""; 0]);

    let edited = scene.published("Secret-db.yaml").replace("password: p", "password: by-hand");
    let edit =
        scene.restart_afresh(|scene| scene.repo.commit("rendered", &[("out/prod/main/Secret-db.yaml", &edited)]));
    until("the edit to be put right", || scene.tip().unwrap() != edit);
    assert_eq!(scene.changed(&first, "rendered"), [""; 0]);

    let removal = scene.restart_afresh(|scene| scene.repo.remove("rendered", &["out"]));
    until("the output to be put back", || scene.tip().unwrap() != removal);
    assert_eq!(scene.changed(&first, "rendered"), [""; 0]);

    env.delete();
    scene.publish(&manifests.replace("maps(20)", "maps(21)"), spec());
    assert_eq!(scene.changed(&first, "rendered"), ["ConfigMap-m20.yaml"]);
}

#[test]
fn values_outlast_a_rewound_target_and_a_comment_in_a_values_file_and_reach_a_new_object() {
    let (mut scene, chart) = (Scene::start(), Chart::with_template(SHARED_PASSWORD));
    scene.controller.secret("private", &[]);
    let values = |scene: &Scene, text: &str| scene.repo.commit("main", &[("values.yaml", text)]);
    let db = format!("Helm.release({{ {}, values: {{}}, extraOpts: ['-f', 'values.yaml'] }})", chart.pin());
    let without_client = format!(
        "[Manifest.make((ctx) => Effect.map({db}.render(ctx), (all) => all.filter((it) => !it.content.includes('client'))))]"
    );
    values(&scene, "size: 1\nzone: a\n");
    let env = scene.publish(&without_client, spec());
    let first = scene.tip().unwrap();
    env.await_ready(&values(&scene, "size: 2\nzone: a\n"));
    let second = scene.tip().unwrap();
    assert_eq!(scene.changed(&first, &second), ["ConfigMap-checksum.yaml", "Secret-server.yaml"]);

    scene.repo.git(&["config", "uploadpack.allowAnySHA1InWant", "true"]);
    scene.restart_afresh(|scene| scene.repo.git(&["branch", "--force", "rendered", &first]));
    until("the rewind to be put right", || scene.tip().unwrap() != first);
    assert_eq!(scene.changed(&second, "rendered"), [""; 0]);

    env.await_ready(&values(&scene, "# a comment\n{zone: 'a', size: 2}\n"));
    assert_eq!(scene.changed(&second, "rendered"), [""; 0]);

    env.await_ready(&scene.restart_afresh(|scene| scene.commit(&format!("[{db}]"))));
    assert_eq!(scene.changed(&second, "rendered"), ["Secret-client.yaml"]);
    assert_eq!(
        scene.published("Secret-client.yaml"),
        scene.published("Secret-server.yaml").replace("server", "client")
    );
}

#[test]
fn a_password_that_project_code_encrypts_stays_or_is_renewed_with_the_rest_of_its_release() {
    let (mut scene, chart) = (Scene::start(), Chart::with_template(SHARED_PASSWORD));
    let manifests = |version: u8, recipient: &str| {
        let backend = format!("Sops.backend({{ recipients: {{ age: ['{recipient}'] }} }})");
        let source = "SecretSource.literal({ data: { key: all[0].content.match(/password: (\\w+)/)[1] } })";
        format!(
            "[map('web', {{ v: '{version}' }}), Manifest.make((ctx) => Effect.flatMap({}.render(ctx), (all) => \
             Effect.map(secret('db', {backend}, {source}).render(ctx), (encrypted) => [encrypted, all[2]])))]",
            release(&chart, "db", "")
        )
    };
    let assert_fits = |scene: &Scene, key: &str| {
        let plain = decrypt(&scene.published("SopsSecret-db.yaml"), key);
        let password = plain.split(" key: ").nth(1).unwrap().lines().next().unwrap();
        assert_has(&scene.published("ConfigMap-checksum.yaml"), &sha256(password.as_bytes()));
    };
    let ((key, recipient), (other_key, other_recipient)) = (age_key(), age_key());
    let env = scene.publish(&manifests(1, &recipient), json!({}));
    let first = scene.tip().unwrap();

    env.await_ready(&scene.restart_afresh(|scene| scene.commit(&manifests(2, &recipient))));
    assert_eq!(scene.changed(&first, "rendered"), ["ConfigMap-web.yaml"]);
    assert_fits(&scene, &key);
    assert_eq!(scene.change(&env, &manifests(2, &other_recipient)), ["ConfigMap-checksum.yaml", "SopsSecret-db.yaml"]);
    assert_fits(&scene, &other_key);
}

#[test]
fn a_sops_file_in_a_field_stays_until_the_plaintext_of_that_field_changes() {
    let (mut scene, (key, recipient)) = (Scene::start(), age_key());
    let commit = |scene: &Scene, version: u8, a: &str, b: &str| {
        let file = |value: &str| {
            format!(
                "yield* sopsEncryptStdin({{ recipients: {{ age: ['{recipient}'] }}, plaintextYaml: '# note\\nv: {value}' }})"
            )
        };
        let files = format!("return yield* map('files', {{ a: {}, b: {} }}).render(ctx)", file(a), file(b));
        let manifests = format!(
            "[map('web', {{ v: '{version}' }}), Manifest.make((ctx) => Effect.gen(function*() {{ {files} }}))]"
        );
        let env = format!("import {{ sopsEncryptStdin }} from '@konfig.ts/sops'\n{}", env_file(&manifests));
        scene.repo.commit("main", &[("env/prod.ts", &env)])
    };
    let source = commit(&scene, 1, "one", "two");
    let env = scene.apply("prod", json!({}));
    env.await_ready(&source);
    let first = scene.tip().unwrap();

    env.await_ready(&scene.restart_afresh(|scene| commit(scene, 2, "one", "two")));
    assert_eq!(scene.changed(&first, "rendered"), ["ConfigMap-web.yaml"]);

    let (code, preview) = scene.controller.get(&env.route("diff?ref=main"));
    assert_eq!((code, &serde_json::from_str::<Value>(&preview).unwrap()["objects"]), (200, &json!([])));

    env.await_ready(&scene.restart_afresh(|scene| commit(scene, 2, "two", "one")));
    let files: Value = serde_yaml::from_str(&scene.published("ConfigMap-files.yaml")).unwrap();
    for (field, expected) in [("a", "v: two"), ("b", "v: one")] {
        assert_has(&decrypt(files["data"][field].as_str().unwrap(), &key), expected);
    }
}

#[test]
fn two_releases_that_are_alike_keep_a_password_each() {
    let (mut scene, chart) = (Scene::start(), Chart::with_template(&TEMPLATE.replace(", namespace: shop", "")));
    scene.controller.secret("private", &[]);
    let env_of = |apps: &str| {
        let app = format!(
            "(name) => Bundle.define({{ name, namespace: name, build: () => [{}] }})",
            release(&chart, "db", "")
        );
        format!(
            "import {{ Bundle, Helm }} from '@konfig.ts/core'\nexport default Bundle.fromModules({{ modules: [{apps}].map({app}) }})"
        )
    };
    let commit = scene.repo.commit("main", &[("env/prod.ts", &env_of("'a', 'b'"))]);
    let env = scene.apply("prod", spec());
    env.await_ready(&commit);
    let files = |scene: &Scene, app: &str| scene.repo.files("rendered", &format!("out/prod/{app}"));
    let (a, b) = (files(&scene, "a"), files(&scene, "b"));
    assert_ne!(a["Secret-db.yaml"], b["Secret-db.yaml"]);

    env.await_ready(&scene.repo.commit("main", &[("env/prod.ts", &env_of("'b', 'a'"))]));
    assert!(files(&scene, "a") == a && files(&scene, "b") == b);
    env.await_ready(
        &scene.restart_afresh(|scene| scene.repo.commit("main", &[("env/prod.ts", &env_of("'a', 'b', 'c'"))])),
    );
    assert!(files(&scene, "a") == a && files(&scene, "b") == b);
    assert!(![&a, &b].iter().any(|other| other["Secret-db.yaml"] == files(&scene, "c")["Secret-db.yaml"]));
}

#[test]
fn a_preview_shows_only_a_renewal_and_its_code_never_sees_a_published_value() {
    let (mut scene, chart) = (Scene::start(), Chart::with_template(TEMPLATE));
    scene.controller.secret("private", &[]);
    let db = release(&chart, "db", "");
    let env = scene.publish(&format!("[{db}]"), json!({"guards": spec()["guards"]}));
    let password = scene.published("Secret-db.yaml").split("password: ").nth(1).unwrap().trim().to_owned();
    for _ in 0..2 {
        assert_eq!(scene.preview(&env, &format!("[{db}]"))["objects"], json!([]));
        let leak = format!(
            "[Manifest.make((ctx) => Effect.map({db}.render(ctx), (all) => [all, {{ apiVersion: 'v1', kind: 'ConfigMap', \
             metadata: {{ name: 'leak' }}, data: {{ all: all.map((it) => it.content).join() }} }}]))]"
        );
        let diff = scene.preview(&env, &leak).to_string();
        assert!(diff.contains("password: p") && !diff.contains(&password), "{diff}");
        let diff = scene.preview(&env, &format!("[{}]", release(&chart, "db", "admin: 'other'")));
        let secret = diff["objects"].as_array().unwrap().iter().find(|object| object["kind"] == "Secret").unwrap();
        assert_has(&secret["risks"].to_string(), "gets new random values");
        scene.restart_afresh(|_| ());
    }

    let watching = scene.controller.apply(
        "watching",
        crate::support::env::spec_with(&scene.repo, json!({"mode": "DiffOnly", "guards": spec()["guards"]})),
    );
    let source = scene.repo.tip("main").unwrap();
    // Its marker is another env's, so the date, which two runs in a row do not show to vary, may differ.
    assert_eq!(watching.await_ready(&source)["diff"]["added"], 0);
}

#[test]
fn a_preview_without_the_variables_treats_a_right_guess_at_one_like_a_wrong_one() {
    let scene = Scene::start();
    scene.controller.secret("private", &[("KEY", WEAK)]);
    let env = scene.publish("[map('used', { v: process.env.KEY })]", spec());
    let guess = |text: &str| {
        let diff = scene.preview(&env, &format!("[map('used', {{ v: '{text}' }}), map('guess', {{ v: '{text}' }})]"));
        diff.to_string().replace(text, "<guess>")
    };
    assert_eq!(guess(WEAK), guess("hunter3"));
    let diff = scene.preview(&env, "[map('used', { v: 'other' })]").to_string();
    assert!(diff.contains("<redacted>") && !diff.contains(WEAK), "{diff}");
}

#[test]
fn a_new_helm_gets_a_commit_of_its_own_which_keeps_the_random_values() {
    let (bin, chart) = (Project::empty(), Chart::with_template(&TEMPLATE.replace("now | unixEpoch", "1")));
    let install = |name: &str| wrapped_helm(bin.root(), &format!("\"$helm\" \"$@\" | sed s/old-helm/{name}/"));
    let mut scene = Scene::with(Controller::setup().variable("PATH", &install("old-helm")));
    scene.controller.secret("private", &[]);
    let manifests = |version: u8| format!("[{}, map('web', {{ v: '{version}' }})]", release(&chart, "db", ""));
    let env = scene.publish(&manifests(1), spec());
    let (first, checksum) = (scene.tip().unwrap(), scene.published("ConfigMap-db.yaml"));

    scene.restart_afresh(|_| install("newer-helm"));
    until("the new helm's commit", || scene.tip().unwrap() != first);
    assert_eq!(scene.changed(&first, "rendered"), ["ConfigMap-db.yaml"]);

    let edit = scene.restart_afresh(|scene| {
        install("the-newest-helm");
        scene.commit(&manifests(2))
    });
    env.await_ready(&edit);
    assert_eq!(scene.changed("rendered~2", "rendered~"), ["ConfigMap-db.yaml"]);
    assert_eq!(scene.changed("rendered~", "rendered"), ["ConfigMap-web.yaml"]);
    assert_eq!(scene.published("ConfigMap-db.yaml"), checksum.replace("old-helm", "the-newest-helm"));
}
