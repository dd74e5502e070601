//! The API server's rules for the names of objects, which differ by group and kind.

use std::net::IpAddr;

use crate::manifest::Identity;
use crate::manifest::object::text;
use crate::manifest::value::Value;

const ENDS: &str = "starting and ending with a letter or digit";

/// Why `name` does not have the form that the object's kind asks for. Custom resources all take a subdomain.
pub fn bad_form(Identity { group, kind, .. }: Identity, name: &str) -> Option<String> {
    match (group, kind) {
        ("", "Namespace" | "Service") => not_a_label(name),
        ("rbac.authorization.k8s.io", "Role" | "ClusterRole" | "RoleBinding" | "ClusterRoleBinding") => {
            not_a_path_segment(name, "RBAC")
        }
        ("", "Event")
        | ("apiregistration.k8s.io", "APIService")
        | ("certificates.k8s.io", "CertificateSigningRequest")
        | ("networking.k8s.io", "IPAddress")
        | ("policy", "PodDisruptionBudget") => not_a_path_segment(name, kind),
        // The name may start with that of the bundle's signer, with colons for its slashes.
        ("certificates.k8s.io", "ClusterTrustBundle") => {
            not_a_path_segment(name, kind).or_else(|| not_a_subdomain(name.rsplit(':').next()?))
        }
        ("coordination.k8s.io", "LeaseCandidate") => {
            let fits =
                name.len() <= 253 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
            (!fits)
                .then(|| format!("'{name}' is not a valid {kind} name: at most 253 letters, digits, '-', '.' and '_'"))
        }
        _ => not_a_subdomain(name),
    }
}

/// Why the API server would refuse the object's name even though it has the right form: some kinds build other names
/// from it, and some must be named after their spec.
pub fn unfit(object: &Value, name: &str) -> Option<String> {
    let Identity { group, kind, .. } = Identity::of(object);
    let spec = object.get("spec");
    let at_most = |limit: usize| {
        (name.len() > limit)
            .then(|| format!("'{name}' is too long: the name of a {kind} has at most {limit} characters"))
    };
    let must_be = |wanted: String| (name != wanted).then(|| format!("this {kind} must be named '{wanted}'"));
    match (group, kind) {
        ("apps", "StatefulSet") => not_a_label(name),
        ("batch", "CronJob") => at_most(52),
        // The name becomes the value of a label, unless the Job brings its own selector.
        ("batch", "Job") if spec.get("manualSelector").as_bool() != Some(true) => at_most(63),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            must_be(format!("{}.{}", spec.at(&["names", "plural"]).as_str()?, spec.get("group").as_str()?))
        }
        ("apiregistration.k8s.io", "APIService") => {
            must_be(format!("{}.{}", spec.get("version").as_str()?, text(spec.get("group"))))
        }
        ("networking.k8s.io", "IPAddress") => match name.parse::<IpAddr>() {
            Ok(address) => must_be(address.to_string()),
            Err(_) => Some(format!("'{name}' is not an IP address")),
        },
        ("certificates.k8s.io", "ClusterTrustBundle") if !spec.is_null() => {
            let own_part = name.rsplit(':').next()?;
            match text(spec.get("signerName")) {
                "" => must_be(own_part.to_owned()),
                signer => must_be(format!("{}:{own_part}", signer.replace('/', ":"))),
            }
        }
        _ => None,
    }
}

pub fn not_a_label(name: &str) -> Option<String> {
    let fits = name.len() <= 63 && has_label_shape(name);
    (!fits).then(|| format!("'{name}' is not a valid RFC 1123 label: at most 63 of a-z, 0-9 and '-', {ENDS}"))
}

fn not_a_subdomain(name: &str) -> Option<String> {
    let fits = name.len() <= 253 && name.split('.').all(has_label_shape);
    (!fits).then(|| {
        format!("'{name}' is not a valid RFC 1123 subdomain: at most 253 of a-z, 0-9, '-' and '.', each part {ENDS}")
    })
}

fn not_a_path_segment(name: &str, what: &str) -> Option<String> {
    let fits = !matches!(name, "." | "..") && !name.contains(['/', '%']);
    (!fits).then(|| format!("'{name}' is not a valid {what} name: it may not be '.' or '..', or hold '/' or '%'"))
}

fn has_label_shape(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('-')
        && !name.ends_with('-')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}
