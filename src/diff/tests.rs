use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use super::{Format, Options, Redaction, Report, diff_files};

const FORMATS: [Format; 5] = [Format::Summary, Format::Detail, Format::Fields, Format::Markdown, Format::Json];

type Tree = BTreeMap<String, String>;

fn object(kind: &str, name: &str, rest: Json) -> Json {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    object.as_object_mut().unwrap().extend(rest.as_object().cloned().unwrap());
    object
}

fn tree(objects: &[Json]) -> Tree {
    objects.iter().enumerate().map(|(index, object)| (format!("app/{index:05}.yaml"), object.to_string())).collect()
}

fn report(left: &[Json], right: &[Json], options: &Options) -> Report {
    Report::new(&tree(left), &tree(right), options)
}

/// The lines of the `fields` format for one changed `spec`.
fn fields(left: Json, right: Json) -> Vec<String> {
    let [left, right] = [left, right].map(|spec| [object("Thing", "t", json!({"spec": spec}))]);
    let text = report(&left, &right, &Options::default()).format(Format::Fields);
    text.lines().skip(2).take_while(|line| !line.is_empty()).map(|line| line[2..].replacen("   ", " ", 1)).collect()
}

fn preview(encrypted: &[&str]) -> Options {
    Options {
        encrypted: encrypted.iter().map(|name| name.to_string()).collect(),
        placeholders: true,
        ..Options::default()
    }
}

fn value() -> impl Strategy<Value = Json> {
    let key = || prop::sample::select(vec!["name", "port", "data", "metadata", "labels", "a.b", "", "é"]);
    let leaf = prop_oneof![
        any::<bool>().prop_map(Json::from),
        (0..4).prop_map(Json::from),
        "[ab`\n]{0,4}".prop_map(Json::from)
    ];
    leaf.prop_recursive(4, 30, 4, move |inner| {
        let mapping = prop::collection::vec((key(), inner.clone()), 0..4).prop_map(Json::from_iter);
        prop_oneof![mapping, prop::collection::vec(inner, 0..4).prop_map(Json::from)]
    })
}

/// Generates one to three files, each with one to three documents.
fn files() -> impl Strategy<Value = Vec<Vec<Json>>> {
    let document = (prop::sample::select(vec!["Secret", "ConfigMap", "Thing"]), value());
    prop::collection::vec(prop::collection::vec(document, 1..4), 1..4).prop_map(|files| {
        let file = |(file, documents): (usize, Vec<(&str, Json)>)| {
            let named =
                |(n, (kind, data)): (usize, (&str, Json))| object(kind, &format!("o{file}-{n}"), json!({"data": data}));
            documents.into_iter().enumerate().map(named).collect()
        };
        files.into_iter().enumerate().map(file).collect()
    })
}

fn written(files: &[Vec<Json>]) -> Tree {
    let text = |documents: &Vec<Json>| documents.iter().map(|document| format!("---\n{document}\n")).collect();
    files.iter().enumerate().map(|(index, documents)| (format!("app/{index}.yaml"), text(documents))).collect()
}

