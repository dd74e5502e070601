//! All that is particular to GitHub, GitLab, Gitea and Bitbucket.

pub mod github_app;
mod token_cache;
pub mod webhook;
