//! For whom `Sops.backend` encrypts: the kinds of recipient, and the rules of `.sops.yaml`.

use serde_json::{Value, json};

use super::sops::{EMITTED, PASSWORD, encrypting, in_edition, sops_command};
use super::stand_in;
use crate::support::controller::{Controller, spec};
use crate::support::git_server::GitServer;
use crate::support::http_server::{HttpServer, Response};
use crate::support::project::{Project, Run};
use crate::support::sdk::{build, result, script, yaml};
use crate::support::sops::{age_key, decrypt};
use crate::support::tools;

/// A well-formed recipient of the plugin `yubikey`.
const PLUGIN: &str = "age1yubikey1qwt50d05nh5vutpdzmlg5wn80xq5negm4uj9ghv0snvdd3yysf5yw3rhl3t";

fn rules(rules: Value) -> String {
    json!({"creation_rules": rules}).to_string()
}

#[test]
fn a_rule_is_chosen_by_the_name_of_the_secret() {
    let ((key, ours), (_, other)) = (age_key(), age_key());
    let rule = |path: &str, age: &str| json!({"path_regex": path, "age": age});
    let named = r"^prod/brewery/SopsSecret-vat\.yaml$";
    for (edition, options, list) in [
        (1, "", json!([rule("^staging/", &other), rule(named, &ours)])),
        (1, "", json!([rule(r"(?i)\.YAML$", &ours)])),
        (1, "", json!([rule(named, &other), {"age": ours}])),
        (2, "", json!([rule(named, &ours), {"age": other}])),
        (2, "", json!([rule("^/dev/stdin$", &ours)])),
        (1, "path: 'vault/a.yaml'", json!([rule("^vault/", &ours), {"age": other}])),
        (1, "", json!([{"path_regex": named, "encrypted_suffix": "Templates", "key_groups": [{"age": [ours]}]}])),
        (2, "", json!([{"unencrypted_regex": "password", "mac_only_encrypted": true, "age": [ours]}])),
    ] {
        let project = in_edition(edition, encrypting(&format!("recipients: {{}}, {options}")));
        project.write(".sops.yaml", rules(list.clone()));
        build(&project, &[]).succeeds();
        let written = project.read(EMITTED);
        assert!(!written.contains(&other) && !written.contains(PASSWORD), "{list}");
        assert!(decrypt(&written, &key).contains(PASSWORD), "{list}");
    }
}

#[test]
fn the_rules_are_read_as_sops_reads_them() {
    let ((key, ours), (_, other)) = (age_key(), age_key());
    let mut rules = format!("shared: &shared {{age: {ours}, shamir_threshold: 1}}\r\ncreation_rules:\r\n");
    for pattern in ["2024", "0777", "1.50", "no", "true"] {
        rules += &format!("- {{path_regex: {pattern}, age: {other}}}\r\n");
    }
    rules += "- {<<: *shared, mac_only_encrypted: yes}\r\n";
    let utf16 = format!("\u{feff}{rules}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [rules.into_bytes(), utf16] {
        let project = encrypting("recipients: {}");
        build(project.write(".sops.yaml", bytes), &[]).succeeds();
        let written = project.read(EMITTED);
        assert!(written.contains("mac_only_encrypted: true") && !written.contains(&other), "{written}");
        assert!(decrypt(&written, &key).contains(PASSWORD));
    }
}

#[test]
fn the_name_holds_the_cluster_and_is_shown_if_no_rule_matches() {
    let (key, recipient) = age_key();
    let project = encrypting("recipients: {}");
    project.write("keys/rules.yaml", rules(json!([{"path_regex": "^prod/north/", "age": recipient}])));
    let run = |cluster| {
        Run::of(project.command(&["build", "prod", "--cluster", cluster]).env("SOPS_CONFIG", "keys/rules.yaml"))
    };
    run("south").fails().prints("keys/rules.yaml: no creation rule matches 'prod/south/brewery/SopsSecret-vat.yaml'");
    run("north").succeeds();
    assert!(decrypt(&project.read("out/prod/north/main/SopsSecret-vat.yaml"), &key).contains(PASSWORD));
}

#[test]
fn the_exported_step_follows_its_rule_in_what_to_encrypt() {
    let (key, recipient) = age_key();
    let project =
        script("return yield* sops.sopsEncryptStdin({ plaintextYaml: 'a: open\\nb: shut\\n', recipients: {} })");
    project.write(".sops.yaml", rules(json!([{"path_regex": r"\.yaml$", "encrypted_suffix": "b", "age": recipient}])));
    build(&project, &[]).succeeds();
    let output = result(&project).as_str().unwrap().to_owned();
    assert!(output.starts_with("a: open\nb: ENC["), "{output}");
    assert_eq!(decrypt(&output, &key), "a: open\nb: shut\n");
}

