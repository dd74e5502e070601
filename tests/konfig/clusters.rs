//! One env for many clusters: an env that is a function, the source that an Application gets if it gives none, and what
//! `validate` says of a source that points elsewhere.

use serde_json::{Value, json};

use crate::support::project::{CONFIG, Project};
use crate::support::sdk::{env_file, evaluate, in_edition_2, yaml};

const REPO: &str = "https://git.example.com/infra.git";

/// An env that is a function of `ctx`. `root` is its `rootPath` and `modules` its list, both as TypeScript.
/// `app(name, options)` defines an app with one object, and `at(path)` gives the options for a source.
fn project(root: &str, modules: &str) -> Project {
    env_file(&format!(
        "const build = () => [ConfigMap.make({{ name: 'c' }})]
         const app = (name, options) => Application.define({{ name, namespace: 'n', build, ...options }})
         const at = (path) => ({{ source: {{ repoURL: '{REPO}', targetRevision: 'rendered', path }} }})
         export default (ctx) => AppOfApps.fromModules({{
           target: {{ repoURL: '{REPO}', branch: 'rendered', rootPath: {root} }},
           modules: [{modules}]
         }})"
    ))
}

fn source_in(project: &Project, file: &str) -> Value {
    yaml(&project.read(file))["spec"]["source"].take()
}

/// The messages of the check `application-source`, from `validate prod` with `more` arguments.
fn findings(project: &Project, more: &[&str]) -> Vec<String> {
    let report = project.run(&[&["validate", "prod", "--format", "json"], more].concat()).succeeds().json();
    let issues = report["issues"].as_array().unwrap().iter().filter(|issue| issue["check"] == "application-source");
    issues.map(|issue| issue["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_env_may_be_a_function_of_the_context() {
    for export in
        ["env", "async (ctx) => (await null, env(ctx))", "AppOfApps.entrypoint(env)", "Bundle.entrypoint(env)"]
    {
        let project = env_file(&format!(
            "const env = ({{ env, cluster, k8sVersion, flags }}) => Bundle.fromModules({{ modules: [
               Bundle.define({{ name: [env, cluster, k8sVersion, flags?.get('tier')].join('-'), build: () => [ConfigMap.make({{ name: 'c' }})] }})
             ] }})
             export default {export}"
        ));
        project.run(&["build", "prod"]).succeeds();
        for tier in ["tier=gold", "tier=tin"] {
            project.run(&["build", "prod", "--cluster", "eu", "--k8s-version", "1.34", "--flag", tier]).succeeds();
        }
        let files: Vec<_> = project.tree("out/prod").into_keys().collect();
        assert_eq!(files, ["eu/prod-eu-1.34-tin/ConfigMap-c.yaml", "prod---/ConfigMap-c.yaml"], "{export}");
    }
}

#[test]
fn a_function_that_fails_or_gives_no_program_is_named_with_its_cause() {
    for (export, parts) in [
        ("(ctx) => {\n throw new Error(`no ${ctx.cluster}`) }", ["no mars", "env/prod.ts:2:"]),
        ("async () => {\n await null; throw new Error('late') }", ["late", "env/prod.ts:2:"]),
        ("() => {}", ["its function gives nothing", "return the result of"]),
        ("() => ({ apps: [] })", ["its function gives no Effect", "return the result of"]),
    ] {
        let project = Project::with_env(&format!("export default {export}"));
        project
            .run(&["build", "prod", "--cluster", "mars"])
            .fails()
            .prints("EnvLoadError")
            .prints(parts[0])
            .prints(parts[1]);
        assert!(!project.path("out").exists());
    }
}