fn shuffle_keys(value: &mut Json, random: &mut fastrand::Rng) {
    match value {
        Json::Array(items) => {
            for item in items {
                shuffle_keys(item, random);
            }
        }
        Json::Object(map) => {
            let mut members: Vec<_> = std::mem::take(map).into_iter().collect();
            random.shuffle(&mut members);
            for (_, member) in &mut members {
                shuffle_keys(member, random);
            }
            map.extend(members);
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_tree_does_not_differ_from_itself_reordered(files in files(), seed: u64) {
        let mut reordered = files.clone();
        let mut random = fastrand::Rng::with_seed(seed);
        for documents in &mut reordered {
            random.shuffle(documents);
            for document in documents {
                shuffle_keys(document, &mut random);
            }
        }
        let (left, right) = (written(&files), written(&reordered));
        let report = Report::new(&left, &right, &Options::default());
        prop_assert!(report.counts.is_empty() && report.objects.is_empty(), "{}", report.format(Format::Json));
        prop_assert!(!diff_files(&left, &right, Redaction::default()).unwrap().has_differences());
    }

    #[test]
    fn two_values_have_a_changed_field_exactly_when_they_differ(left in value(), right in value()) {
        // A diff treats empty labels as absent, which would break this property, so the key is renamed.
        let rename = |value: Json| serde_json::from_str::<Json>(&value.to_string().replace("labels", "tags")).unwrap();
        let [left, right] = [left, right].map(rename);
        prop_assert_eq!(fields(left.clone(), right.clone()).is_empty(), left == right);
    }

    #[test]
    fn a_report_keeps_the_structural_diff_and_survives_both_encodings(left in files(), right in files()) {
        let (left, right) = (written(&left), written(&right));
        let report = Report::new(&left, &right, &Options::default());
        prop_assert_eq!(&report.files, &diff_files(&left, &right, Redaction::default()).unwrap());
        prop_assert_eq!(&report, &serde_json::from_str(&report.format(Format::Json)).unwrap());
        prop_assert_eq!(&report, &rmp_serde::from_slice(&rmp_serde::to_vec_named(&report).unwrap()).unwrap());
    }
}

#[test]
fn an_insertion_into_an_unnamed_list_is_one_change() {
    assert_eq!(fields(json!(["-a", "-b", "-c"]), json!(["-v", "-a", "-b", "-c"])), ["+ spec[0]: -v"]);
    assert_eq!(fields(json!([{"x": 1}, {"x": 2}]), json!([{"x": 1}, {"x": 3}])), ["~ spec[1].x: 2 → 3"]);
}

#[test]
fn a_new_order_of_named_items_is_said_once() {
    let [a, b] = [json!({"name": "a"}), json!({"name": "b"})];
    assert_eq!(fields(json!([a, b]), json!([b, a])), [r#"~ spec: order ["a","b"] → ["b","a"]"#]);
}

#[test]
fn items_that_share_a_name_are_told_apart_by_another_field() {
    let mounts =
        |sub: &str| json!([{"name": "v", "mountPath": "/a"}, {"name": "v", "mountPath": "/b", "subPath": sub}]);
    assert_eq!(fields(mounts("x"), mounts("y")), ["~ spec[/b].subPath: x → y"]);
}

#[test]
fn a_change_that_would_be_invisible_is_made_visible() {
    assert_eq!(fields(json!("80"), json!(80)), [r#"~ spec: "80" → 80"#]);
    assert_eq!(fields(json!("a"), json!("a ")), [r#"~ spec: a → "a ""#]);
    assert!(fields(json!("a\nb"), json!("a\nb\n")).concat().contains("No newline at end"));
    let long = |end: &str| json!(format!("{}{end}", "x".repeat(5000)));
    let [line] = &fields(long("old"), long("new"))[..] else { panic!() };
    assert!(line.len() < 200 && line.contains("xold → …x") && line.ends_with("xnew"), "{line}");
}

#[test]
fn no_format_shows_a_secret_value_wherever_it_lies() {
    let shapes = |word: &str| {
        let data = json!({"data": {word.len().to_string(): word, "both": format!("{word}\nsecond line\n")}});
        let mut applied = object("Secret", "b", json!({"stringData": word}));
        applied["metadata"]["annotations"] = json!({crate::manifest::object::LAST_APPLIED: word});
        vec![
            object("Secret", "a", data.clone()),
            applied,
            object("secret", "c", data.clone()),
            object("Template", "d", json!({"objects": [object("Secret", "inner", data.clone())]})),
            object("SopsSecret", "e", json!({"spec": {"secretTemplates": [data]}})),
            json!({"kind": "SecretList", "items": [{"metadata": {"name": "f"}, "data": {"k": word}}]}),
        ]
    };
    for (left, right) in [(shapes("old-sesame"), shapes("newer-sesame")), (Vec::new(), shapes("sesame"))] {
        let report = report(&left, &right, &Options::default());
        assert_eq!(report.objects.len(), 6);
        for text in FORMATS.map(|format| report.format(format)) {
            assert!(!text.contains("sesame") && !text.contains("secret:"), "{text}");
        }
    }
}

#[test]
fn a_file_that_is_not_yaml_still_counts() {
    let left = Tree::from([("app/00000.yaml".into(), "a: [".into()), ("app/junk.yaml".into(), "}".into())]);
    let report = Report::new(&left, &tree(&[object("Thing", "t", json!({}))]), &Options::default());
    assert_eq!(report.counts.to_string(), "+0 ~1 -1");
}

/// A SopsSecret as one run of sops writes it. All that changes from run to run is made from `run`.
fn sops(run: &str, recipient: &str, keys: &[&str]) -> Json {
    let values = Json::from_iter(keys.iter().map(|key| (*key, format!("ENC[{run}]"))));
    let block =
        json!({"age": [{"recipient": recipient, "enc": run}], "mac": format!("ENC[{run}]"), "lastmodified": run});
    object(
        "SopsSecret",
        "s",
        json!({"spec": {"secretTemplates": [{"name": "s", "stringData": values}]}, "sops": block}),
    )
}

fn sealed(run: &str) -> Json {
    object("SealedSecret", "s", json!({"spec": {"encryptedData": {"k": run}}}))
}

#[test]
fn in_a_preview_fresh_ciphertext_is_no_change_but_edited_ciphertext_is() {
    let (left, right) = ([sops("1", "r", &["k"]), sealed("1")], [sops("2", "r", &["k"]), sealed("2")]);
    let fresh = report(&left, &right, &preview(&["s"]));
    assert!(fresh.counts.is_empty() && fresh.objects.is_empty() && !fresh.files.has_differences());
    assert!(fresh.format(Format::Markdown).contains("Values not compared: 2 object(s)"));
    assert_eq!(report(&left, &right, &preview(&[])).counts.changed, 2);
}

#[test]
fn a_new_key_or_recipient_shows_beside_fresh_ciphertext() {
    let report = report(&[sops("1", "r", &["k"])], &[sops("2", "other", &["k", "l"])], &preview(&["s"]));
    let paths: Vec<_> = report.objects[0].fields.iter().map(|field| field.path.as_str()).collect();
    assert_eq!(paths, ["sops.age[r]", "sops.age[other]", "spec.secretTemplates[s].stringData.l"]);
}

#[test]
fn in_a_preview_placeholders_are_no_change_but_other_values_are() {
    let secret = |plain: &str, encoded: &str, hash: &str, literal: &str| {
        let values = json!({"stringData": {"a": plain, "literal": literal}, "data": {"b": encoded}, "checksum": hash});
        [object("Secret", "s", values)]
    };
    let published = secret("real", "cmVhbA==", &"ab".repeat(32), "one");
    let previewed = |literal| secret("konfig-placeholder-a", "a29uZmlnLXBsYWNlaG9sZGVyLWI=", &"0".repeat(64), literal);
    assert!(report(&published, &previewed("one"), &preview(&[])).counts.is_empty());
    assert_eq!(report(&published, &previewed("two"), &preview(&[])).objects[0].fields.len(), 1);
    assert_eq!(report(&published, &previewed("one"), &Options::default()).objects[0].fields.len(), 3);
}

/// What a Markdown reader finds outside fenced blocks. Panics if one is left open.
fn outside_fences(markdown: &str) -> String {
    let mut open = None;
    let mut outside = String::new();
    for line in markdown.split(['\n', '\r']) {
        let ticks = line.trim_start().bytes().take_while(|byte| *byte == b'`').count();
        match open {
            None if ticks >= 3 => open = Some(ticks),
            None => outside.extend([line, "\n"]),
            Some(length) if ticks >= length => open = None,
            Some(_) => {}
        }
    }
    assert_eq!(open, None, "{markdown}");
    outside
}

#[test]
fn text_from_the_repository_stays_text_in_markdown() {
    let hostile = "`\n```\r````\n<img src=x> @team [a](b)\u{1b}[2J\u{202e}";
    let map = |end: &str| object("ConfigMap", hostile, json!({"data": {hostile: format!("{hostile}\n`````\n{end}")}}));
    let file = |documents: &[Json]| {
        Tree::from([(format!("{hostile}/a.yaml"), written(&[documents.to_vec()]).into_values().collect())])
    };
    let report = Report::new(
        &file(&[map("a"), object("Namespace", hostile, json!({}))]),
        &file(&[map("b")]),
        &Options::default(),
    );
    let span = r"`\n```\r````\n<img src=x> @team [a](b)\u{1b}[2J\u{202e}";
    let expected = format!(
        "### konfig: 0 added, 1 changed, 1 removed\n\n**Warning: 1 risk(s)**\n\n\
         - ````` Namespace {span} ````` in ````` {span} `````: is deleted, and with it everything in it\n\n\
         #### ````` {span} `````\n\n"
    );
    assert_eq!(outside_fences(&report.format(Format::Markdown)), expected);
    assert!(!report.format(Format::Fields).contains(['\u{1b}', '\r', '\u{202e}']));
}

#[test]
fn one_huge_change_does_not_push_the_others_out_of_the_markdown() {
    let objects = |word: &str| {
        let text: String = (0..3000).map(|line| format!("{word} line {line} ✓\n")).collect();
        [
            object("ConfigMap", "huge", json!({"data": {"k": text}})),
            object("ConfigMap", "small", json!({"data": {"k": word}})),
        ]
    };
    let markdown = report(&objects("old"), &objects("new"), &Options::default()).format(Format::Markdown);
    assert!(markdown.len() < 65_000 && markdown.contains("data.k: old → new") && markdown.contains("more line(s)"));
    assert!(outside_fences(&markdown).contains("Truncated"));
}

#[test]
fn markdown_is_cut_between_objects_and_says_how_many_are_left_out() {
    let claims: Vec<_> =
        (0..4000).map(|n| object("PersistentVolumeClaim", &format!("données-{n}"), json!({}))).collect();
    let markdown = report(&claims, &[], &Options::default()).format(Format::Markdown);
    assert!((60_000..65_000).contains(&markdown.len()), "{}", markdown.len());
    let shown = markdown.lines().filter(|line| line.starts_with("- PersistentVolumeClaim")).count();
    let outside = outside_fences(&markdown);
    assert!(outside.contains("4000 risk(s)") && outside.contains(&format!("{} more object(s)", 4000 - shown)));
}

#[test]
fn a_null_that_is_written_is_a_change_but_no_risk() {
    let claim = |spec| [object("PersistentVolumeClaim", "c", json!({"spec": spec}))];
    let (before, after) = (claim(json!({"selector": {}})), claim(json!({"selector": {"matchLabels": null}})));
    assert!(report(&before, &after, &Options::default()).counts.is_empty());
    let kept = report(&before, &after, &Options::for_commit(Default::default()));
    assert_eq!((kept.counts.changed, kept.risk_count()), (1, 0));
    assert!(kept.format(Format::Fields).contains("spec.selector.matchLabels: null"));
}
