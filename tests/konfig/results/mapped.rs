//! `Manifest.mapObjects`.

use super::{build, built_files, coded, files, in_edition_2};
use crate::support::charts::Chart;
use crate::support::project::{Project, Run};
use crate::support::sdk::yaml;
use crate::support::sops::{age_key, decrypt};
use crate::support::tools;

const AWKWARD: &str = r#"apiVersion: a.example/v1
kind: Numbers
metadata: {name: all, creationTimestamp: null}
spec:
  big: [9007199254740993, 9007199254740991, -9223372036854775808, 123456789012345678901234567890]
  floats: [1.0, 1.5, 1e3, 1e21, .inf, .nan]
  strings: ["yes", "0644", "1e3", "", "null", "12:30", "2031-04-05", "a\n\n", " b", "<<", "\u0085"]
  scalars: [yes, 0644, 0x1F, null]
  keys: {"10": a, "2": b, "on": c, "<<": d, __proto__: e, toJSON: f, then: g}
  empty: {only: null}
---
---
apiVersion: v1
kind: ConfigMapList
items: [{metadata: {name: item}, data: null}]
---
{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "json"}, "stringData": {"a": "b"}}
---
kind: Job
metadata: {generateName: migrate-, annotations: {argocd.argoproj.io/hook: PreSync}}
"#;

const FAULTY: &str = "kind: A\nmetadata: {name: first}\nkind: A\nmetadata: {name: second}\n---\nKind: B\n---\ntext\n---\n\
                      [{kind: C, metadata: {name: c}}]\n---\nkind: List\nitems: [{kind: D, metadata: {name: d}}, {}]\n";

const IN_CODE: &str = "Manifest.make(async () => [map('plain', { none: null, big: 2n ** 70n, day: new Date(0) }), \
    [[Promise.resolve(map('promised'))], null, false], { toJSON: () => map('described') }, \
    { kind: 'ConfigMapList', apiVersion: 'v1', items: [{ metadata: { name: 'typed' } }] }, \
    { kind: 'List', items: [{ _tag: 'RawYaml', content: 'kind: A\\nmetadata: {name: raw, labels: null}' }] }])";

/// Adds the member `touched` to each object.
const TOUCH: &str = "(object) => ({ ...object, touched: true })";

/// Its env has `manifest` on line 4, alone or as the argument of `mapObjects`.
fn mapping(manifest: &str, function: Option<&str>) -> Project {
    let list = match function {
        Some(function) => format!("[Manifest.mapObjects(\n{manifest},\n{function})]"),
        None => format!("[\n{manifest}\n]"),
    };
    let project = coded(&list);
    project.write("awkward.yaml", AWKWARD).write("faulty.yaml", FAULTY).write("empty.yaml", "# nothing\n");
    project
}

fn embed(file: &str) -> String {
    format!("Manifest.embedYaml({{ path: '{file}' }})")
}

/// The status, the warnings or the error, and the files.
fn outcome(project: &Project) -> (Option<i32>, String, Vec<(String, String)>) {
    let Run { code, stderr, .. } = build(project);
    let files = project.tree("out").into_iter().map(|(path, text)| (path, String::from_utf8(text).unwrap()));
    (code, stderr.replace(project.root().to_str().unwrap(), ""), files.collect())
}

fn in_edition(number: u8, project: Project) -> Project {
    if number == 2 { in_edition_2(project) } else { project }
}

#[test]
fn the_identity_changes_no_byte_and_no_message() {
    let chart = Chart::with_template(&AWKWARD.replace(", .inf, .nan", ""));
    let manifests = [
        embed("awkward.yaml"),
        embed("faulty.yaml"),
        embed("empty.yaml"),
        format!("Manifest.embedYaml({{ literal: {FAULTY:?} }})"),
        "Manifest.embedYaml({ literal: 'a: [' })".to_owned(),
        IN_CODE.to_owned(),
        format!("Helm.release({{ {}, values: {{}} }})", chart.pin()),
        "map('bare', { lost: new Map([['a', 1]]) })".to_owned(),
        "Manifest.make(() => ['text', () => 1, { kind: 'A', metadata: {} }, { kind: 'List', items: [1, {}] }])"
            .to_owned(),
    ];
    for (manifest, edition) in manifests.iter().flat_map(|manifest| [(manifest, 1), (manifest, 2)]) {
        let plain = outcome(&in_edition(edition, mapping(manifest, None)));
        assert!(!plain.1.is_empty() || !plain.2.is_empty());
        assert_eq!(outcome(&in_edition(edition, mapping(manifest, Some("(it) => it")))), plain, "{manifest}");
    }
}

#[test]
fn a_change_to_one_member_leaves_all_other_bytes_and_each_warning_with_its_place() {
    let literal = format!("Manifest.embedYaml({{ literal: {AWKWARD:?} }})");
    let twice = format!("Manifest.mapObjects({}, {TOUCH})", embed("faulty.yaml"));
    for edition in [1, 2] {
        for (plain, mapped) in [&embed("awkward.yaml"), &literal, &embed("faulty.yaml"), IN_CODE]
            .map(|manifest| (manifest.to_owned(), manifest))
            .into_iter()
            .chain([(embed("faulty.yaml"), twice.as_str())])
        {
            let (code, messages, mut files) = outcome(&in_edition(edition, mapping(mapped, Some(TOUCH))));
            for (path, text) in &mut files {
                assert!(text.contains("\ntouched: true\n"), "{path}");
                *text = text.replace("touched: true\n", "");
            }
            assert_eq!((code, messages, files), outcome(&in_edition(edition, mapping(&plain, None))), "{mapped}");
        }
    }
}