#[test]
fn an_application_without_a_source_points_at_the_folder_that_is_written() {
    for (root, cluster, app, folder) in [
        ("'out/prod'", "", "web", "out/prod/web"),
        ("'./out//prod/'", "eu", "web", "out/prod/eu/web"),
        ("'/out/x/../prod'", "./eu/west/", "./team//web/", "out/prod/eu/west/team/web"),
        ("`out/${ctx.env}/${ctx.cluster}`", "eu", "web", "out/prod/eu/web"),
        ("'out/prod'", "prod", "web", "out/prod/prod/web"),
        ("`out/prod/${ctx.cluster}/`", "prod", "web", "out/prod/prod/web"),
        ("'out/prod'", "eu", "eu", "out/prod/eu/eu"),
        ("'out/prod'", "eu", ".", "out/prod/eu"),
    ] {
        let project = project(root, &format!("app('{app}')"));
        project.run(&["build", "prod", "--cluster", cluster]).succeeds().never_prints("warning");
        let tree = project.tree("");
        let application = tree.keys().find(|path| path.contains("/apps/Application-")).unwrap();
        assert_eq!(
            source_in(&project, application),
            json!({"repoURL": REPO, "targetRevision": "rendered", "path": folder})
        );
        assert!(tree.contains_key(&format!("{folder}/ConfigMap-c.yaml")), "{root} {cluster} {app}: {:?}", tree.keys());
    }
}

#[test]
fn a_root_path_may_be_the_top_of_the_repository() {
    for root in ["''", "'.'", "'./'"] {
        let project = project(root, "app('web'), app('.')");
        project.run(&["build", "prod"]).succeeds();
        assert_eq!(source_in(&project, "out/prod/apps/Application-web.yaml")["path"], "web");
        assert_eq!(source_in(&project, "out/prod/apps/Application--.yaml")["path"], ".");
    }
}

#[test]
fn the_path_follows_a_folder_that_gets_a_portable_name() {
    let project = project("'out/prod'", "app('aux')");
    in_edition_2(&project).run(&["build", "prod", "--cluster", "eu"]).succeeds();
    let source = source_in(&project, "out/prod/eu/apps/Application-aux.yaml");
    let path = source["path"].as_str().unwrap();
    assert!(path.starts_with("out/prod/eu/aux-") && project.path(path).is_dir(), "{path}");
    assert_eq!(findings(&project, &["--cluster", "eu"]), [""; 0]);
}

#[test]
fn every_way_to_make_an_app_may_leave_out_the_source_and_the_defaults() {
    let paths = evaluate(
        "const target = { repoURL: 'r', branch: 'b', rootPath: 'root' }, build = () => [], namespace = 'n'
         const made = Application.make({ name: 'made', namespace, manifests: [] })
         const first = Application.define({ name: 'defined', namespace, build })
         const { apps, defaults } = yield* AppOfApps.fromModules({ target, modules: [
           first,
           Application.module({ namespace, build })({ name: 'module' }),
           Module.fixedNs({ target: Application.target, namespace, build })({ name: 'fixed' }),
           Module.dynamicNs({ target: Application.target, build })({ name: 'dynamic', namespace, source: undefined }),
           Application.define({ name: 'reader', namespace, build: Effect.map(first, (app) => [app.source.path]) })
         ] })
         const text = yield* rendered(argocd.emitApplicationCR({ app: made, target }))
         return [
           defaults,
           [...apps, ...AppOfApps.make({ target, apps: [made] }).apps].map((app) => app.source.path),
           apps[4].manifests,
           argocd.buildCR({ app: made, target }).spec.source,
           [text, argocd.serializeApplicationCR({ app: made, target })].map((it) => it.includes('path: root/made'))
         ]",
    );
    let all = ["defined", "module", "fixed", "dynamic", "reader", "made"].map(|name| format!("root/{name}"));
    let source = json!({"repoURL": "r", "targetRevision": "b", "path": "root/made"});
    assert_eq!(paths, json!([{}, all, ["root/defined"], source, [true, true]]));
}

#[test]
fn a_module_without_a_source_may_spread_its_options_into_a_builder() {
    let job = "Application.module({ build: (own, opts) => [Workload.cron({ ...own, ...opts, containers: [] })] })";
    let call = |options| {
        project("'out/prod'", &format!("{job}({{ name: 'a', namespace: 'n', schedule: '@daily', {options} }})"))
    };
    in_edition_2(&call("project: 'p'")).run(&["build", "prod"]).succeeds().never_prints("warning");
    in_edition_2(&call("shedule: ''")).run(&["build", "prod"]).fails().prints("shedule");
}

