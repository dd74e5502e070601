//! The ways in which teams lay out their Applications, and what else they keep in that folder.

use serde_json::json;

use super::{build, built, config_map, estate, estate_of, files_of, text};
use crate::support::estate::{REPO, application, env_loading};
use crate::support::project::Run;

const PROJECT: &str =
    "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: shop}\nspec: {sourceRepos: ['*']}\n";
const SET: &str = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: all}\n\
                   spec: {generators: [{list: {elements: []}}], template: {metadata: {name: '{{name}}'}}}\n";

fn app(name: &str, path: &str) -> String {
    text(&application(name, json!({"path": path})))
}

#[test]
fn what_is_synced_with_the_applications_stays_with_them() {
    let project = estate_of(
        json!({"path": "plain"}),
        &[
            ("plain/a.yaml", &config_map("a", "x")),
            ("argocd/more/both.yaml", &format!("{PROJECT}---\n{SET}")),
            ("argocd/settings.yaml", &config_map("settings", "x")),
            ("argocd/retired.yaml", "# apiVersion: argoproj.io/v1alpha1\n"),
            ("argocd/renovate.json", "{}"),
            ("argocd/values/kind.yaml", "kind: Deployment\n"),
            ("argocd/values/extra.yaml", "extraObjects:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: a}\n"),
            ("argocd/made.jsonnet", "{}"),
        ],
    );
    build(&project)
        .succeeds()
        .prints("ApplicationSet all (argocd/more/both.yaml:6) is not rendered, and is passed on unchanged")
        .prints("ConfigMap settings (argocd/settings.yaml:1) is not rendered")
        .prints("argocd/made.jsonnet is Jsonnet")
        .never_prints("AppProject");
    let expected = ["AppProject-shop", "Application-web", "ApplicationSet-all", "ConfigMap-settings"];
    assert_eq!(files_of(&project, "apps"), expected.map(|name| format!("{name}.yaml")));
    assert_eq!(built(&project, "apps/ApplicationSet-all.yaml"), crate::support::sdk::yaml(SET));
    assert_eq!(files_of(&project, "").len(), 5);
}

#[test]
fn the_files_of_an_app_may_lie_beside_its_application() {
    let project = estate(&[
        ("argocd/plain/app.yaml", &app("plain", "argocd/plain/objects")),
        ("argocd/plain/objects/a.yaml", &config_map("a", "x")),
        ("argocd/chart/app.yaml", &app("chart", "argocd/chart")),
        ("argocd/chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n"),
        ("argocd/chart/templates/b.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n"),
        ("argocd/overlaid/app.yaml", &app("overlaid", "argocd/overlaid/prod")),
        ("argocd/overlaid/prod/kustomization.yaml", "resources: [../base]\n"),
        ("argocd/overlaid/base/kustomization.yaml", "kind: Kustomization\nresources: [c.yaml]\n"),
        ("argocd/overlaid/base/c.yaml", &config_map("c", "x")),
    ]);
    build(&project).succeeds().never_prints("warning");
    let applications = ["chart", "overlaid", "plain"].map(|name| format!("apps/Application-{name}.yaml"));
    let objects =
        ["chart/ConfigMap-chart.yaml", "overlaid/ConfigMap-c.yaml", "plain/ConfigMap-a.yaml"].map(str::to_owned);
    assert_eq!(files_of(&project, ""), [applications, objects].concat());
}

#[test]
fn the_root_application_is_pointed_at_the_rendered_applications() {
    let kustomization = "resources: [root.yaml, web.yaml, project.yaml]\nlabels: [{pairs: {from: kustomize}}]\n";
    for (extra, label) in
        [(None, json!(null)), (Some(("argocd/kustomization.yaml", kustomization)), json!("kustomize"))]
    {
        let (root, plain) = (app("root", "argocd"), config_map("a", "x"));
        let files = [("argocd/root.yaml", &*root), ("argocd/project.yaml", PROJECT), ("plain/a.yaml", &plain)];
        let project = estate_of(json!({"path": "plain"}), &files.into_iter().chain(extra).collect::<Vec<_>>());
        project.write("env/prod.ts", env_loading(REPO, "rootApplication: 'root'", ""));
        build(&project).succeeds().never_prints("warning");
        let expected = ["apps/AppProject-shop", "apps/Application-root", "apps/Application-web", "web/ConfigMap-a"];
        assert_eq!(files_of(&project, ""), expected.map(|name| format!("{name}.yaml")));
        let source = json!({"repoURL": REPO, "targetRevision": "rendered", "path": "out/prod/apps"});
        assert_eq!(built(&project, "apps/Application-root.yaml")["spec"]["source"], source);
        assert_eq!(built(&project, "apps/Application-web.yaml")["metadata"]["labels"]["from"], label);
        project.run(&["validate", "prod", "--deny-warnings"]).succeeds();
    }
}