#[test]
fn a_chart_s_objects_are_changed_multiplied_and_removed() {
    let objects = ["keep", "split", "remove"].map(|name| format!("kind: ConfigMap\nmetadata: {{name: {name}}}\n"));
    let chart = Chart::with_template(&objects.join("---\n"));
    let function = "(object) => {
        if (object.metadata.name === 'remove') return undefined
        object.metadata.labels = { team: 'shop' }
        return object.metadata.name === 'split' ? [object, undefined, map('added')] : object
    }";
    let project = mapping(&format!("Helm.release({{ {}, values: {{}} }})", chart.pin()), Some(function));
    assert_eq!(built_files(&project), ["ConfigMap-added.yaml", "ConfigMap-keep.yaml", "ConfigMap-split.yaml"]);
    assert_eq!(yaml(&project.read("out/prod/main/ConfigMap-keep.yaml"))["metadata"]["labels"]["team"], "shop");
}

#[test]
fn removing_every_object_of_a_file_is_no_reason_to_warn() {
    assert!(built_files(&mapping(&embed("awkward.yaml"), Some("() => undefined"))).is_empty());
}

#[test]
fn an_object_without_a_name_can_be_given_one() {
    let nameless = "Manifest.embedYaml({ literal: 'kind: Job\\nmetadata: {generateName: a-}' })";
    let project = in_edition_2(mapping(nameless, Some("(job) => ({ ...job, metadata: { name: 'a' } })")));
    assert_eq!(built_files(&project), ["Job-a.yaml"]);
}

#[test]
fn a_function_that_changes_its_argument_changes_no_other_render() {
    let project = coded(
        "{ const object = map('a', { count: '' }), shared = Manifest.make(() => object)
           const grow = (it) => { it.metadata.name += 'b'; it.data.count += '|'; return it }
           return [Manifest.mapObjects(shared, grow), Manifest.mapObjects(Manifest.mapObjects(shared, grow), grow), shared] }",
    );
    assert_eq!(built_files(&project), ["ConfigMap-a.yaml", "ConfigMap-ab.yaml", "ConfigMap-abb.yaml"]);
    assert_eq!(yaml(&project.read("out/prod/main/ConfigMap-a.yaml"))["data"]["count"], "");
}

#[test]
fn a_sops_document_decrypts_beside_a_changed_one_and_with_a_change_that_its_mac_leaves_out() {
    let (key, recipient) = age_key();
    let label = "(it) => ({ ...it, metadata: { ...it.metadata, labels: { team: 'shop' } } })";
    let others = "(it) => it.kind === 'Vault' ? { ...it } : { ...it, touched: true }";
    for (function, only_encrypted) in [(others, false), (label, true)] {
        let project = in_edition_2(mapping(&embed("in.yaml"), Some(function)));
        let rule = format!("age: {recipient}, encrypted_regex: ^data$, mac_only_encrypted: {only_encrypted}");
        project.write(".sops.yaml", format!("creation_rules: [{{{rule}}}]")).write(
            "plain.yaml",
            "# note\nkind: Vault\nmetadata: {name: mail}\ndata: {z: stripes, '10': ten, '2': two}\n",
        );
        let mut sops = tools::command("sops");
        let encrypted = Run::of(sops.args(["--encrypt", "plain.yaml"]).current_dir(project.root())).succeeds().stdout;
        built_files(project.write("in.yaml", format!("{encrypted}---\nkind: A\nmetadata: {{name: a}}\n")));
        let written = project.read("out/prod/main/Vault-mail.yaml");
        assert_eq!(written == encrypted, !only_encrypted);
        assert!(decrypt(&written, &key).contains("z: stripes"));
    }
}

#[test]
fn a_function_that_throws_or_returns_nonsense_fails_with_the_object_and_the_line() {
    for (function, cause) in [
        ("(it) => it.spec.replicas", "env/prod.ts:5:"),
        ("() => 'text'", "returned a string"),
        ("() => null", "returned null"),
        ("() => [false]", "returned a boolean"),
        ("(it) => it.metadata", "returned an object with no kind"),
        ("(it) => ({ ...it, metadata: { labels: {} } })", "returned an object with no metadata.name"),
        ("async (it) => it", "returned a promise"),
        ("(it) => Manifest.make(() => it)", "returned a Manifest"),
        ("(it) => ({ ...it, data: { a() {} } })", "a function cannot be written as YAML (at data.a)"),
        ("(it) => { it.data = {} }", "changed the object and returned nothing"),
    ] {
        for manifest in ["map('a')", "Manifest.embedYaml({ literal: 'kind: ConfigMap\\nmetadata: {name: a}' })"] {
            let project = mapping(manifest, Some(function));
            let run = build(&project).fails().prints("Manifest.mapObjects failed on ConfigMap a");
            // The engine gives a call the position of the last call among its arguments.
            run.prints(cause).prints("env/prod.ts:4:");
            assert!(files(&project).is_empty());
        }
    }
    build(&mapping("map('a')", Some("{}"))).fails().prints("needs a manifest, and then a function");
    build(&mapping("[Manifest.make(() => 1)]", Some("(it) => it"))).fails().prints("Manifest.concat");
}

#[test]
fn a_patch_that_is_spread_onto_yaml_text_is_reported() {
    let patched = "Manifest.make((ctx) => Effect.map(Manifest.embedYaml({ path: 'awkward.yaml' }).render(ctx), \
                   (text) => ({ ...text, metadata: { ...text.metadata, finalizers: [] } })))";
    let message = r#"the member "metadata" that was added to the YAML text of awkward.yaml gives no file"#;
    let project = mapping(patched, None);
    build(&project).succeeds().prints(message).prints("Manifest.mapObjects").prints("env/prod.ts:4:");
    assert_eq!(files(&project).len(), 4);
    build(&in_edition_2(project)).fails().prints(message);
}