#[test]
fn a_target_that_cannot_give_a_source_is_an_error_at_the_group() {
    for (target, field) in [
        ("{ branch: 'b', rootPath: 'p' }", "repoURL"),
        ("{ repoURL: 'r', branch: '', rootPath: 'p' }", "branch"),
        ("{ repoURL: 'r', branch: 'b' }", "rootPath"),
        ("{ repoURL: 'r', branch: 'b', rootPath: 'a/../../p' }", "rootPath"),
    ] {
        let project = Project::with_env(&format!(
            "import {{ Application, AppOfApps }} from '@konfig.ts/argocd'
             const modules = [Application.define({{ name: 'web', namespace: 'n', build: () => [] }})]
             export default AppOfApps.fromModules({{ target: {target}, modules }})"
        ));
        let cause = format!("The app \"web\" has no source, so target.{field} must");
        project.run(&["build", "prod"]).fails().prints(&cause).prints("env/prod.ts:3:");
        assert!(!project.path("out").exists());
    }
}

#[test]
fn validate_reports_an_application_that_does_not_point_at_the_folder_that_is_written() {
    for (root, options, cluster, read, written) in [
        ("'out/prod'", "at('out/prod/web')", "eu", "out/prod/web", "out/prod/eu/web"),
        ("undefined", "at('infra/out/prod/web')", "eu", "infra/out/prod/web", "out/prod/eu/web"),
        ("'live'", "at('./live/web')", "eu", "./live/web", "out/prod/eu/web"),
        ("'out/prod'", "at('out/prod/wbe')", "", "out/prod/wbe", "out/prod/web"),
        ("'out/prod'", "at('out/prod')", "", "out/prod", "out/prod/web"),
        ("'out/prod'", "at('prod/web')", "", "prod/web", "out/prod/web"),
        ("'out/staging'", "{}", "", "out/staging/web", "out/prod/web"),
        ("'out/staging'", "{}", "eu", "out/staging/eu/web", "out/prod/eu/web"),
    ] {
        let project = project(root, &format!("app('web', {options})"));
        project.write("env/staging.ts", "");
        let message = format!("Argo CD will read '{read}', but konfig writes this app to '{written}'");
        assert_eq!(findings(&project, &["--cluster", cluster]), [message]);
    }
}

#[test]
fn validate_accepts_each_layout_that_can_be_right() {
    for (root, options, cluster) in [
        ("'out/prod'", "{}", "eu"),
        ("'out/prod'", "at('./out/prod/web/')", ""),
        ("'out/prod'", "at(`out/prod/${ctx.cluster}/web`)", "eu"),
        // The project is in a folder of its repository.
        ("'anything'", "at('infra/out/prod/web')", ""),
        // The KonfigEnv has a `target.path`.
        ("'.'", "at('web')", ""),
        ("`clusters/${ctx.cluster}`", "{}", "eu"),
        ("`clusters/${ctx.cluster}`", "at('clusters/eu/web')", "eu"),
        ("undefined", "at('live/web')", ""),
        // The app has no objects, and is there for its Application.
        ("'out/prod'", "{ ...at('charts/vendor'), build: () => [] }", "eu"),
    ] {
        let project = project(root, &format!("app('web', {options})"));
        assert_eq!(findings(&project, &["--cluster", cluster]), [""; 0], "{root} {options}");
    }
    let project = project("'anything'", "app('web', at('out/prod/web'))");
    let config = CONFIG.replace(r#""root": ".""#, r#""root": "..""#);
    project.write("tools/konfig.json", config);
    let mut command = project.command(&["validate", "prod"]);
    crate::support::project::Run::of(command.current_dir(project.path("tools"))).succeeds().never_prints("warning");
}

#[test]
fn a_wrong_path_can_be_denied_only_in_edition_2_and_can_be_silenced() {
    let project = project("'out/prod'", "app('web', at('out/prod/web'))");
    let denying = ["validate", "prod", "--cluster", "eu", "--deny-warnings"];
    project.run(&denying).succeeds().prints("[application-source]");
    in_edition_2(&project).run(&denying).fails().prints("WarningsDenied");
    project.run(&[&denying[..], &["--silence", "application-source:web"]].concat()).succeeds().never_prints("warning");
}
