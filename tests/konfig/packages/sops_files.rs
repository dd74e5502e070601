//! `Sops.passthrough`, on files that the real sops encrypted.

use serde_json::{Value, json};

use super::sops::{EMITTED, PASSWORD, binding, commit_encrypted, in_edition, sops, sops_command};
use crate::support::project::{Project, Run};
use crate::support::sdk::{build, env_file, yaml};

const DATA: [&str; 2] = ["--encrypted-regex", "^(data|stringData)$"];
const TEMPLATES: [&str; 2] = ["--encrypted-suffix", "Templates"];

/// A SopsSecret `id`, which is `namespace/name`. Its keys are in no sorted order.
fn sops_secret(id: &str, templates: &[&str]) -> String {
    let (namespace, name) = id.split_once('/').unwrap();
    let template = |name| {
        format!(
            "    # About {name}\n    - name: {name}\n      type: Opaque\n      labels: {{tier: front}}\n      \
             stringData: {{user: brewer, '443': tls, '80': plain, note: '', password: {PASSWORD}}}\n"
        )
    };
    let templates: String = templates.iter().map(template).collect();
    format!(
        "kind: SopsSecret\napiVersion: isindir.github.com/v1alpha3\nmetadata: {{namespace: {namespace}, name: {name}}}\n\
         spec:\n  secretTemplates:\n{templates}"
    )
}

fn passing(edition: u8, plaintext: &str, options: &[&str]) -> Project {
    let project = in_edition(edition, binding("backend: Sops.passthrough({ file: 'secret.yaml' })"));
    commit_encrypted(&project, plaintext, options);
    project
}

fn mac_only<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [options, &["--mac-only-encrypted"]].concat()
}

/// Edition 1 sorts the keys, so the MAC can hold only in edition 2.
#[track_caller]
fn decrypted(edition: u8, project: &Project) -> Value {
    let options: &[&str] = if edition == 1 { &["--decrypt", "--ignore-mac"] } else { &["--decrypt"] };
    yaml(&sops(project, &[options, &[EMITTED]].concat()))
}

#[test]
fn the_output_decrypts_however_sops_chose_what_to_encrypt() {
    let plaintext = sops_secret("brewery/vat", &["vat"]);
    for options in [
        DATA,
        TEMPLATES,
        ["--encrypted-suffix", "word"],
        ["--encrypted-regex", r"(?i)^\QSTRINGDATA\E\z"],
        ["--encrypted-regex", "^(?P<all>spec)$"],
        ["--unencrypted-regex", "^(apiVersion|kind|metadata|user)$"],
    ] {
        for edition in [1, 2] {
            let project = passing(edition, &plaintext, &options);
            build(&project, &[]).succeeds().never_prints("warning");
            assert!(!project.read(EMITTED).contains(PASSWORD));
            assert_eq!(decrypted(edition, &project), yaml(&plaintext), "{options:?}");
        }
    }
}

#[test]
fn edition_1_keeps_its_sorted_keys() {
    let project = passing(1, &sops_secret("brewery/vat", &["vat"]), &DATA);
    build(&project, &[]).succeeds();
    let written = project.read(EMITTED);
    assert!(["apiVersion:", "kind:", "\"80\":", "\"443\":", "user:"].map(|key| written.find(key).unwrap()).is_sorted());
    assert_eq!(decrypted(1, &project)["metadata"]["name"], "vat");
}

#[test]
fn project_code_reads_and_copies_the_object_and_the_mac_still_holds() {
    let project = env_file(
        "const secret = Secret.define({ name: 'vat', namespace: 'brewery', env: { user: 'U' } })
         const { manifest } = Secret.bind({ secret, backend: Sops.passthrough({ file: 'secret.yaml' }) })
         const copy = Manifest.make((ctx) => Effect.map(manifest.render(ctx), (object) => {
           const { stringData } = object.spec.secretTemplates[0]
           console.log(Object.keys(stringData).join(), structuredClone(stringData)[80].slice(0, 4))
           return { ...object }
         }))
         export default Bundle.fromModules({ modules: [Bundle.define({ name: 'main', build: () => [copy] })] })",
    );
    let (project, plaintext) = (in_edition(2, project), sops_secret("brewery/vat", &["vat"]));
    commit_encrypted(&project, &plaintext, &DATA);
    build(&project, &[]).succeeds().prints("user,443,80,note,password ENC[");
    assert_eq!(decrypted(2, &project), yaml(&plaintext));
}

#[test]
fn of_several_templates_one_must_have_the_bound_name() {
    for options in [DATA, TEMPLATES] {
        let plaintext = sops_secret("brewery/vat", &["keg", "barrel", "vat"]).replacen("user:", "login:", 2);
        let project = passing(2, &plaintext, &options);
        build(&project, &[]).succeeds().never_prints("warning");
        assert_eq!(decrypted(2, &project), yaml(&plaintext));
    }
    for (options, names) in [(DATA, "\"barrel\", \"cask\""), (TEMPLATES, "an encrypted name of another length")] {
        let project = passing(2, &sops_secret("brewery/vat", &["barrel", "cask"]), &options);
        build(&project, &[]).fails().prints("Sops.passthrough(brewery/vat)").prints(names);
    }
}

