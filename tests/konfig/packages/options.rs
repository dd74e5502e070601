//! An option that is given is used or reported.

use k8s_openapi::api::{apps::v1 as apps, batch::v1 as batch, core::v1 as core};
use schemars::{JsonSchema, schema_for};
use serde_json::{Value, json};

use crate::support::project::{Project, Run};
use crate::support::sdk::{build, in_edition_2, result, script};

const PARTS: &str = "
    const m = { name: 'a', namespace: 'n' }, podSet = Selector.make({ app: 'a' }), template = { spec: {} }
    const source = { repoURL: 'r', targetRevision: 't', path: 'p' }, build = () => [], group = { target: {}, defaults: {} }
    const app = { ...m, source, build }, web = { ...m, deployment: {}, service: {} }, modules = []
    const secret = Secret.define({ ...m, env: { key: 'KEY' } }), env = Environment.define({ secret })
    const values = SecretSource.literal({ data: { key: 'plain-value' } }), backend = NativeSecret.backend()
    const part = { ...m, template }, made = Application.make({ ...m, source, manifests: [] })
";

/// A call with one misspelt option, that option's path, and the name that was meant.
const MISSPELT: &[(&str, &str, &str)] = &[
    ("k8s.Namespace.make({ name: 'a', lables: {} })", "lables", "labels"),
    ("k8s.ServiceAccount.make({ ...m, imagePullSecrets: [{ nmae: 'x' }] })", "imagePullSecrets.nmae", "name"),
    ("ConfigMap.make({ ...m, date: {} })", "date", "data"),
    ("Secret.make({ ...m, stringdata: {} })", "stringdata", "stringData"),
    ("k8s.PersistentVolume.make({ name: 'a', sepc: {} })", "sepc", "spec"),
    ("k8s.PersistentVolumeClaim.make({ ...m, sepc: {} })", "sepc", "spec"),
    ("k8s.Service.make({ ...m, port: 80 })", "port", "ports"),
    ("k8s.Service.fromContainer({ ...m, port: 80 })", "port", "ports"),
    ("k8s.Service.fromPodSet({ ...m, podSet, port: 80 })", "port", "ports"),
    ("k8s.Deployment.make({ ...m, replica: 1 })", "replica", "replicas"),
    (
        "k8s.Deployment.fromPodSet({ ...m, podSet, template: { metadata: { label: {} } } })",
        "template.metadata.label",
        "labels",
    ),
    ("k8s.StatefulSet.make({ ...m, replica: 1 })", "replica", "replicas"),
    ("k8s.Job.make({ ...m, backOffLimit: 0 })", "backOffLimit", "backoffLimit"),
    ("k8s.CronJob.make({ ...m, shedule: '' })", "shedule", "schedule"),
    ("k8s.Ingress.make({ ...m, rule: [] })", "rule", "rules"),
    ("k8s.Ingress.tls({ host: 'h' })", "host", "hosts"),
    ("k8s.NetworkPolicy.make({ ...m, sepc: {} })", "sepc", "spec"),
    (
        "k8s.NetworkPolicy.fromPodSet({ ...m, podSet, egress: [{}, { to: [{ podset: podSet }] }] })",
        "egress.to.podset",
        "podSet",
    ),
    ("k8s.Role.make({ ...m, rule: [] })", "rule", "rules"),
    ("k8s.ClusterRole.make({ name: 'a', rule: [] })", "rule", "rules"),
    ("k8s.RoleBinding.make({ ...m, subject: [] })", "subject", "subjects"),
    ("k8s.ClusterRoleBinding.make({ name: 'a', subject: [] })", "subject", "subjects"),
    ("k8s.PodSet.define({ podSet, deployment: part, netpol: {} })", "netpol", "netPol"),
    ("k8s.PodSet.define({ podSet, deployment: part, service: { port: 80 } })", "service.port", "ports"),
    ("Workload.web({ ...web, ingres: {} })", "ingres", "ingress"),
    ("Workload.web({ ...web, deployment: { replcas: 3 } })", "deployment.replcas", "replicas"),
    ("Workload.web({ ...web, service: { port: 80 } })", "service.port", "ports"),
    ("Workload.web({ ...web, ingress: { tsl: [] } })", "ingress.tsl", "tls"),
    ("Workload.web({ ...web, reloader: { secret: [] } })", "reloader.secret", "secrets"),
    ("Workload.cron({ ...m, timezone: 'UTC' })", "timezone", "timeZone"),
    ("Pod.define({ container: [] })", "container", "containers"),
    ("k8s.Port.make({ protocl: 'UDP' })", "protocl", "protocol"),
    ("EnvVar.value({ name: 'A', vaule: '' })", "vaule", "value"),
    ("EnvVar.fromSecret({ optinal: true })", "optinal", "optional"),
    ("EnvVar.fromSecretForPod({ optinal: true })", "optinal", "optional"),
    ("EnvVar.fromConfigMap({ optinal: true })", "optinal", "optional"),
    ("k8s.Volume.empty({ size: 1 })", "size", "sizeLimit"),
    ("k8s.Volume.fromSecret({ optinal: true })", "optinal", "optional"),
    ("k8s.Volume.fromConfigMap({ item: [] })", "item", "items"),
    ("k8s.Volume.fromPvc({ readonly: true })", "readonly", "readOnly"),
    ("Secret.define({ ...m, env: {}, namespce: 'n' })", "namespce", "namespace"),
    ("Secret.bind({ secret, backed: backend })", "backed", "backend"),
    ("Environment.bind({ env, secrets: { secret: { backend, sorce: values } } })", "secrets.secret.sorce", "source"),
    ("Environment.bind({ env, secrets: { secret: { backend } }, literal: {} })", "literal", "literals"),
    ("NativeSecret.backend({ imutable: true })", "imutable", "immutable"),
    ("k8s.hashSecretValues({ values: {}, salt: '', slat: '' })", "slat", "salt"),
    ("Literal.define({ envName: 'A', value: '', serialise: String })", "serialise", "serialize"),
    ("Downward.define({ envName: 'A', fieldpath: '' })", "fieldpath", "fieldPath"),
    ("SecretSource.literal({ data: {}, date: {} })", "date", "data"),
    ("SecretSource.fromConfig({ keys: [], envname: String })", "envname", "envName"),
    ("SecretSource.fromCommand({ keys: [], runs: String })", "runs", "run"),
    ("ExternalSecrets.backend({ secretStoreRef: { knid: 'x' } })", "secretStoreRef.knid", "kind"),
    ("SealedSecrets.backend({ cert: 'x' })", "cert", "certPath"),
    ("Dep.provideImage({ tags: '1' })", "tags", "tag"),
    ("core.Yaml.serialize({ value: 1, trailingNewLine: false })", "trailingNewLine", "trailingNewline"),
    ("Compose.composeLayers({ modules, provide: Layer.empty })", "provide", "provides"),
    ("Bundle.make({ name: 'a', manifest: [] })", "manifest", "manifests"),
    ("Bundle.makeSet({ bundle: [] })", "bundle", "bundles"),
    ("Bundle.define({ name: 'a', build, provide: Layer.empty })", "provide", "provides"),
    ("Bundle.fromModules({ modules, provide: Layer.empty })", "provide", "provides"),
    ("Module.fixedNs({ target: Application.target, namespace: 'n', build, projet: 'p' })", "projet", "project"),
    ("Module.dynamicNs({ target: Bundle.target, build, provide: Layer.empty })", "provide", "provides"),
    ("Application.module({ build, syncPolicy: { automated: { prun: true } } })", "syncPolicy.automated.prun", "prune"),
    ("Application.make({ ...made, finalizer: [] })", "finalizer", "finalizers"),
    ("Application.define({ ...app, destination: { nmae: 'eu' } })", "destination.nmae", "name"),
    ("Application.define({ ...app, source: { ...source, repoUrl: 'r' } })", "source.repoUrl", "repoURL"),
    (
        "Application.define({ ...app, ignoreDifferences: [{ jsonPointer: '/' }] })",
        "ignoreDifferences.jsonPointer",
        "jsonPointers",
    ),
    ("AppOfApps.make({ ...group, apps: [], target: { brnach: 'b' } })", "target.brnach", "branch"),
    ("AppOfApps.fromModules({ ...group, modules, defaults: { projet: 'p' } })", "defaults.projet", "project"),
    ("argocd.buildCR({ ...group, app: made, default: {} })", "default", "defaults"),
];

