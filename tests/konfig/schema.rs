//! `konfig validate --schema`: what it says, and where it finds CRDs. `schema_agreement` judges its verdicts.

use crate::support::manifests::{deployment, object, project_of};

const KILN_CRD: &str = include_str!("fixtures/kiln-crd.yaml");

fn kiln(version: &str, spec: &str) -> String {
    object(&format!("pottery.example.com/{version}"), "Kiln", "k", &format!("spec: {{{spec}}}"))
}

#[test]
fn an_unknown_field_is_named_with_the_nearest_valid_one() {
    let project = project_of(&deployment(
        "api",
        "containers: [{name: c, imagePullPolcy: Always, ports: [{containerPort: '80'}]}]",
    ));
    project.run(&["validate", "prod"]).succeeds();
    let at = format!(
        "{} (doc 0) spec.template.spec.containers[0]",
        project.path("out/prod/main/Deployment-api.yaml").display()
    );
    project
        .run(&["validate", "prod", "--schema"])
        .fails()
        .prints("SchemaValidationFailed: env 'prod': 2 issue(s)")
        .prints(&format!("{at}.imagePullPolcy: unknown field 'imagePullPolcy'; did you mean 'imagePullPolicy'?"))
        .prints(&format!("{at}.ports[0].containerPort: expected an integer, found a string"));
}

#[test]
fn a_field_newer_than_the_schemas_can_be_let_through() {
    let project = project_of(&deployment("api", "containers: [], tomorrowsField: true"));
    project.run(&["validate", "prod", "--schema", "--silence", "unknown-field:*.other"]).fails();
    project.run(&["validate", "prod", "--schema", "--silence", "unknown-field:*.tomorrowsField"]).succeeds();
}

#[test]
fn objects_without_a_schema_are_counted_and_not_called_valid() {
    let project = project_of(&(kiln("v1", "temperature: hot") + &object("v1", "ConfigMap", "c", "data: {}")));
    let run = project.run(&["validate", "prod", "--schema"]).succeeds();
    run.prints("1 object(s) checked, 2 not checked (argoproj.io/v1alpha1 Application, pottery.example.com/v1 Kiln)");
    let report = project.run(&["validate", "prod", "--schema", "--format", "json"]).json();
    assert_eq!((&report["schema"]["checked"], &report["schema"]["unchecked"]), (&1.into(), &2.into()));
}

#[test]
fn a_custom_resource_meets_the_crd_in_the_same_render() {
    let project = project_of(&format!("{KILN_CRD}{}", kiln("v1", "temprature: 900, fuel: coal")));
    let run = project.run(&["validate", "prod", "--schema"]).fails().prints("did you mean 'temperature'?");
    run.prints(r#"spec.fuel: expected one of ["gas","wood"]"#).prints("required field 'temperature' is missing");
}

#[test]
fn crds_are_read_from_files_and_folders_and_yield_to_those_of_the_render() {
    let project = project_of(&kiln("v1", "temperature: 2000"));
    project
        .write("crds/deep/kiln.yml", format!("\u{feff}{}", KILN_CRD.replace('\n', "\r\n")))
        .write("crds/README", "{");
    for path in ["crds", "crds/deep/kiln.yml"] {
        project.run(&["validate", "prod", "--schema", "--crd", path]).fails().prints("expected at most 1400");
    }
    let upgraded = project_of(&format!("{}{}", KILN_CRD.replace("1400", "2400"), kiln("v1", "temperature: 2000")));
    upgraded.write("old.yaml", KILN_CRD).run(&["validate", "prod", "--schema", "--crd", "old.yaml"]).succeeds();
}

#[test]
fn a_crd_path_that_gives_nothing_is_an_error() {
    let project = project_of("");
    project.write("other.yaml", object("v1", "ConfigMap", "c", "data: {}")).write("broken.yaml", "a: [");
    let with = |path| project.run(&["validate", "prod", "--schema", "--crd", path]).fails().prints(path);
    with("other.yaml").prints("holds no CustomResourceDefinition");
    with("broken.yaml").prints("YamlParseError");
    with("absent.yaml").prints("cannot read");
    project.run(&["validate", "prod", "--crd", "other.yaml"]).fails().prints("--schema");
}

#[test]
fn a_version_or_kind_that_no_cluster_serves_is_refused() {
    let documents = [
        KILN_CRD.to_owned(),
        kiln("v1alpha1", ""),
        object("extensions/v1beta1", "Ingress", "old", "spec: {}"),
        object("apps/v1", "Deploymnet", "slip", "spec: {}"),
        object("serving.knative.dev/v1", "Service", "foreign", "spec: {}"),
    ];
    project_of(&documents.concat())
        .run(&["validate", "prod", "--schema"])
        .fails()
        .prints("3 issue(s)")
        .prints("does not serve 'v1alpha1'; it serves [v1]")
        .prints("Ingress is served as networking.k8s.io/v1")
        .prints("did you mean 'Deployment'?");
}

#[test]
fn a_bad_secret_value_is_reported_without_being_shown() {
    let project = project_of(&object("v1", "Secret", "gate", "data: {word: open sesame}, stringData: {pin: 73519}"));
    let run = project.run(&["validate", "prod", "--schema"]).fails().prints("data.word: expected base64");
    run.prints("stringData.pin: expected a string").never_prints("sesame").never_prints("73519");
}
