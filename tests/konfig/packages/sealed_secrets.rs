//! With the real kubeseal, and an RSA key made for the test.

use std::fs::File;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::rsa::Rsa;
use openssl::x509::X509;
use serde_json::json;

use super::stand_in;
use crate::support::project::{Project, Run};
use crate::support::sdk::{build, env_file, yaml};
use crate::support::tools;

const STAMP: &str = "first-class-postage";

/// An env with one sealed secret per scope, named after it.
fn sealing(scopes: &[&str]) -> Project {
    env_file(&format!(
        "const bind = (scope) => Secret.bind({{
           secret: Secret.define({{ name: scope, namespace: 'post', env: {{ stamp: 'S', note: 'N' }} }}),
           backend: SealedSecrets.backend({{ scope, certPath: 'cert.pem' }}),
           source: SecretSource.literal({{ data: {{ stamp: '{STAMP}', note: 'grüß\\n\\n' }} }}),
           labels: {{ depot: 'central' }}
         }}).manifest
         export default Bundle.fromModules({{ modules: [Bundle.define({{ name: 'main', build: () => {scopes:?}.map(bind) }})] }})"
    ))
}

pub fn write_key_pair(project: &Project) {
    let key = PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap();
    let mut certificate = X509::builder().unwrap();
    certificate.set_pubkey(&key).unwrap();
    certificate.set_not_before(&Asn1Time::days_from_now(0).unwrap()).unwrap();
    certificate.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
    certificate.sign(&key, MessageDigest::sha256()).unwrap();
    project.write("cert.pem", certificate.build().to_pem().unwrap());
    project.write("key.pem", key.private_key_to_pem_pkcs8().unwrap());
}

#[test]
fn secrets_sealed_in_each_scope_unseal_to_the_source_s_values() {
    let scopes = ["strict", "namespace-wide", "cluster-wide"];
    let project = sealing(&scopes);
    write_key_pair(&project);
    build(&project, &[]).succeeds().never_prints(STAMP);
    for scope in scopes {
        let file = format!("out/prod/main/SealedSecret-{scope}.yaml");
        let sealed = project.read(&file);
        assert_eq!(sealed.contains(&format!("sealedsecrets.bitnami.com/{scope}")), scope != "strict", "{sealed}");

        let mut unseal = tools::command("kubeseal");
        unseal.args(["--recovery-unseal", "--recovery-private-key", "key.pem", "--format", "json"]);
        let secret = Run::of(unseal.current_dir(project.root()).stdin(File::open(project.path(&file)).unwrap()))
            .succeeds()
            .json();
        assert_eq!(
            secret["data"],
            json!({"stamp": BASE64_STANDARD.encode(STAMP), "note": BASE64_STANDARD.encode("grüß\n\n")})
        );
    }
}

#[test]
fn bad_output_of_kubeseal_is_refused() {
    for (body, cause) in [
        (stand_in::ECHOES_PLAINTEXT, "BoundaryDecodeError"),
        (stand_in::PRINTS_NO_YAML, "KubesealParseError"),
        (stand_in::PRINTS_NOTHING, "KubesealInvocationError"),
    ] {
        let project = sealing(&["strict"]);
        let path = stand_in::install(project.write("cert.pem", "unread"), "kubeseal", body);
        let run = build(&project, &[("PATH", &path)]).fails().prints("SealedSecrets(post/strict): kubeseal failed");
        run.prints(cause).never_prints(STAMP).never_prints("grü");
        assert!(project.tree("out").is_empty());
        assert_eq!(project.read("calls"), "--cert cert.pem --scope strict --format yaml\n");
        let plain = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "strict", "namespace": "post"}, "type": "Opaque",
            "stringData": {"stamp": STAMP, "note": "grüß\n\n"}
        });
        assert_eq!(yaml(&project.read("input")), plain);
    }
}
