//! A result or document that gives no file is a warning in edition 1, and the same words are an error in edition 2.

use super::{build, built_files, coded, embedding, files, in_edition_2};
use crate::support::charts::Chart;
use crate::support::project::Project;

const SECRET: &str = "hunter2";
const KEPT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kept}\n";

/// The project must also give the ConfigMap `kept`.
#[track_caller]
fn assert_dropped(project: Project, parts: &[&str]) {
    let run = build(&project).succeeds().never_prints(SECRET);
    assert_eq!(files(&project), ["ConfigMap-kept.yaml"]);
    let warnings: Vec<_> = run.stderr.lines().filter_map(|line| line.strip_prefix("warning: ")).collect();
    let [warning] = warnings[..] else { panic!("not one warning with {parts:?}: {run:?}") };
    for part in parts.iter().chain(&["app 'main': ", " gives no file", " [dropped]"]) {
        assert!(warning.contains(part), "no {part:?} in {warning:?}");
    }
    let project = in_edition_2(project);
    build(&project).fails().prints(&format!("error: RenderError: {warning}")).never_prints(SECRET);
}

#[test]
fn a_document_that_gives_no_file_is_reported_with_its_line() {
    for (document, what) in [
        (
            "Kind: Secret\nmetadata: {name: db}",
            "an object named 'db' with no kind gives no file; did you mean 'kind' for 'Kind'?",
        ),
        ("knid: Secret", "did you mean 'kind' for 'knid'?"),
        ("password: hunter2", "an object with no kind gives no file ["),
        ("kind:\nmetadata: {name: db}", "an object named 'db' with no kind gives no file ["),
        ("{}", "an object with no kind"),
        ("kind: [hunter2]", "an object whose kind is a list"),
        ("kind: Secret\nMetadata: {name: db}", "did you mean 'metadata' for 'Metadata'?"),
        ("kind: Secret\nmetadata: {Name: db}", "did you mean 'name' for 'Name'?"),
        ("kind: Secret\nmetadata: {namespace: shop}", "of kind Secret with no metadata.name gives no file ["),
        ("kind: Secret\nmetadata: {name: 2031}", "whose metadata.name is a number"),
        ("kind: Job\nmetadata: {generateName: migrate-}", "of kind Job with a generateName and no name"),
        ("hunter2", "a string"),
        ("false", "a boolean"),
        ("0", "a number"),
        ("- {kind: Secret, metadata: {name: db}}", "a list gives no file; make its items documents"),
        ("kind: List\nItems: [hunter2]", "did you mean 'items' for 'Items'?"),
        ("kind: List\nitems: [null, hunter2]", "document 2, item 2: a string"),
        ("kind: List\nitems: [{kind: List, items: [{Kind: Job}]}]", "item 1, item 1: an object with no kind"),
        ("kind: SecretList\nitems: [{data: hunter2}]", "item 1: an object of kind Secret with no metadata.name"),
    ] {
        assert_dropped(embedding(&format!("{KEPT}---\n# A note\n{document}\n")), &["in.yaml:6, document 2", what]);
    }
}

#[test]
fn an_object_that_runs_into_the_next_is_reported() {
    let claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n";
    assert_dropped(embedding(&format!("{claim}{KEPT}")), &["in.yaml:1, document 1", "`kind` on line 5", "`---`"]);
    for harmless in [
        format!("kind: ConfigMap\n{KEPT}"),
        format!("metadata: {{name: kept}}\n{KEPT}"),
        format!("<<: {{kind: Secret, metadata: {{name: base}}}}\n{KEPT}"),
        format!("{KEPT}template: {{kind: a, kind: b, metadata: c, metadata: d}}\n---\n"),
        format!("{KEPT}---\n{KEPT}"),
    ] {
        build(&in_edition_2(embedding(&harmless))).succeeds().never_prints("warning");
    }
}

