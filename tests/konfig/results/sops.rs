//! In edition 2, a document that sops encrypted still decrypts, with its MAC, however it reaches the output.

use super::{build, built_files, coded, embedding, in_edition_2};
use crate::support::project::{Project, Run};
use crate::support::sops::{age_key, decrypt};
use crate::support::tools;

const OUTPUT: &str = "out/prod/main/Vault-mail.yaml";
const PLAIN: &str = r#"kind: Vault
apiVersion: a.example/v1
metadata: {name: mail, creationTimestamp: null}
spec:
  scalars: ["yes", "0644", 0644, 1.5, 2031-04-05T06:07:08Z, "12:30", "", null, 9007199254740993]
  # hidden
  stringData:
    # The newer one is first.
    zebra: stripes
    antelope: horns
    none: null
    list:
      - a
"#;

/// The encrypted text, and the key to it.
fn encrypt(plain: &str, options: &[&str]) -> (String, String) {
    let (key, recipient) = age_key();
    let folder = Project::empty();
    let file = folder.write("plain.yaml", plain).path("plain.yaml");
    let run = Run::of(tools::command("sops").args(["--encrypt", "--age", &recipient]).args(options).arg(file));
    (run.succeeds().stdout, key)
}

const DATA_ONLY: [&str; 2] = ["--encrypted-regex", "^stringData$"];

#[test]
fn an_embedded_document_is_written_word_for_word() {
    let plain = format!("{PLAIN}    \"10\": ten\n    \"2\": two\n  base: &base {{a: 1}}\n  copy: {{<<: *base}}\n");
    for options in [DATA_ONLY, ["--encrypted-comment-regex", "hidden"]] {
        let (encrypted, key) = encrypt(&plain, &options);
        let other = "kind: A\nmetadata: {name: é}\n";
        for text in [encrypted.clone(), format!("{other}---\n{encrypted}---\n{other}").replace('\n', "\r\n")] {
            let project = in_edition_2(embedding(&text));
            built_files(&project);
            assert_eq!(project.read(OUTPUT), encrypted);
            assert!(decrypt(&project.read(OUTPUT), &key).contains("zebra: stripes"));
        }
    }
}

#[test]
fn json_an_item_of_a_list_and_an_object_keep_their_order_and_nulls() {
    let (encrypted, key) = encrypt(PLAIN, &DATA_ONLY);
    let list = format!("kind: List\nitems:\n  - {}", encrypted.replace('\n', "\n    "));
    let object = coded("[parseYaml(readFileSync('in.yaml', 'utf8'))]");
    let imports = "import { parseYaml } from '@konfig.ts/core'\nimport { readFileSync } from 'node:fs'";
    object.write("env/prod.ts", object.read("env/prod.ts") + imports).write("in.yaml", &encrypted);
    let (json, json_key) = encrypt(PLAIN, &[&DATA_ONLY[..], &["--output-type", "json"]].concat());
    for (project, key) in [(embedding(&list), &key), (object, &key), (embedding(&json), &json_key)] {
        let project = in_edition_2(project);
        built_files(&project);
        assert!(decrypt(&project.read(OUTPUT), key).contains("zebra: stripes"));
    }
}

#[test]
fn edition_1_still_sorts_it() {
    let project = embedding(&encrypt(PLAIN, &DATA_ONLY).0);
    built_files(&project);
    let text = project.read(OUTPUT);
    assert!(text.starts_with("apiVersion:") && !text.contains("none:") && !text.contains('#'), "{text}");
}

#[test]
fn documents_under_one_mac_warn_that_it_no_longer_holds() {
    let (encrypted, _) = encrypt(&format!("{PLAIN}---\n{}", PLAIN.replace("mail", "post")), &DATA_ONLY);
    build(&in_edition_2(embedding(&encrypted)))
        .succeeds()
        .prints("in.yaml: sops encrypted several documents under one MAC");
}
