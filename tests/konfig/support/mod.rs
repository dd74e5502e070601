//! What the tests share: scratch projects, real servers and the programs they need.

pub mod api_proxy;
pub mod browser;
pub mod certificates;
pub mod chart_server;
pub mod charts;
pub mod cluster;
pub mod controller;
pub mod daemon;
pub mod env;
pub mod estate;
pub mod git_repo;
pub mod git_server;
pub mod gitea;
pub mod http_server;
pub mod manifests;
pub mod project;
pub mod sdk;
pub mod sops;
pub mod ssh_server;
pub mod tools;
pub mod wait;