#[test]
fn with_mac_only_encrypted_what_is_readable_is_restamped() {
    for (id, template, options) in
        [("cellar/keg", "keg", DATA), ("cellar/vat", "vat", TEMPLATES), ("brewery/all-secrets", "vat", TEMPLATES)]
    {
        for edition in [1, 2] {
            let project = passing(edition, &sops_secret(id, &[template]), &mac_only(&options));
            build(&project, &[]).succeeds().never_prints("warning");
            assert_eq!(decrypted(edition, &project), yaml(&sops_secret("brewery/vat", &["vat"])), "{id}");
        }
    }
}

#[test]
fn any_other_restamp_is_refused_with_advice_that_works() {
    let namespace = "metadata.namespace to \"brewery\"";
    let name = "metadata.name/spec.secretTemplates[].name to \"vat\"";
    let encrypted = format!("{name} — the template's name is encrypted");
    for (id, template, options, refusal) in [
        ("cellar/keg", "keg", DATA.to_vec(), format!("{namespace} and {name} — the file's MAC")),
        ("cellar/vat", "vat", TEMPLATES.to_vec(), format!("{namespace} — the file's MAC")),
        ("brewery/keg", "keg", TEMPLATES.to_vec(), encrypted.clone()),
        ("brewery/keg", "keg", mac_only(&TEMPLATES), encrypted.clone()),
        ("brewery/vat", "barrel", mac_only(&TEMPLATES), encrypted.clone()),
    ] {
        let project = passing(2, &sops_secret(id, &[template]), &options);
        let run = build(&project, &[]).fails().prints(&format!("refusing to restamp {refusal}"));
        assert_eq!(run.output().contains("mac_only_encrypted"), refusal != encrypted);
        run.prints("`sops edit secret.yaml`");

        let corrected = sops_secret("brewery/vat", &["vat"]);
        project.write("corrected.yaml", &corrected);
        Run::of(sops_command(&project).args(["edit", "secret.yaml"]).env("SOPS_EDITOR", "cp corrected.yaml"))
            .succeeds();
        build(&project, &[]).succeeds();
        assert_eq!(decrypted(2, &project), yaml(&corrected));
    }
}

#[test]
fn a_file_whose_output_could_not_be_decrypted_or_applied_is_refused_with_advice_that_works() {
    let plaintext = sops_secret("brewery/vat", &["vat"]);
    let commented = plaintext.replace("kind:", "# open\nkind:").replace("apiVersion:", "# open\napiVersion:");
    let commented = commented.replace("metadata:", "# open\nmetadata:");
    for (options, refusal) in [
        (["--encrypted-comment-regex", "About"], "sops.encrypted_comment_regex needs the file's comments"),
        (["--unencrypted-comment-regex", "^ open$"], "sops.unencrypted_comment_regex needs the file's comments"),
        (["--encrypted-regex", "^(name|stringData)$"], "the file's kind or metadata is ciphertext"),
        (["--unencrypted-suffix", "_unencrypted"], "the file's kind or metadata is ciphertext"),
    ] {
        let project = passing(2, &commented, &mac_only(&options));
        build(&project, &[]).fails().prints(refusal).prints(&format!("{} '{}'", DATA[0], DATA[1]));

        let opened = sops(&project, &["--decrypt", "secret.yaml"]);
        let project = passing(2, &opened, &DATA);
        build(&project, &[]).succeeds();
        assert_eq!(decrypted(2, &project), yaml(&plaintext));
    }
}

#[test]
fn plaintext_that_was_added_where_ciphertext_is_due_is_refused() {
    for (options, field, key) in [
        (TEMPLATES, "labels", "spec.secretTemplates.labels.added"),
        (TEMPLATES, "stringData", "added"),
        (["--encrypted-regex", "(?i)STRINGDATA"], "stringData", "added"),
        (["--unencrypted-regex", "^(apiVersion|kind|metadata)$"], "stringData", "added"),
    ] {
        let project = passing(1, &sops_secret("brewery/vat", &["vat"]), &options);
        let edited = format!("{field}:\n            added: by-hand\n");
        project.write("secret.yaml", project.read("secret.yaml").replace(&format!("{field}:\n"), &edited));
        build(&project, &[]).fails().prints(&format!("\"{key}\" is not sops-encrypted")).never_prints("by-hand");
    }
}

#[test]
fn a_file_that_cannot_serve_or_hide_its_values_is_a_warning() {
    let plaintext = sops_secret("brewery/vat", &["vat"]).replace("user:", "login:");
    let project = passing(2, &plaintext, &["--encrypted-regex", "^nothing$"]);
    let run = build(&project, &[]).succeeds().never_prints(PASSWORD);
    run.prints("every value is in plaintext").prints("has no key \"user\"");
    assert_eq!(decrypted(2, &project)["spec"]["secretTemplates"][0]["stringData"]["login"], json!("brewer"));
}
