//! An Application's options, against the real kustomize. No public call passes them without an Application around.

use std::sync::Arc;
use std::{env, fs};

use serde_json::{Value as Json, json};

use super::*;
use crate::config::Config;
use crate::manifest::yaml::{self, Dialect};
use crate::source::Recorder;
use crate::tools::charts::{Archives, Purpose};
use crate::world::{Confinement, Quiet, Surroundings, ToolCacheSettings, Trust, World};

const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: 'web:1'}]}
";

/// A repository with the kustomization `app`, and the components `parts/a` and `parts/b`. Each adds a suffix.
struct Checkout(tempfile::TempDir);

impl Checkout {
    /// `fields` are added to the kustomization.
    fn with(fields: &str) -> Self {
        let checkout = Checkout(tempfile::tempdir().unwrap());
        checkout.write("app/kustomization.yaml", &format!("resources:\n- web.yaml\n{fields}\n"));
        checkout.write("app/web.yaml", WEB);
        for name in ["a", "b"] {
            checkout
                .write(&format!("parts/{name}/kustomization.yaml"), &format!("kind: Component\nnameSuffix: -{name}"));
        }
        checkout
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join("top").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// The Deployment. All builds of one checkout share a tool cache.
    fn build(&self, options: Json) -> Result<Json> {
        let path = format!("{}:{}/.tools/bin", env::var("PATH").unwrap(), env!("CARGO_MANIFEST_DIR"));
        let confinement = Confinement {
            scratch: self.0.path().join("scratch"),
            tool_variables: [("PATH".to_owned(), path)].into(),
            ..Confinement::default()
        };
        let folder = self.0.path().join("cache");
        let surroundings = Surroundings {
            trust: Trust::Confined(confinement),
            tool_cache: Some(ToolCacheSettings { folder, salt: Vec::new(), ciphertext: false, random_values: false }),
            ..Surroundings::local(Arc::new(Quiet))?
        };
        let (config, files) = (Config::absent(&self.0.path().join("top")), Recorder::new(surroundings.source.clone()));
        let archives = Arc::new(Archives::new(&surroundings, &config, Purpose::Render));
        let tools = Tools::new(World::new(surroundings, &config, files), &config, Default::default(), archives);
        let documents = render(&tools, &json!({"path": "app", "top": ".", "argoCD": options}).into())?;
        Ok(json!(yaml::parse_all(&documents[0], Dialect::Kubectl)?[0]))
    }

    #[track_caller]
    fn name(&self, options: Json) -> Json {
        self.build(options).unwrap()["metadata"]["name"].take()
    }

    #[track_caller]
    fn refuses(&self, options: Json, cause: &str) -> Failure {
        let failure = self.build(options).unwrap_err();
        assert!(failure.message.contains(cause), "{failure}");
        failure
    }
}

#[test]
fn names_images_and_replicas_replace_the_kustomization_s_own_and_leave_its_file_alone() {
    let own = "namePrefix: own-\nnamespace: own\nimages: [{name: web, newName: mirror/web}]\nreplicas: [{name: web, count: 9}]";
    let checkout = Checkout::with(own);
    let web = checkout.build(json!({
        "namePrefix": "eu-", "nameSuffix": "-v2", "namespace": "shop", "images": ["web=*:2"],
        "replicas": [{"name": "web", "count": "3"}], "version": "v5", "kubeVersion": "1.30", "apiVersions": [],
    }));
    let web = web.unwrap();
    assert_eq!(web["metadata"], json!({"name": "eu-web-v2", "namespace": "shop"}));
    assert_eq!(web["spec"]["replicas"], 3);
    assert_eq!(web["spec"]["template"]["spec"]["containers"][0]["image"], "mirror/web:2");
    assert_eq!(checkout.name(json!({"namePrefix": "", "images": []})), "own-web");
}

#[test]
fn labels_reach_selector_and_template_as_their_switches_say() {
    let checkout = Checkout::with("");
    for (without_selector, include_templates, expected) in
        [(false, false, [true, true, true]), (true, false, [true, false, false]), (true, true, [true, false, true])]
    {
        let web = checkout.build(json!({
            "commonLabels": {"team": "shop"},
            "labelWithoutSelector": without_selector, "labelIncludeTemplates": include_templates,
        }));
        let places = ["/metadata/labels", "/spec/selector/matchLabels", "/spec/template/metadata/labels"];
        assert_eq!(places.map(|place| web.as_ref().unwrap().pointer(place).unwrap()["team"] == "shop"), expected);
    }
    checkout.refuses(json!({"commonLabels": {"a": "b"}, "labelIncludeTemplates": true}), "--without-selector");
}

#[test]
fn a_label_or_annotation_of_the_kustomization_is_replaced_only_by_force() {
    let checkout = Checkout::with("commonLabels: {team: own}\ncommonAnnotations: {team: own}");
    for (option, force, field) in [
        ("commonLabels", "forceCommonLabels", "labels"),
        ("commonAnnotations", "forceCommonAnnotations", "annotations"),
    ] {
        checkout.refuses(json!({option: {"team": "shop"}}), &format!("kustomize.{option}: kustomize failed"));
        let web = checkout.build(json!({option: {"team": "shop"}, force: true})).unwrap();
        assert_eq!(web["metadata"][field]["team"], "shop");
    }
}

#[test]
fn no_value_is_read_as_an_option() {
    let checkout = Checkout::with("");
    checkout.write("app/--help/kustomization.yaml", "kind: Component\nnamespace: helped");
    let web = checkout.build(json!({
        "nameSuffix": "--help", "images": ["--help=x:1", "web:2"], "components": ["--help"],
        "commonAnnotations": {"--force": "a, b: c"}, "commonLabels": {"-f": "yes"},
    }));
    let web = web.unwrap();
    let expected = json!({"name": "web--help", "namespace": "helped", "labels": {"-f": "yes"}, "annotations": {"--force": "a, b: c"}});
    assert_eq!(web["metadata"], expected);
    assert_eq!(web["spec"]["template"]["spec"]["containers"][0]["image"], "web:2");
}

#[test]
fn patches_follow_the_kustomization_s_own_and_may_name_a_file() {
    let setting = |value: &str| format!("- {{op: add, path: /spec/last, value: {value}}}");
    let own = json!([{"target": {"kind": "Deployment"}, "patch": setting("own")}]);
    let checkout =
        Checkout::with(&format!("patches: {own}\ncommonAnnotations: {{a: 'yes', b: '0644', c: '2031-04-05'}}"));
    checkout.write("app/rename.yaml", "kind: Deployment\nmetadata: {name: renamed}");
    let web = checkout.build(json!({"patches": [
        {"target": {"kind": "Deployment"}, "patch": setting("application")},
        {"target": {"name": "web"}, "path": "rename.yaml", "options": {"allowNameChange": true}},
    ]}));
    let web = web.unwrap();
    assert_eq!(web["spec"]["last"], "application");
    assert_eq!(
        web["metadata"],
        json!({"name": "renamed", "annotations": {"a": "yes", "b": "0644", "c": "2031-04-05"}})
    );
    checkout.refuses(json!({"patches": [{"path": "gone.yaml"}]}), "cannot read app/gone.yaml");
}

#[test]
fn components_are_added_once_each_and_may_be_a_glob() {
    let checkout = Checkout::with("components: [../parts/b]");
    assert_eq!(checkout.name(json!({"components": ["../parts/a", "../parts/b"]})), "web-b-a");
    assert_eq!(Checkout::with("").name(json!({"components": ["../p?rts/*"]})), "web-a-b");
    checkout.refuses(json!({"components": ["../parts/x*"]}), "nothing matches it");
}

#[test]
fn a_component_that_is_not_in_the_repository_fails_unless_missing_ones_are_ignored() {
    let checkout = Checkout::with("");
    checkout.write("../outside/kustomization.yaml", "kind: Component\nnameSuffix: -outside");
    for (entry, cause) in [
        ("../parts/c", "cannot read parts/c: it does not exist"),
        ("../../outside", "it leads outside the repository"),
        ("file:///srv/infra", "does not support remote bases"),
    ] {
        let failure = checkout.refuses(json!({"components": [entry]}), cause);
        assert_eq!(failure.fields.iter().any(|(name, _)| name == "unsupported"), entry.starts_with("file:"));
        let options = json!({"components": [entry, "../parts/a"], "ignoreMissingComponents": true});
        assert_eq!(checkout.name(options), "web-a");
    }
}

#[test]
fn a_value_of_the_wrong_type_is_named_by_its_option() {
    let checkout = Checkout::with("");
    checkout.refuses(json!({"replicas": [{"name": "web", "count": "many"}]}), "the count of \"web\" is no integer");
    checkout.refuses(json!({"commonLabels": {"tier": 1}}), "kustomize.commonLabels: invalid type");
}

#[test]
fn output_is_split_between_objects_and_keeps_the_line_breaks_that_end_a_text() {
    let output = "a: |+\n  ---\n\n---\nb: |+\n  x\n\n";
    assert_eq!(documents(output), ["---\na: |+\n  ---\n\n", "---\nb: |+\n  x\n\n"]);
    assert!(documents("").is_empty());
}