/// A call with an option that another one, or its own value, makes void; and that option's path.
const VOID: &[(&str, &str)] = &[
    ("Workload.web({ ...web, reloader: 'stakatr' })", "reloader"),
    ("Workload.web({ ...web, deployment: { podLabels: { app: 'other' } } })", "deployment.podLabels.app"),
    ("Workload.web({ ...web, service: { selector: {} } })", "service.selector"),
    ("k8s.ClusterRole.make(m)", "namespace"),
    ("k8s.ServiceAccount.make({ ...m, imagePullSecrets: ['login'] })", "imagePullSecrets"),
    ("k8s.Deployment.fromPodSet({ ...part, podSet, selector: {} })", "selector"),
    (
        "k8s.Deployment.fromPodSet({ ...m, podSet, template: { metadata: { labels: { app: 'b' } } } })",
        "template.metadata.labels.app",
    ),
    (
        "k8s.PodSet.define({ podSet, deployment: part, netPol: { ingress: [{ from: [{ podSet, podSelector: {} }] }] } })",
        "netPol.ingress.from.podSelector",
    ),
    ("Secret.bind({ secret, source: values, labels: {} })", "labels"),
    ("Application.define({ ...app, destination: 'prod-eu' })", "destination"),
    ("Application.define({ ...app, destination: { server: 's', name: 'eu' } })", "destination.name"),
    ("Application.define({ ...app, destination: { name: '' } })", "destination.name"),
    ("Application.define({ ...app, destination: [{ name: 'eu' }] })", "destination"),
    ("Application.define({ ...app, destination: () => ({ name: 'eu' }) })", "destination"),
    ("Application.define({ ...app, source: { ...source, helm: {} } })", "source.helm"),
    ("Application.define({ ...app, constructor: 1 })", "constructor"),
    (
        "AppOfApps.make({ target: {}, defaults: { destination: { namespace: 'other' } }, apps: [made] })",
        "defaults.destination.namespace",
    ),
    ("Module.dynamicNs({ target: Bundle.target, build, namespace: 'n' })", "namespace"),
];

