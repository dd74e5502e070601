//! Keeps the annotation `konfig.dev/approve-deletions` to one change.
//!
//! A commit id alone does not name a change, since the spec and `envFrom` decide the output too. So status notes for
//! which *scope*, a digest of those, the annotation was given, and forgets that once the approval has served. The form
//! `<commit>/<change>` names the change itself, and needs no such memory.

use super::record;
use crate::api::{APPROVE_DELETIONS, Approval, KonfigEnv, KonfigEnvStatus};
use crate::base::digest::Digest;
use crate::controller::services::variables::Variables;
use crate::git::CommitId;

/// The shortest abbreviation of a commit id that an approval may use.
const SHORTEST_COMMIT: usize = 7;
/// How many hex digits of a digest name a scope or a change.
const DIGEST_LENGTH: usize = 12;

/// The annotation, and what is known about it, at the start of a render.
pub struct Standing {
    /// For status, unless the reconcile goes on to hold or to publish.
    pub approval: Approval,
    scope: String,
    commit: CommitId,
}

impl Standing {
    pub fn of(env: &KonfigEnv, variables: &Variables, commit: CommitId) -> Self {
        let status = env.status.clone().unwrap_or_default();
        let value = env.annotation(APPROVE_DELETIONS).map(|value| value.trim().to_owned());
        let scope = scope(env, variables);
        let approval = match &status.approval {
            Some(known) if known.value == value => known.clone(),
            // Whoever approves during a hold means the change that status shows, whatever has been edited since.
            Some(Approval { held_scope, .. }) => {
                let scope = value.as_ref().map(|_| held_scope.clone().unwrap_or_else(|| scope.clone()));
                Approval { value, scope, held_scope: held_scope.clone() }
            }
            None => {
                let is_live = |value: &&String| !may_have_served(value, env, &status, commit);
                let scope = value.as_ref().filter(is_live).map(|_| scope.clone());
                Approval { value, scope, held_scope: None }
            }
        };
        Standing { approval, scope, commit }
    }

    /// The name of a change. `digest` covers what it deletes, and from which output.
    pub fn change(&self, mut digest: Digest) -> String {
        short(digest.add(&self.scope))
    }

    /// The commit id, or the start of one, at which the annotation approves `change`.
    pub fn approved_commit(&self, change: &str) -> Option<&str> {
        let value = self.approval.value.as_deref()?;
        match value.split_once('/') {
            Some((commit, named)) => (named == change).then_some(commit),
            None => (self.approval.scope.as_ref() == Some(&self.scope)).then_some(value),
        }
    }

    /// The value that approves `change`. It is the commit id alone, unless the annotation has named that commit already.
    pub fn value_for(&self, change: &str) -> String {
        let named = self.approval.value.as_deref().and_then(|value| value.split('/').next());
        let commit = self.commit.to_string();
        if named.is_some_and(|named| names(named, &commit)) { format!("{commit}/{change}") } else { commit }
    }

    pub fn after_hold(&self) -> Approval {
        Approval { held_scope: Some(self.scope.clone()), ..self.approval.clone() }
    }

    /// An approval has served once its commit is published, needed or not. It also ends with a hold that ends otherwise.
    pub fn after_publishing(&self, was_approved: bool) -> Approval {
        let Approval { value, scope, held_scope } = self.approval.clone();
        Approval { value, scope: scope.filter(|_| !was_approved && held_scope.is_none()), held_scope: None }
    }
}

/// For a status with no note of approvals. The first release kept none, so once it has published, an annotation counts
/// only if it names `commit`, and that is held under this very spec or is still to be published.
fn may_have_served(value: &str, env: &KonfigEnv, status: &KonfigEnvStatus, commit: CommitId) -> bool {
    let Some(published) = &status.source_commit else { return false };
    let is_pending = match status.hold() {
        Some(hold) => hold.observed_generation == env.metadata.generation,
        None => !names(value, published),
    };
    !(is_pending && names(value, &commit.to_string()))
}

/// Whether `given` is the id `commit`, whole or abbreviated.
pub fn names(given: &str, commit: &str) -> bool {
    given.len() >= SHORTEST_COMMIT && commit.starts_with(given)
}

/// Covers all that decides the output and its place, apart from the source commit. It is shown in status, so it has the
/// versions of the variables and not their values.
fn scope(env: &KonfigEnv, variables: &Variables) -> String {
    let spec = &env.spec;
    let context = serde_json::json!([env.env_name(), spec.cluster, spec.k8s_version, spec.flags, spec.target.path]);
    let mut digest = Digest::new();
    digest.add(&spec.source.path).add(record::target_of(env)).add(context.to_string());
    variables.add_versions_to(&mut digest);
    short(&digest)
}

