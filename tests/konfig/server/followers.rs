//! A replica that does not hold the Lease.

use super::webhooks::{SECRET, deliver, github};
use super::*;

#[test]
fn a_follower_answers_like_the_leader_passes_webhooks_on_and_writes_nothing() {
    let replica = || Controller::setup().args(&["--leader-elect"]).variable("KONFIG_WEBHOOK_SECRET", SECRET);
    let leader = replica().start();
    let published = Published::by(&leader);
    let follower = replica().namespace(&leader.namespace).start();
    get(&follower, "/readyz", "").ok();

    let commit = published.repo.commit("main", &[("env/prod.ts", &settings("'green'"))]);
    assert_eq!(deliver(&follower, &github(&published.repo.url(), "main"), SECRET).json(), json!({"triggered": 1}));
    let status = published.env.await_ready(&commit);
    published.propose("blue", &settings("'blue'"));
    // Not yet published, so no replica may report it.
    published.repo.commit("main", &[("env/prod.ts", &settings("'unseen'"))]);

    for replica in [&leader, &follower] {
        until("the replica to see the status", || report(replica, "").json()["status"]["sourceCommit"] == commit);
    }
    for route in ["", "diff", "diff?format=markdown", "validation", "graph", "commits", "diff?ref=blue"] {
        assert_eq!(report(&follower, route).ok(), report(&leader, route).ok(), "{route}");
    }
    assert_eq!(only_change(&report(&follower, "diff").json()), "data.colour: red -> green");
    assert_eq!([&leader, &follower].map(|replica| replica.metric("konfig_leader")), [1.0, 0.0]);
    // A series that does not exist reads as 0 too, so the leader must show that this one counts.
    let reconciles = |replica: &Controller| replica.metric("konfig_reconcile_duration_seconds_count");
    assert!(reconciles(&leader) > 0.0);
    assert_eq!(reconciles(&follower), 0.0);
    assert_eq!((published.env.status(), published.git.requests().pushes_tried), (status, 2));
}