/// Each call is on a line of its own, and gives what it throws.
fn calling<'a>(calls: impl Iterator<Item = &'a str>) -> Project {
    let lines: String = calls.map(|call| format!("thrown(() => {{ {call} }}),\n")).collect();
    script(&format!("{PARTS}\nreturn [\n{lines}]"))
}

fn warnings(run: &Run) -> Vec<&str> {
    run.stderr.lines().filter(|line| line.starts_with("warning")).collect()
}

/// `env/prod.ts:<line>:`, of the line that holds `code`.
fn place_of(project: &Project, code: &str) -> String {
    let line = project.read("env/prod.ts").lines().position(|line| line.contains(code)).unwrap();
    format!("env/prod.ts:{}:", line + 1)
}

/// Expects a warning with its place for each call in edition 1, and an error with the same words in edition 2.
fn expect_reported(cases: &[(&str, String)]) {
    let project = calling(cases.iter().map(|(call, _)| *call));
    let run = build(&project, &[]).succeeds();
    let warnings = warnings(&run);
    assert_eq!(result(&project), json!(vec![Value::Null; cases.len()]));
    assert_eq!(warnings.len(), cases.len(), "{}", run.stderr);
    build(in_edition_2(&project), &[]).succeeds().never_prints("warning");
    let errors = result(&project);
    for (index, (call, problem)) in cases.iter().enumerate() {
        let name = call.split('(').next().unwrap();
        let builder = ["k8s.", "core.", "argocd."].iter().fold(name, |name, package| name.trim_start_matches(package));
        let message = format!("{builder}: the option {problem}");
        let warning = warnings[index];
        assert!(warning.contains(&message) && warning.ends_with("[unknown-option]"), "{call}: {warning}");
        assert!(warning.contains(&place_of(&project, call)), "{call}: {warning}");
        let error = errors[index].as_str().unwrap_or_default();
        assert!(error.starts_with(&format!("RenderError: {message}")), "{call}: {error}");
    }
}

