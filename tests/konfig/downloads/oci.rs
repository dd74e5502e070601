//! OCI registries.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::Desk;
use crate::support::certificates::Certificate;
use crate::support::chart_server::{ChartServer, archive, challenge, redirect, release};
use crate::support::http_server::Response;
use crate::support::project::Run;

fn repo_of(registry: &ChartServer) -> String {
    format!("oci://{}/charts", registry.host())
}

#[test]
fn a_range_is_resolved_over_every_page_of_tags_and_a_plus_is_an_underscore() {
    let registry = ChartServer::start();
    registry.push("web", "1.10.0+up", "x");
    registry.push("web", "v2.0.0", "x");
    let was_busy = AtomicBool::new(false);
    registry.guard(move |request| {
        let page = |header, tags| Some(Response::new(200, header, json!({"tags": tags}).to_string()));
        match request.target.strip_prefix("/v2/charts/web/tags/list")? {
            "" => page(r#"Link: </v2/charts/web/tags/list?last=b>; rel="next""#, ["1.9.0", "latest", "v2.0.0"]),
            _ if !was_busy.swap(true, Ordering::SeqCst) => Some(Response::status(429)),
            _ => page("Content-Type: application/json", ["1.10.0_up", "1.11.0-rc.1", "v1.12.0"]),
        }
    });
    let desk = Desk::with(&[
        release(&repo_of(&registry), "web", "^1", ""),
        release(&repo_of(&registry), "web", "2.x", "releaseName: 'prefixed'"),
        release(&format!("oci://{}", registry.host()), "charts/web", "1.10.0+up", "releaseName: 'exact'"),
    ]);
    desk.build().succeeds();
    assert_eq!(
        ["web", "prefixed", "exact"].map(|it| desk.says(it)),
        ["web 1.10.0+up x", "web v2.0.0 x", "web 1.10.0+up x"]
    );
}

#[test]
fn an_anonymous_token_goes_to_the_registry_and_not_to_where_its_blobs_are() {
    let (registry, tokens, storage) = (ChartServer::start(), ChartServer::start(), ChartServer::start());
    let blob = registry.push("web", "1.0.0", "x");
    tokens.put("/token", r#"{"access_token": "pass"}"#);
    storage.put("/blob", archive("web", "1.0.0", "x"));
    let (realm, stored) = (format!("{}/token", tokens.url()), format!("{}/blob", storage.url()));
    registry.guard(move |request| match request.header("Authorization") {
        Some("Bearer pass") => (request.target == blob).then(|| redirect(&stored)),
        _ => Some(challenge(&format!(r#"Bearer realm="{realm}",service="a, b",scope="*""#))),
    });
    let desk = Desk::with(&[release(&repo_of(&registry), "web", "1.0.0", "")]);
    // A helper that is not installed is no reason to do without a public chart.
    desk.home.write(".docker/config.json", r#"{"credsStore": "absent"}"#);
    desk.build().succeeds();
    assert_eq!(tokens.asked(), ["/token?service=a%2C+b&scope=repository%3Acharts%2Fweb%3Apull"]);
    assert_eq!((storage.asked().len(), storage.logins()), (1, vec![]));
}

#[test]
fn a_registry_with_an_untrusted_certificate_is_not_tried_without_tls() {
    let registry = ChartServer::start_as(&[&Certificate::authority(None)]);
    registry.push("web", "1.0.0", "x");
    let desk = Desk::with(&[release(&repo_of(&registry), "web", "1.0.0", "")]);
    desk.build().fails().prints("cannot download https://").prints("certificate verify failed");
    desk.home.write("ca.pem", registry.server.certificate.as_ref().unwrap());
    Run::of(desk.konfig(&["build", "prod"]).env("SSL_CERT_FILE", desk.home.path("ca.pem"))).succeeds();
}

#[test]
fn what_a_registry_lacks_or_garbles_is_named() {
    let registry = ChartServer::start();
    registry.put(&registry.push("web", "1.0.0", "x"), archive("web", "1.0.0", "swapped"));
    registry.put("/v2/charts/web/tags/list", r#"{"tags": null}"#);
    registry.put("/v2/charts/web/manifests/3.0.0", r#"{"layers": [{"mediaType": "an/image", "digest": "a"}]}"#);
    registry.put("/v2/charts/web/manifests/4.0.0", "<html>");
    for (chart, version, cause) in [
        ("web", "1.0.0", "does not have the digest in its manifest"),
        ("web", "2.0.0", r#"version "2.0.0" not found in oci://"#),
        ("web", "^2", r#"version "^2" not found in oci://"#),
        ("web", "3.0.0", "is not a Helm chart"),
        ("web", "4.0.0", "does not answer as an OCI registry does"),
        ("../other/web", "1.0.0", "cannot be the name of a chart"),
    ] {
        let desk = Desk::with(&[release(&repo_of(&registry), chart, version, "")]);
        desk.build().fails().prints(cause).prints("env/prod.ts:3:");
    }
}
