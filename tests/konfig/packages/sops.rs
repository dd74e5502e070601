//! With the real sops, and age keys made for each test.

use std::process::Command;

use serde_json::{Value, json};

use super::stand_in;
use crate::support::project::{Project, Run};
use crate::support::sdk::{build, env_file, in_edition_2, result, script, yaml};
use crate::support::tools;

pub const PASSWORD: &str = "barley-and-hops";
pub const EMITTED: &str = "out/prod/main/SopsSecret-vat.yaml";

/// An env that binds the secret `brewery/vat`, whose keys are `user` and `password`.
pub fn binding(options: &str) -> Project {
    env_file(&format!(
        "const secret = Secret.define({{ name: 'vat', namespace: 'brewery', env: {{ user: 'U', password: 'P' }} }})
         const recipients = {{ age: [process.env.RECIPIENT] }}
         const {{ manifest }} = Secret.bind({{ secret, {options} }})
         export default Bundle.fromModules({{ modules: [Bundle.define({{ name: 'main', build: () => [manifest] }})] }})"
    ))
}

fn native_from(source_options: &str) -> Project {
    let source = format!("Sops.source({{ file: 'secret.yaml', keys: secret.keys, {source_options} }})");
    binding(&format!("backend: NativeSecret.backend({{ silenceWarning: true }}), source: {source}"))
}

pub fn encrypting(backend_options: &str) -> Project {
    let data = format!("{{ user: 'yes', password: '{PASSWORD}\\n\\n' }}");
    binding(&format!(
        "backend: Sops.backend({{ {backend_options} }}), source: SecretSource.literal({{ data: {data} }})"
    ))
}

pub fn in_edition(edition: u8, project: Project) -> Project {
    if edition == 2 {
        in_edition_2(&project);
    }
    project
}

/// Writes a private key to `file`, and gives its recipient.
pub fn age_key(project: &Project, file: &str) -> String {
    Run::of(tools::command("age-keygen").arg("-o").arg(project.path(file))).succeeds();
    Run::of(tools::command("age-keygen").arg("-y").arg(project.path(file))).succeeds().stdout.trim().to_owned()
}

/// sops in the project's folder, with the key in `key.txt`.
pub fn sops_command(project: &Project) -> Command {
    let mut command = tools::command("sops");
    command.current_dir(project.root()).env("SOPS_AGE_KEY_FILE", "key.txt").env("SOPS_DISABLE_VERSION_CHECK", "1");
    command
}

#[track_caller]
pub fn sops(project: &Project, args: &[&str]) -> String {
    Run::of(sops_command(project).args(args)).succeeds().stdout
}

/// Writes `secret.yaml`, encrypted for a new `key.txt`.
pub fn commit_encrypted(project: &Project, plaintext: &str, options: &[&str]) {
    let recipient = age_key(project, "key.txt");
    project.write("secret.yaml", plaintext);
    sops(project, &[&["--encrypt", "--in-place", "--age", &recipient], options, &["secret.yaml"]].concat());
}

fn build_with_key(project: &Project) -> Run {
    build(project, &[("SOPS_AGE_KEY_FILE", "key.txt")])
}

fn string_data(project: &Project) -> Value {
    yaml(&project.read("out/prod/main/Secret-vat.yaml"))["stringData"].take()
}

#[test]
fn a_source_decrypts_its_file_once_for_all_keys() {
    let project = native_from("");
    commit_encrypted(&project, &format!("user: yes\npassword: {PASSWORD}\nspare: unused\n"), &[]);
    let path = stand_in::install(&project, "sops", &format!("exec '{}' \"$@\"", tools::find("sops").display()));
    build(&project, &[("SOPS_AGE_KEY_FILE", "key.txt"), ("PATH", &path)]).succeeds().never_prints(PASSWORD);
    assert_eq!(string_data(&project), json!({"user": "yes", "password": PASSWORD}));
    assert_eq!(project.read("calls"), "--decrypt secret.yaml\n");
}

#[test]
fn a_source_extracts_nested_values() {
    let project = native_from("extract: (key, document) => document.database[key]");
    commit_encrypted(&project, &format!("database:\n  user: brewer\n  password: {PASSWORD}\n"), &[]);
    build_with_key(&project).succeeds();
    assert_eq!(string_data(&project), json!({"user": "brewer", "password": PASSWORD}));
}

#[test]
fn a_source_that_cannot_give_a_string_fails_without_showing_plaintext() {
    let refused = |project: &Project, key: &str| {
        let message = format!("NativeSecret(brewery/vat): source failed for key \"{key}\"");
        let run = build_with_key(project).fails().prints(&message).prints("SecretSourceError").never_prints(PASSWORD);
        assert!(project.tree("out").is_empty());
        run
    };
    for user in ["user: 20260917\n", ""] {
        let project = native_from("");
        commit_encrypted(&project, &format!("{user}password: {PASSWORD}\n"), &[]);
        refused(&project, "user").prints("extracted value for \"user\" is not a string").never_prints("20260917");
    }
    let project = native_from("");
    refused(&project, "secret.yaml");

    commit_encrypted(&project, &format!("user: brewer\npassword: {PASSWORD}\n"), &[]);
    std::fs::remove_file(project.path("key.txt")).unwrap();
    age_key(&project, "key.txt");
    refused(&project, "secret.yaml").prints("sops decrypt failed");
}