#[test]
fn every_builder_reports_a_misspelt_option_with_the_nearest_name() {
    let problem = |path, meant| format!("{path:?} is unknown; did you mean {meant:?}?");
    expect_reported(&MISSPELT.iter().map(|(call, path, meant)| (*call, problem(path, meant))).collect::<Vec<_>>());
}

#[test]
fn an_option_that_cannot_take_effect_is_reported() {
    expect_reported(&VOID.iter().map(|(call, path)| (*call, format!("{path:?} "))).collect::<Vec<_>>());
}

#[test]
fn edition_2_fails_at_the_call_and_edition_1_cannot_deny_the_warning() {
    let project = script(&format!(
        "{PARTS}
         Workload.web({{
           ...web,
           deployment: {{ replcas: 3, containers: [Container.define({{ name: 'größe', image: String(1) }})] }}
         }})"
    ));
    let place = place_of(&project, "Workload.web(") + "10";
    project.run(&["validate", "prod", "--deny-warnings"]).succeeds().prints("replcas").prints(&place);
    let report = |silence| project.run(&["validate", "prod", "--format", "json", "--silence", silence]).stdout;
    assert!(report("unknown-option:Workload.cron.*").contains("replcas"));
    assert!(!report("unknown-option:Workload.web.*").contains("replcas"));
    build(in_edition_2(&project), &[]).fails().prints("replcas").prints(&place);
}

#[test]
fn values_that_carry_more_members_are_not_reported() {
    let project = script(&format!(
        "{PARTS}
         const bound = Secret.bind({{ secret, backend, source: values }}), map = ConfigMap.make(m)
         Secret.define({{ ...secret, namespace: 'other' }})
         Secret.make({{ ...secret, stringData: {{}} }})
         SecretSource.fromConfig(secret)
         Literal.define({{ ...Literal.define({{ envName: 'A', value: 1 }}), value: 2 }})
         EnvVar.fromSecret({{ ...bound, name: 'A', key: 'key' }})
         k8s.Volume.fromConfigMap({{ ...map, name: 'v' }})
         Secret.bind({{ secret, backend: {{ emit: (input) => Secret.make({{ ...input, stringData: {{}} }}) }} }})
         Container.define({{ name: 'c', future: 1 }})
         k8s.Job.make({{ ...m, template: {{ spec: {{ future: 1 }} }}, absent: undefined }})
         k8s.PodSet.define({{ podSet, deployment: part, service: false, netPol: null }})
         Workload.web({{ ...web, deployment: {{ ...Pod.define({{ containers: [] }}), podLabels: {{ app: 'a' }} }} }})
         const job = Application.module({{ build: (ctx, opts) => [Workload.cron({{ ...ctx, ...opts }})] }})
         const target = {{ define: (options) => Application.define({{ ...options, project: options.team }}) }}
         const custom = Module.dynamicNs({{ target, team: 't', build }})
         yield* AppOfApps.fromModules({{ ...group, modules: [
           job({{ ...m, source, project: 'p', schedule: '@daily' }}),
           custom({{ ...m, name: 'b', source, size: 1, projectId: 2, init: 3 }})
         ] }})"
    ));
    build(&project, &[]).succeeds().never_prints("warning");
    build(in_edition_2(&project), &[]).succeeds().never_prints("warning");
}

