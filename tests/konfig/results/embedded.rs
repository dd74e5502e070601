//! What embedded YAML may look like, and what becomes of its nulls.

use serde_json::{Value, json};

use super::{build, built_files, coded, embedding, in_edition_2};
use crate::support::charts::Chart;
use crate::support::project::{Project, Run};
use crate::support::sdk::yaml;
use crate::support::tools;

fn read_by_kubectl(project: &Project, path: &str) -> Vec<Value> {
    let mut kubectl = tools::command("kubectl");
    kubectl.args(["label", "--local", "--output=json", "--filename", path, "read=yes"]).current_dir(project.root());
    let printed = Run::of(kubectl.env("KUBECONFIG", "/dev/null")).succeeds().stdout;
    serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect()
}

fn as_json(name: &str, text: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": text}})
}

fn as_yaml(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  {data}\n")
}

#[test]
fn kubectl_reads_the_output_as_it_reads_the_input() {
    let (a, b) = (as_json("a", "} {"), as_json("b", "x \u{85} y \u{2028} z"));
    let (one, two) = (as_yaml("a", "text: |\n    ---#kept"), as_yaml("b", "text: b"));
    let apostrophes =
        [r#"a: "it\'s \\'s \\\'s""#, r"b: it\'s", r"c: 'ends\'", r#""k\'": v # it\'s"#, "d: |\n    it\\'s"];
    for text in [
        format!("{a}\n{b}\n"),
        format!("{a}{b}"),
        format!("\u{FEFF}\n{a:#}\nnull\n{b:#}\n").replace('\n', "\r\n"),
        format!("{a}\n{}", b.to_string().replace("x ", "\\ud83d\\ude00")),
        format!("{one}---#note\n{two}---#"),
        format!("{one}---#note\n{two}").replace('\n', "\r\n"),
        format!("{one}---\u{A0}\n{two}--- \u{C}# note\n"),
        format!("{one}---\n{}", as_yaml("b", &apostrophes.join("\n  "))),
    ] {
        let project = embedding(&text);
        assert_eq!(built_files(&project).len(), 2, "{text}");
        assert_eq!(read_by_kubectl(&project, "out/prod/main"), read_by_kubectl(&project, "in.yaml"), "{text}");
    }
}

#[test]
fn a_mistake_in_json_values_or_after_an_apostrophe_has_its_line() {
    let a = as_json("a", "hunter2");
    for (text, message) in [
        (format!("{a}\n{{\"kind\": hunter2}}\n"), "in.yaml, line 2, column 10: expected value in JSON"),
        (format!("{a}\n{a}\n,"), "in.yaml, line 3, column 1"),
        (as_yaml("a", "a: \"it\\'s\"\n  b: \"hunter2\\q\""), "in.yaml, line 6, column 14: found unknown escape"),
    ] {
        build(&embedding(&text)).fails().prints(message).never_prints("hunter2");
    }
    let third = embedding(&format!("{a}\n\n{:#}\n{{\"Kind\": 1}}", as_json("b", "")));
    build(&third).succeeds().prints("in.yaml:13, document 3: an object with no kind");
}

#[test]
fn edition_2_keeps_the_nulls_of_yaml_and_of_charts_but_not_those_of_code() {
    let sample =
        |name| format!("{{apiVersion: a.example/v1, kind: A, metadata: {{name: {name}}}, spec: {{a: [{{b: ~}}]}}}}");
    let chart = Chart::with_template(&format!("---\n{}", sample("chart")));
    let project = coded(&format!(
        "[Manifest.embedYaml({{ path: 'in.yaml' }}), Manifest.embedYaml({{ literal: {:?} }}),
          Helm.release({{ {}, values: {{}} }}), {{ ...map('code'), kind: 'A', spec: {{ a: [{{ b: null }}] }} }}]",
        sample("literal"),
        chart.pin()
    ));
    project.write("in.yaml", format!("{}\n---\nkind: List\nitems: [{}]", sample("file"), sample("item")));
    let with_null = |project: &Project| {
        let mut files = built_files(project);
        assert_eq!(files.len(), 5);
        files.retain(|file| yaml(&project.read(&format!("out/prod/main/{file}")))["spec"]["a"] == json!([{"b": null}]));
        files
    };
    assert_eq!(with_null(&project), [""; 0]);
    assert_eq!(with_null(&in_edition_2(project)), ["A-chart.yaml", "A-file.yaml", "A-item.yaml", "A-literal.yaml"]);
}