fn short(digest: &Digest) -> String {
    digest.hex()[..DIGEST_LENGTH].to_owned()
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;
    use serde_json::json;

    use super::*;
    use crate::controller::reconcile::outcome::examples::commit;

    /// Plays the steps of `story` on `env`, and tells whether a deletion at the commit `aaaaaaa` is then approved.
    fn is_approved_after(mut env: KonfigEnv, story: &str) -> bool {
        let mut variables = Variables::default();
        let mut publications = 0;
        let mut hint = String::new();
        let mut is_approved = false;
        for step in story.split_whitespace().chain(["ask"]) {
            let standing = Standing::of(&env, &variables, commit('a'));
            let change = standing.change(Digest::new().add([publications]).clone());
            is_approved = standing.approved_commit(&change).is_some_and(|it| names(it, &commit('a').to_string()));
            let mut note = |approval| env.status.get_or_insert_default().approval = Some(approval);
            match step {
                "hold" => {
                    hint = standing.value_for(&change);
                    note(standing.after_hold());
                }
                "publish" => {
                    publications += 1;
                    note(standing.after_publishing(is_approved));
                }
                "publish-other" => note(standing.after_publishing(false)),
                "fail" | "ask" => note(standing.approval),
                "approve" => drop(env.annotations_mut().insert(APPROVE_DELETIONS.into(), "aaaaaaa".into())),
                "follow-hint" => drop(env.annotations_mut().insert(APPROVE_DELETIONS.into(), hint.clone())),
                "remove" => env.annotations_mut().clear(),
                "flag" => drop(env.spec.flags.insert(env.spec.flags.len().to_string(), String::new())),
                "env" => env.spec.env = Some("other".into()),
                "cluster" => env.spec.cluster = Some("other".into()),
                "version" => env.spec.k8s_version = Some("1.30".into()),
                "source-path" => env.spec.source.path = "other".into(),
                "target-path" => env.spec.target.path = Some("other".into()),
                "branch" => env.spec.target.branch = "other".into(),
                "variables" => variables = Variables::from_secret("KEY", "value"),
                "interval" => env.spec.interval = "1h".into(),
                other => panic!("{other}"),
            }
        }
        is_approved
    }

    #[test]
    fn an_approval_covers_one_change() {
        for (story, expected) in [
            ("hold", false),
            ("hold approve", true),
            ("hold follow-hint", true),
            ("hold approve fail", true),
            ("hold interval approve", true),
            ("approve", true),
            ("approve publish-other", true),
            ("publish approve flag", true),
            ("hold flag hold approve", true),
            ("hold approve publish", false),
            ("hold approve publish flag", false),
            ("hold approve fail publish-other", false),
            ("approve publish", false),
            ("hold approve flag", false),
            ("hold flag fail approve", false),
            ("hold approve publish hold follow-hint", true),
            ("hold approve publish flag hold follow-hint", true),
            ("hold approve publish flag hold follow-hint flag", false),
            ("hold approve publish hold follow-hint publish", false),
            ("hold approve publish hold follow-hint publish hold follow-hint", true),
            ("hold approve publish hold remove hold approve", true),
        ] {
            assert_eq!(is_approved_after(KonfigEnv::example(), story), expected, "{story}");
        }
        for edit in ["flag", "env", "cluster", "version", "source-path", "target-path", "branch", "variables"] {
            assert!(!is_approved_after(KonfigEnv::example(), &format!("approve fail {edit}")), "{edit}");
        }
    }

    #[test]
    fn an_annotation_that_may_have_served_an_earlier_konfig_approves_nothing() {
        // The published commit, the reason and generation of the condition Published, and the answer.
        for (published, reason, generation, expected) in [
            ('a', "Succeeded", 2, false),
            ('b', "Succeeded", 2, true),
            ('a', "DeletionHeld", 2, true),
            ('b', "DeletionHeld", 2, true),
            ('b', "DeletionHeld", 1, false),
        ] {
            let condition = json!({"type": "Published", "status": "False", "reason": reason, "message": "",
                "observedGeneration": generation, "lastTransitionTime": "2026-01-01T00:00:00Z"});
            let status = json!({"sourceCommit": commit(published).to_string(), "conditions": [condition]});
            let status: KonfigEnvStatus = serde_json::from_value(status).unwrap();
            let env = KonfigEnv { status: Some(status), ..KonfigEnv::example() };
            assert_eq!(is_approved_after(env, "approve"), expected, "{published} {reason} {generation}");
        }
    }
}