#[test]
fn a_doubtful_option_of_a_module_call_is_reported_unless_the_build_reads_it() {
    for (option, problem) in [
        ("destinaton", "is not read by the module's build; did you mean \"destination\"?"),
        ("namespace", "is ignored, since the module is always in \"n\""),
        ("provides", "is ignored, since the module has its own"),
    ] {
        let calling = |body: &str| {
            script(&format!(
                "{PARTS}
                 const of = Application.module({{ namespace: 'n', provides: Layer.empty, build: (_, opts) => [{body}] }})
                 of({{ name: 'a', source, {option}: 'given' }})"
            ))
        };
        let unread = calling("");
        let (message, place) = (format!("the option \"{option}\" {problem}"), place_of(&unread, "'given'"));
        build(&unread, &[]).succeeds().prints(&message).prints(&place);
        build(in_edition_2(&unread), &[]).fails().prints(&message).prints(&place);
        build(in_edition_2(&calling(&format!("opts.{option}"))), &[]).succeeds();
    }
}

/// Each field of a Kubernetes spec but the `left_out` ones, with a value that tells it from the others.
fn fields<Spec: JsonSchema>(left_out: &[&str]) -> Value {
    let schema = schema_for!(Spec);
    let names = schema.get("properties").unwrap().as_object().unwrap().keys();
    names.filter(|name| !left_out.contains(&name.as_str())).map(|name| (name, json!([{"name": name}]))).collect()
}

fn with(mut spec: Value, more: Value) -> Value {
    spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    spec
}

#[test]
fn workloads_write_every_field_of_their_specs_in_both_editions() {
    let pod = fields::<core::PodSpec>(&[]);
    let deployment = fields::<apps::DeploymentSpec>(&["selector", "template"]);
    let cron = fields::<batch::CronJobSpec>(&["jobTemplate"]);
    let job = fields::<batch::JobSpec>(&["template", "suspend"]);
    let project = script(&format!(
        "{PARTS}
         const [web1] = yield* rendered(Workload.web({{ ...web, deployment: {{ ...{pod}, ...{deployment} }} }}))
         const podMeta = {{ podLabels: {{ tier: 'batch' }}, podAnnotations: {{ note: 'x' }} }}
         const [, cron] = yield* rendered(Workload.cron({{ ...m, ...{pod}, ...{job}, ...{cron}, ...podMeta }}))
         return [web1.spec, cron.spec]"
    ));
    let app = json!({"app": "a"});
    let web = json!({"selector": {"matchLabels": app}, "template": {"metadata": {"labels": app}, "spec": pod}});
    let template = json!({
        "metadata": {"labels": {"app": "a", "tier": "batch"}, "annotations": {"note": "x"}},
        "spec": fields::<core::PodSpec>(&["activeDeadlineSeconds"])
    });
    let job_template = json!({"jobTemplate": {"spec": with(job, json!({"template": template}))}});
    let expected = json!([with(deployment, web), with(cron, job_template)]);
    build(&project, &[]).succeeds().never_prints("warning");
    assert_eq!(result(&project), expected);
    build(in_edition_2(&project), &[]).succeeds();
    assert_eq!(result(&project), expected);
}