#[test]
fn a_folder_that_cannot_be_loaded_whole_is_an_error() {
    let (web, typo) = (app("web", "plain"), app("api", "plain").replace("kind:", "Kind:"));
    for (files, cause) in [
        (&[("other.yaml", &*web)][..], "cannot read argocd: it does not exist"),
        (&[("argocd/project.yaml", PROJECT)], "argocd holds no Application"),
        (&[("argocd/Chart.yaml", "name: apps"), ("argocd/templates/web.yaml", &web)], "it is a Helm chart"),
        (
            &[("argocd/a.yaml", &web), ("argocd/b/web.yaml", &web)],
            "(argocd/b/web.yaml:1) is also defined in argocd/a.yaml:1",
        ),
        (&[("argocd/a.yaml", &web), ("argocd/b.yaml", &format!("{web}  oops: [\n"))], "argocd/b.yaml, line"),
        (&[("argocd/a.yaml", &web), ("argocd/b.yaml", &typo)], "argocd/b.yaml: it is not valid YAML, or its first"),
        (&[("argocd/a.yaml", &format!("{web}{web}"))], "without a line `---` before it"),
        (&[("argocd/a.yaml", &web.replace("name: web", "nmae: web"))], "in argocd/a.yaml:1 has no metadata.name"),
    ] {
        let project = estate(files);
        build(project.write("plain/a.yaml", config_map("a", "x"))).fails().prints(cause).prints("env/prod.ts:5");
    }
}

#[test]
fn a_loaded_application_follows_the_folder_of_the_cluster() {
    let project = estate_of(json!({"path": "plain"}), &[("plain/a.yaml", &config_map("a", "x"))]);
    project.run(&["build", "prod", "--cluster", "eu"]).succeeds();
    assert_eq!(files_of(&project, "eu"), ["apps/Application-web.yaml", "web/ConfigMap-a.yaml"]);
    assert_eq!(built(&project, "eu/apps/Application-web.yaml")["spec"]["source"]["path"], "out/prod/eu/web");
    project.run(&["validate", "prod", "--cluster", "eu", "--deny-warnings"]).succeeds();
}

#[test]
fn an_object_that_is_named_like_a_chart_does_not_make_argo_cd_run_helm() {
    let project = estate_of(json!({"path": "plain"}), &[("plain/a.yaml", &config_map("myChart", "x"))]);
    build(&project).succeeds();
    assert_eq!(files_of(&project, "web"), ["ConfigMap-myChart_.yaml"]);
}

#[test]
fn a_bundle_which_would_drop_the_applications_is_refused() {
    let project = estate_of(json!({"path": "plain"}), &[("plain/a.yaml", &config_map("a", "x"))]);
    let env = format!(
        "import {{ Application }} from '@konfig.ts/argocd'\nimport {{ Bundle }} from '@konfig.ts/core'\n\
         export default Bundle.fromModules({{ modules: Application.load({{ path: 'argocd', repoURL: '{REPO}' }}) }})"
    );
    build(project.write("env/prod.ts", env)).fails().prints("a bundle has no Applications");
}

#[test]
fn a_project_in_a_subfolder_is_told_to_name_the_top() {
    let project = estate(&[
        (".git/HEAD", ""),
        ("deploy/argocd/web.yaml", &app("web", "plain")),
        ("plain/a.yaml", &config_map("a", "x")),
    ]);
    project.write("deploy/konfig.json", project.read("konfig.json"));
    let build_with = |options| {
        project.write("deploy/env/prod.ts", env_loading(REPO, options, ""));
        Run::of(project.command(&["build", "prod"]).current_dir(project.path("deploy")))
    };
    build_with("").fails().prints(r#"give Application.load the top of the repository, as root: "..""#);
    build_with("root: '..'").succeeds();
    assert_eq!(project.tree("deploy/out/prod/web").len(), 1);
}

#[test]
fn the_whole_repository_can_be_loaded_again_after_a_build() {
    let project = estate_of(json!({"path": "plain"}), &[("plain/a.yaml", &config_map("a", "x"))]);
    project.write("env/prod.ts", env_loading(REPO, "path: '.'", ""));
    for _ in 0..2 {
        project.run(&["build", "prod", "--no-cache"]).succeeds().never_prints("warning");
        assert_eq!(files_of(&project, ""), ["apps/Application-web.yaml", "web/ConfigMap-a.yaml"]);
    }
}
