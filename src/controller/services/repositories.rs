//! Turns what a spec says about git into repositories with their credentials, the target, and the author of commits.

use std::sync::Arc;

use super::Services;
use super::jobs::output_tree;
use super::references::{Content, ObjectReference};
use crate::api::{KonfigEnv, SecretRef};
use crate::base::failure::Result;
use crate::git::{Freshness, Repository, Revision, Signer};
use crate::publish::{Author, Files, Target};
use crate::sandbox::RenderedFiles;

/// What `spec.source.ref` names.
pub fn revision(env: &KonfigEnv) -> Revision {
    let reference = env.spec.source.reference.clone().unwrap_or_default();
    let named = reference.branch.map(Revision::Branch).or(reference.tag.map(Revision::Tag));
    reference.commit.map(Revision::Commit).or(named).unwrap_or(Revision::Head)
}

impl Services {
    pub async fn source_repository(&self, env: &KonfigEnv) -> Result<Repository> {
        self.repository(env, &env.spec.source.url, env.spec.source.secret_ref.as_ref()).await
    }

    pub async fn target_repository(&self, env: &KonfigEnv) -> Result<Repository> {
        self.repository(env, env.target_url(), env.target_secret()).await
    }

    /// The folder `path` on the env's target branch.
    pub async fn target(&self, env: &KonfigEnv, path: &str) -> Result<Target> {
        let target = Target::new(self.target_repository(env).await?, &env.spec.target.branch, path)?;
        match &env.spec.target.promoter {
            Some(promoter) => target.promoted(promoter.active_path.as_deref()),
            None => Ok(target),
        }
    }

    /// The files at the tip of the target branch that `output` would replace, whoever owns them.
    pub async fn files_replaced_by(
        &self,
        env: &KonfigEnv,
        output: &RenderedFiles,
        freshness: Freshness,
    ) -> Result<Files> {
        self.target(env, &output.path).await?.current(&output_tree(output)?, freshness).await
    }

    pub async fn author(&self, env: &KonfigEnv) -> Result<Author> {
        let key = self.secret(env, env.signing_secret()).await?;
        let signer = key.map(|key| Signer::from_secret(&key.data)).transpose()?;
        let commit = env.spec.target.commit.clone().unwrap_or_default();
        Ok(Author { name: commit.author_name, email: commit.author_email, signer })
    }

    async fn repository(&self, env: &KonfigEnv, url: &str, secret: Option<&SecretRef>) -> Result<Repository> {
        let credential = self.secret(env, secret).await?;
        Ok(self.git.repository(env.namespace(), url, credential.as_ref().map(|secret| &secret.data))?)
    }

    /// `None` if the spec names no Secret. One that it names must exist.
    async fn secret(&self, env: &KonfigEnv, name: Option<&SecretRef>) -> Result<Option<Arc<Content>>> {
        let Some(name) = name else { return Ok(None) };
        let reference = ObjectReference::to_secret(env, name);
        match self.references.get(&self.cluster, &reference).await? {
            Some(content) => Ok(Some(content)),
            None => Err(reference.not_found()),
        }
    }
}
