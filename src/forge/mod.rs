//! All that is particular to GitHub, GitLab, Gitea and Bitbucket.

pub mod github_app;
pub mod webhook;