#[test]
fn the_backend_s_output_decrypts_with_its_mac_to_the_source_s_values() {
    let project = encrypting("recipients");
    project.write(".sops.yaml", "creation_rules:\n  - path_regex: elsewhere\n");
    build(&project, &[("RECIPIENT", &age_key(&project, "key.txt"))]).succeeds();
    assert!(!project.read(EMITTED).contains(PASSWORD));
    let decrypted = yaml(&sops(&project, &["--decrypt", EMITTED]));
    let template =
        json!({"name": "vat", "type": "Opaque", "stringData": {"user": "yes", "password": format!("{PASSWORD}\n\n")}});
    assert_eq!(decrypted["spec"]["secretTemplates"], json!([template]));
}

#[test]
fn an_empty_value_stays_empty() {
    let source = format!("SecretSource.literal({{ data: {{ user: '', password: '{PASSWORD}' }} }})");
    let project = binding(&format!("backend: Sops.backend({{ recipients }}), source: {source}"));
    build(&project, &[("RECIPIENT", &age_key(&project, "key.txt"))]).succeeds().never_prints("warning");
    let decrypted = yaml(&sops(&project, &["--decrypt", EMITTED]));
    assert_eq!(decrypted["spec"]["secretTemplates"][0]["stringData"], json!({"user": "", "password": PASSWORD}));
}

#[test]
fn with_no_recipients_the_backend_takes_them_from_sops_yaml() {
    let project = encrypting("recipients: { age: [] }");
    project.write(".sops.yaml", format!("creation_rules:\n  - age: {}\n", age_key(&project, "key.txt")));
    build(&project, &[]).succeeds();
    assert!(sops(&project, &["--decrypt", EMITTED]).contains(PASSWORD));
}

#[test]
fn another_recipient_in_the_variables_of_sops_is_a_cache_miss() {
    let project = encrypting("recipients: {}");
    for recipient in [age_key(&project, "old.txt"), age_key(&project, "key.txt")] {
        Run::of(project.command(&["build", "prod"]).env("SOPS_AGE_RECIPIENTS", &recipient)).succeeds();
        assert!(project.read(EMITTED).contains(&recipient));
    }
    assert!(sops(&project, &["--decrypt", EMITTED]).contains(PASSWORD));
}

#[test]
fn bad_output_of_sops_is_refused() {
    let age = format!("age1{}", "q".repeat(58));
    let kms = "arn:aws:kms:eu-west-1:123:alias/a_b/c";
    let gcp = "projects/p/locations/l/keyRings/r_1/cryptoKeys/k/cryptoKeyVersions/2";
    let azure = "https://v.vault.azure.net/keys/k/0a";
    let recipients =
        json!({"pgp": ["ABCDEF01", "abcdef02"], "azureKv": [azure], "gcpKms": [gcp], "kms": [kms], "age": [age]});
    let marked = "tee input; echo 'sops: {}'";
    for (body, refusal) in [
        (stand_in::ECHOES_PLAINTEXT, "BoundaryDecodeError"),
        (marked, "Sops(brewery/vat): refusing to emit — value for \"password\" is not sops-encrypted"),
        (stand_in::PRINTS_NO_YAML, "Sops(brewery/vat): output was not valid YAML"),
        (stand_in::PRINTS_NOTHING, "Sops(brewery/vat): sops --encrypt failed"),
    ] {
        let project = encrypting(&format!("recipients: {recipients}"));
        build(&project, &[("PATH", &stand_in::install(&project, "sops", body))])
            .fails()
            .prints(refusal)
            .never_prints(PASSWORD);
        assert!(project.tree("out").is_empty());
        let arguments = format!(
            "--config /dev/null --encrypt --input-type yaml --output-type yaml --encrypted-regex ^(data|stringData)$ \
             --age {age} --kms {kms} --gcp-kms {gcp} --azure-kv {azure} --pgp ABCDEF01,abcdef02 /dev/stdin\n"
        );
        assert_eq!(project.read("calls"), arguments);
        let input = yaml(&project.read("input"));
        assert_eq!(input["metadata"], json!({"name": "vat", "namespace": "brewery"}));
        assert_eq!(input["spec"]["secretTemplates"][0]["stringData"]["password"], format!("{PASSWORD}\n\n"));
    }
}

#[test]
fn the_exported_step_checks_recipients_and_leaves_the_output_alone() {
    let project = script(
        "const encrypt = (recipients) => sops.sopsEncryptStdin({ plaintextYaml: 'a: 1\\n', recipients })
         const refusals = [{ pgp: ['ABCDEF01,--config'] }, { pgp: ['ABCDEF01\\n'] }, { kms: ['arn:aws:kms:r:1:key/xyz'] }, { age: 'age1' }]
         return [yield* encrypt({ pgp: ['ABCDEF01'] }), yield* Effect.forEach(refusals, (bad) => Effect.map(Effect.flip(encrypt(bad)), (e) => e.schema))]",
    );
    build(&project, &[("PATH", &stand_in::install(&project, "sops", stand_in::ECHOES_PLAINTEXT))]).succeeds();
    assert_eq!(result(&project), json!(["a: 1\n", vec!["SopsRecipients"; 4]]));
    assert_eq!(project.read("calls"), "--encrypt --input-type yaml --output-type yaml --pgp ABCDEF01 /dev/stdin\n");
}
