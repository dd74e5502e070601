//! The controller reaches the API servers that kubectl reaches. With kube's OpenSSL client, both tests fail.

use serde_json::json;

use super::Scene;
use crate::support::certificates::Certificate;
use crate::support::cluster::Cluster;
use crate::support::controller::Setup;

fn assert_publishes_on(cluster: &Cluster) {
    let scene = Scene::with(Setup::on(cluster));
    scene.publish("[map('a')]", json!({}));
    assert!(scene.published("ConfigMap-a.yaml").contains("name: a"));
}

#[test]
fn an_api_server_at_an_ipv6_address_is_reached() {
    assert_publishes_on(&Cluster::start_at("::1", &Certificate::authority(None)));
}

#[test]
fn a_cluster_ca_is_trusted_without_the_root_that_signed_it() {
    let company_root = Certificate::authority(None);
    assert_publishes_on(&Cluster::start_at("127.0.0.1", &Certificate::authority(Some(&company_root))));
}
