//! A KonfigEnv on the API server, as its user sees it.

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::git_repo::Repo;
use super::wait::{eventually, until};

/// Renders the default branch of `repo` to its branch `rendered`, and polls every second.
pub fn spec(repo: &Repo) -> Value {
    json!({"source": {"url": repo.url()}, "target": {"branch": "rendered"}, "interval": "1s"})
}

/// The usual spec for the env `prod`, with `changes` merged in.
pub fn spec_with(repo: &Repo, changes: Value) -> Value {
    fn merge(into: &mut Value, from: Value) {
        match from {
            Value::Object(fields) if into.is_object() => {
                fields.into_iter().for_each(|(name, value)| merge(&mut into[name], value));
            }
            other => *into = other,
        }
    }
    let mut spec = spec(repo);
    spec["env"] = json!("prod");
    merge(&mut spec, changes);
    spec
}

/// Null if there is none of that type.
pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub struct Env<'a> {
    cluster: &'a Cluster,
    pub namespace: String,
    pub name: String,
}

impl<'a> Env<'a> {
    /// `object` has `metadata` and `spec`.
    #[track_caller]
    pub fn create(cluster: &'a Cluster, namespace: &str, mut object: Value) -> Self {
        (object["apiVersion"], object["kind"]) = (json!("konfig.dev/v1alpha1"), json!("KonfigEnv"));
        cluster.create(&format!("/apis/konfig.dev/v1alpha1/namespaces/{namespace}/konfigenvs"), &object);
        Env { cluster, namespace: namespace.to_owned(), name: object["metadata"]["name"].as_str().unwrap().to_owned() }
    }

    /// On the API server.
    pub fn path(&self) -> String {
        format!("/apis/konfig.dev/v1alpha1/namespaces/{}/konfigenvs/{}", self.namespace, self.name)
    }

    /// On the controller, such as `diff?format=summary`.
    pub fn route(&self, route: &str) -> String {
        format!("/api/v1/namespaces/{}/konfigenvs/{}/{route}", self.namespace, self.name)
    }

    pub fn object(&self) -> Value {
        self.cluster.get(&self.path())
    }

    pub fn status(&self) -> Value {
        self.object()["status"].take()
    }

    /// That of Ready; empty before the first status.
    pub fn reason(&self) -> String {
        condition(&self.status(), "Ready")["reason"].as_str().unwrap_or_default().to_owned()
    }

    /// A merge patch.
    #[track_caller]
    pub fn patch(&self, patch: Value) {
        self.cluster.patch(&self.path(), &patch);
    }

    pub fn annotate(&self, name: &str, value: &str) {
        self.cluster.patch(&self.path(), &json!({"metadata": {"annotations": {name: value}}}));
    }

    pub fn delete(&self) {
        self.cluster.delete(&self.path());
    }

    /// Asks for a reconcile, and gives the status that it leaves.
    #[track_caller]
    pub fn reconcile(&self) -> Value {
        let token = fastrand::u64(..).to_string();
        self.annotate("konfig.dev/reconcile-at", &token);
        self.await_status("the reconcile to be handled", |status| status["lastHandledReconcileAt"] == *token)
    }

    /// The first status of the current spec that is wanted.
    #[track_caller]
    pub fn await_status(&self, what: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{what} on {}", self.name), || {
            let mut object = self.object();
            let status = object["status"].take();
            let is_current = status["observedGeneration"] == object["metadata"]["generation"];
            if is_current && is_wanted(&status) { Ok(status) } else { Err(status) }
        })
    }

    /// The status once the env is Ready at this source commit.
    #[track_caller]
    pub fn await_ready(&self, commit: &str) -> Value {
        self.await_status(&format!("Ready at {commit}"), |status| {
            status["attemptedCommit"] == commit && condition(status, "Ready")["status"] == "True"
        })
    }

    /// The message of Ready, once it has this reason.
    #[track_caller]
    pub fn await_reason(&self, reason: &str) -> String {
        let status = self.await_status(reason, |status| condition(status, "Ready")["reason"] == reason);
        condition(&status, "Ready")["message"].as_str().unwrap().to_owned()
    }

    /// Of `events.k8s.io/v1`, oldest first.
    pub fn events(&self) -> Vec<Value> {
        let list = self.cluster.get(&format!("/apis/events.k8s.io/v1/namespaces/{}/events", self.namespace));
        let own = list["items"].as_array().unwrap().iter().filter(|event| event["regarding"]["name"] == *self.name);
        own.cloned().collect()
    }

    /// The Event and the log line for a new state are written after its status, so a test that reads them waits here.
    #[track_caller]
    pub fn await_event(&self, reason: &str) {
        until(&format!("the Event {reason} on {}", self.name), || {
            self.events().iter().any(|event| event["reason"] == reason)
        });
    }
}