#[test]
fn the_other_builders_write_every_field_in_edition_2_and_report_each_that_edition_1_leaves_out() {
    let spec_of = |builder: &str| format!("(yield* rendered({builder}({{ ...m, ...given }}))).spec");
    let service = "(yield* rendered(Workload.web({ ...web, service: given })))[1].spec";
    let selected = json!({"selector": {"app": "a"}});
    for (expression, given, added) in [
        (spec_of("k8s.Deployment.make"), fields::<apps::DeploymentSpec>(&[]), json!({})),
        (spec_of("k8s.StatefulSet.make"), fields::<apps::StatefulSetSpec>(&[]), json!({})),
        (spec_of("k8s.Job.make"), fields::<batch::JobSpec>(&[]), json!({})),
        (spec_of("k8s.CronJob.make"), fields::<batch::CronJobSpec>(&[]), json!({})),
        (spec_of("k8s.Service.make"), fields::<core::ServiceSpec>(&[]), json!({})),
        (service.to_owned(), fields::<core::ServiceSpec>(&["selector"]), selected),
        ("Pod.define(given)".to_owned(), fields::<core::PodSpec>(&[]), json!({})),
        ("k8s.Volume.fromSecret(given).secret".to_owned(), json!({"items": []}), json!({})),
    ] {
        let project = script(&format!("{PARTS}\nconst given = {given}\nreturn {expression}"));
        let run = build(&project, &[]).succeeds();
        let written = result(&project);
        let left_out: Vec<_> = given.as_object().unwrap().keys().filter(|name| written.get(name).is_none()).collect();
        assert!(!left_out.is_empty() && left_out.len() == warnings(&run).len(), "{expression}: {}", run.stderr);
        for name in left_out {
            assert!(run.stderr.contains(&format!("{name}\" is ignored in edition 1")), "{name}: {}", run.stderr);
        }
        build(in_edition_2(&project), &[]).succeeds();
        assert_eq!(result(&project), with(given, added), "{expression}");
    }
}

#[test]
fn a_web_workload_s_service_and_ingress_take_metadata_of_their_own_and_may_target_a_sidecar() {
    let project = script(&format!(
        "{PARTS}
         const own = (value) => ({{ labels: {{ own: value }}, annotations: {{ own: value }} }})
         const objects = yield* rendered(Workload.web({{
           ...m, annotations: {{ all: 'x' }},
           deployment: {{ containers: [], initContainers: [{{ restartPolicy: 'Always', ports: [{{ name: 'proxy' }}] }}] }},
           service: {{ ...own('s'), ports: [{{ targetPort: 'proxy' }}] }}, ingress: {{ ...own('i'), defaultBackend: {{}} }}
         }}))
         return [...objects.map(({{ metadata }}) => [metadata.labels, metadata.annotations]), objects[2].spec]"
    ));
    build(in_edition_2(&project), &[]).succeeds();
    let own = |value| json!([{"app": "a", "own": value}, {"all": "x", "own": value}]);
    assert_eq!(result(&project), json!([[{"app": "a"}, {"all": "x"}], own("s"), own("i"), {"defaultBackend": {}}]));
}

#[test]
fn a_workload_reads_the_getters_of_a_class() {
    let project = script(&format!(
        "{PARTS}
         class Settings {{
           get replicas() {{ return 3 }}
           get ports() {{ return [{{ port: 80 }}] }}
           get ingressClassName() {{ return 'edge' }}
           get schedule() {{ return '@daily' }}
         }}
         const given = new Settings()
         const objects = yield* rendered(Workload.web({{ ...m, deployment: given, service: given, ingress: given }}))
         const [pods, front, route] = objects.map(({{ spec }}) => spec)
         const [, cron] = yield* rendered(Workload.cron(Object.assign(new Settings(), m)))
         return [pods.replicas, front.ports, route.ingressClassName, cron.spec.schedule]"
    ));
    build(&project, &[]).succeeds().never_prints("warning");
    assert_eq!(result(&project), json!([3, [{"port": 80}], "edge", "@daily"]));
}

#[test]
fn a_project_can_decode_its_own_konfig_json_in_edition_2() {
    let project = script(
        "return core.decodeKonfigConfigSync({ edition: 2, root: '.', envs: {}, outDir: { manifests: 'out' } }).edition",
    );
    build(&project, &[]).succeeds();
    assert_eq!(result(&project), 2);
}