#[test]
fn an_age_recipient_may_be_an_ssh_key() {
    for kind in ["ed25519", "rsa"] {
        let project = encrypting("recipients");
        let arguments = ["-q", "-t", kind, "-N", "", "-C", "me@laptop", "-f", "id"];
        Run::of(tools::command("ssh-keygen").args(arguments).current_dir(project.root())).succeeds();
        build(&project, &[("RECIPIENT", &project.read("id.pub"))]).succeeds();
        let mut sops = sops_command(&project);
        Run::of(sops.args(["--decrypt", EMITTED]).env("SOPS_AGE_SSH_PRIVATE_KEY_FILE", "id"))
            .succeeds()
            .prints(PASSWORD);
    }
}

#[test]
fn a_kms_key_may_be_multi_region_or_in_any_partition() {
    // This key service hands back the data key as it is.
    let kms = HttpServer::start(false, |request| {
        let asked: Value = serde_json::from_slice(&request.body).unwrap();
        let answer = json!({"CiphertextBlob": asked["Plaintext"], "Plaintext": asked["CiphertextBlob"]});
        Response::new(200, "Content-Type: application/x-amz-json-1.1", answer.to_string())
    });
    let url = kms.url();
    let variables = [
        ("AWS_ENDPOINT_URL", url.as_str()),
        ("AWS_ENDPOINT_URL_KMS", url.as_str()),
        ("AWS_ACCESS_KEY_ID", "made-up"),
        ("AWS_SECRET_ACCESS_KEY", "made-up"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    for arn in [
        "arn:aws:kms:eu-west-1:111122223333:key/mrk-0a1b2c3d4e5f60718293a4b5c6d7e8f9",
        "arn:aws-cn:kms:cn-north-1:111122223333:key/0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9",
        "arn:aws-us-gov:kms:us-gov-west-1:111122223333:alias/brewery",
    ] {
        let project = encrypting(&format!("recipients: {{ kms: ['{arn}'] }}"));
        build(&project, &variables).succeeds();
        assert!(project.read(EMITTED).contains(arn));
        Run::of(sops_command(&project).args(["--decrypt", EMITTED]).envs(variables)).succeeds().prints(PASSWORD);
    }

    // A key's policy may ask for this context, so it must reach the key service as it is spelt.
    let key = "{arn: 'arn:aws:kms:eu-west-1:111122223333:alias/brewery', context: {account: 012345678901, live: no}}";
    let project = encrypting("recipients: {}");
    project.write(".sops.yaml", format!("creation_rules: [{{key_groups: [{{kms: [{key}]}}]}}]"));
    build(&project, &variables).succeeds();
    let context = &yaml(&project.read(EMITTED))["sops"]["kms"][0]["context"];
    assert_eq!(context, &json!({"account": "012345678901", "live": "no"}));
    Run::of(sops_command(&project).args(["--decrypt", EMITTED]).envs(variables)).succeeds().prints(PASSWORD);
}

#[test]
fn on_the_command_line_sops_runs_an_age_plugin() {
    let project = encrypting("recipients");
    let path = stand_in::install(&project, "age-plugin-yubikey", "exit 1");
    // A plugin runs in the temporary folder, so that is where the stand-in records its call.
    let variables = [("RECIPIENT", PLUGIN), ("PATH", &path), ("TMPDIR", project.root().to_str().unwrap())];
    build(&project, &variables).fails().prints("sops --encrypt failed");
    assert_eq!(project.read("calls"), "--age-plugin=recipient-v1\n");
}

#[test]
fn the_controller_follows_rules_by_name_and_refuses_age_plugins() {
    let (key, recipient) = age_key();
    let (controller, git) = (Controller::start(), GitServer::start());
    let repo = git.create("infra");
    let commit =
        |project: Project, list: Value| repo.commit_tree("main", &project.write(".sops.yaml", rules(list)).tree(""));
    let by_name = json!([{"path_regex": "^laptops/", "age": PLUGIN}, {"path_regex": "^prod/", "age": recipient}]);
    let first = commit(encrypting("recipients: {}"), by_name);
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&first);

    for (recipients, list) in [
        (json!({"age": [recipient, PLUGIN]}), json!([])),
        (json!({}), json!([{"age": format!("{recipient}, {PLUGIN}")}])),
        (json!({}), json!([{"key_groups": [{"merge": [{"age": [PLUGIN]}]}]}])),
    ] {
        let refused = commit(encrypting(&format!("recipients: {recipients}")), list);
        env.await_status("the refusal", |status| {
            let text = status.to_string();
            text.contains(&refused) && text.contains("the age plugin 'yubikey' is refused in the controller")
        });
    }
    assert!(decrypt(&repo.read("rendered", EMITTED), &key).contains(PASSWORD));
}