#[test]
fn a_result_that_gives_no_file_is_reported_with_the_line_that_made_it() {
    for (result, what) in [
        ("({ Kind: 'Secret', metadata: { name: 'db' }, check() {} })", "did you mean 'kind' for 'Kind'?"),
        ("({ secret: map('hidden') })", "an object with no kind"),
        ("({ kind: 7 })", "whose kind is a number"),
        ("({ kind: 'Secret', stringData: { a: 'hunter2' } })", "of kind Secret with no metadata.name"),
        ("'hunter2'", "a string"),
        ("42", "a number"),
        ("true", "a boolean"),
        ("Symbol('hunter2')", "a symbol"),
        ("() => map('a')", "a function"),
        ("[Effect.succeed(map('a'))]", "an Effect"),
        ("[[Manifest.make(() => map('a'))]]", "a Manifest"),
        ("new Error('hunter2')", "an Error"),
        ("new Map([['a', map('a')]])", "a Map"),
        ("new Set([map('a')])", "a Set"),
        ("(function*() { yield map('a') })()", "an iterable"),
        ("(async function*() { yield map('a') })()", "an async iterable"),
        ("Promise.resolve('hunter2')", "a string"),
        ("({ toJSON: () => 'hunter2' })", "a string"),
        ("({ kind: 'List', items: [false, () => 1] })", "a function"),
        ("({ kind: 'List', items: [Manifest.make(() => map('a'))] })", "a Manifest"),
        ("({ kind: 'List', items: [undefined, { Kind: 'Job' }] })", "item 2: an object with no kind"),
    ] {
        let project = coded(&format!("[map('kept'),\nManifest.make(() => {result})]"));
        assert_dropped(project, &["env/prod.ts:4:", "manifest 2", what]);
    }
}

#[test]
fn an_entry_that_is_no_manifest_is_reported_with_the_line_of_its_app() {
    for (entry, what) in [("{ Kind: 'Job' }", "with no kind"), ("Effect.succeed(map('a'))", "an Effect")] {
        assert_dropped(coded(&format!("[map('kept'), {entry}]")), &["env/prod.ts:3:", "manifest 2", what]);
    }
}

#[test]
fn a_literal_and_a_chart_are_named_as_the_place() {
    let literal = coded(&format!("[\nManifest.embedYaml({{ literal: `{KEPT}---\nKind: Job` }})]"));
    assert_dropped(literal, &["env/prod.ts:4:", "manifest 1, document 2 at line 5: an object with no kind"]);

    for (document, what) in [("Kind: Job", "an object with no kind"), ("kind: Job", "an object of kind Job")] {
        let chart = Chart::with_template(&format!("{KEPT}---\n{document}\n"));
        let project = coded(&format!("[Helm.release({{ {}, values: {{}} }})]", chart.pin()));
        assert_dropped(project, &[&format!("helm:sample@1.0.0: {what}")]);
    }
}

#[test]
fn an_empty_name_fails_in_edition_1_too_and_has_its_place() {
    let run = build(&embedding(&format!("{KEPT}---\nkind: Job\nmetadata: {{name: ''}}"))).fails();
    run.prints("app 'main': in.yaml:5, document 2: an object needs a kind and a metadata.name");
}

#[test]
fn the_ways_to_say_nothing_stay_silent() {
    let nothing = "undefined, null, false, 0, '', [], [[], null], { kind: 'List', items: [] }";
    let project = coded(&format!(
        "[{nothing}, Manifest.make(() => [{nothing}]), Manifest.make(async () => {{}}),
          Manifest.whenever({{ cond: false, thunk: () => 1 }}), Manifest.embedYaml({{ literal: '' }}),
          Manifest.embedYaml({{ path: 'in.yaml' }})]"
    ));
    project.write("in.yaml", format!("---\n# note\n---\nnull\n---\n[]\n---\nkind: List\nitems:\n---\n{KEPT}---\n"));
    assert_eq!(built_files(&project), ["ConfigMap-kept.yaml"]);
    assert_eq!(built_files(&in_edition_2(project)), ["ConfigMap-kept.yaml"]);
}

#[test]
fn a_file_with_no_document_warns_and_only_edition_2_denies_that() {
    let deny = ["validate", "prod", "--deny-warnings"];
    for text in ["", "\u{FEFF}\n", "# kind: Job\n", "---\n---\n"] {
        let project = embedding(text);
        project.run(&deny).succeeds().prints("app 'main': in.yaml: the file holds no document [empty-file]");
        let project = in_edition_2(project);
        build(&project).succeeds().prints("[empty-file]");
        project.run(&deny).fails().prints("WarningsDenied");
    }
}
