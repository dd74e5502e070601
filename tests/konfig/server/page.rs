//! The web page, in headless Chromium and by keyboard alone.

use std::path::{Path, PathBuf};

use super::*;
use crate::support::browser::{Browser, ENTER};
use crate::support::project::{checkout, read_tree};

const MARKUP: &str = "<img src=x onerror=window.injected=1><script>window.injected=1</script>";

fn screenshot_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("page").join(name)
}

fn sign_in(browser: &Browser, token: &str) {
    browser.await_text("#sign-in", "Paste a Kubernetes token");
    browser.tab_to("#token");
    browser.press(&format!("{token}{ENTER}"));
}

fn preview(browser: &Browser, reference: &str) {
    browser.tab_to("#ref");
    browser.press(&format!("{reference}{ENTER}"));
    browser.await_text("#diff h2", &format!("Preview of {reference}"));
}

fn is_dark(browser: &Browser) -> bool {
    let red = browser.evaluate(r"Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])");
    red.as_u64().unwrap() < 128
}

/// The bookshop, with `prod` published twice, `staging` once, and a pull request that has a risky change.
fn bookshop(controller: &Controller, repo: &Repo) {
    let edited = |revision, path, from, to: &str| {
        let text = repo.read(revision, path);
        assert!(text.contains(from), "{path} no longer has {from}");
        repo.commit(revision, &[(path, &text.replace(from, to))])
    };
    repo.commit_tree("main", &read_tree(&checkout("examples/bookshop")));
    let first = edited("main", "site.ts", "https://git.example.com/bookshop/infra.git", &repo.url());
    let apply = |name: &str| {
        let mut spec = spec(repo);
        spec["target"]["branch"] = json!(format!("rendered/{name}"));
        controller.apply(name, spec)
    };
    let (prod, staging) = (apply("prod"), apply("staging"));
    prod.await_ready(&first);
    let second = edited("main", "images.json", "storefront:1.4.0", "storefront:1.4.1");
    prod.await_ready(&second);
    staging.await_ready(&second);

    repo.git(&["branch", "proposal", "main"]);
    edited("proposal", "images.json", "storefront:1.4.1", "storefront:1.5.0");
    edited("proposal", "apps/storefront.ts", "three books", "two books");
    repo.git(&["update-ref", "refs/pull/42/head", &edited("proposal", "apps/database.ts", "10Gi", "50Gi")]);
}

#[test]
fn a_person_signs_in_reads_an_env_and_previews_a_pull_request() {
    Cluster::shared().create("/api/v1/namespaces", &json!({"metadata": {"name": "delivery"}}));
    let controller = Controller::setup().namespace("delivery").start();
    let (git, browser) = (GitServer::start(), Browser::start());
    bookshop(&controller, &git.create("bookshop"));
    let user = Cluster::shared().user();
    grant(&controller.namespace, ("User", &user.name), &["get", "update"], &[]);

    browser.prefer("light");
    browser.open(&controller.url("/"));
    sign_in(&browser, "not-a-token");
    browser.await_text("#sign-in-error", "does not accept this token");
    browser.screenshot(&screenshot_path("sign-in.png"), 1280);
    sign_in(&browser, &user.token);
    browser.await_text("main", "2 of 2 envs ready");
    browser.screenshot(&screenshot_path("envs.png"), 1280);
    browser.press("/prod");
    assert!(!browser.text("#app").contains("staging"));
    browser.press(&"\u{e003}".repeat(4));

    browser.tab_to("nav a[href$=prod]");
    browser.press(ENTER);
    browser.await_text("#diff", "storefront:1.4.0 → registry.example.com/bookshop/storefront:1.4.1");
    browser.await_text("#validation", "0 errors");
    browser.await_text("#graph", "4 modules");
    until("both commits", || browser.evaluate("document.querySelectorAll('#commits tbody tr').length") == 2);
    assert_eq!(browser.evaluate("document.querySelectorAll('.step.passed').length"), 4);
    assert!(browser.evaluate("document.querySelectorAll('#graph svg .edge').length").as_u64() >= Some(2));

    preview(&browser, "refs/pull/42/head");
    browser.await_text("#diff", "storefront:1.5.0");
    browser.await_text("#diff .risk", "volumeClaimTemplates");
    browser.tab_to(".module[aria-label^=storefront]");
    browser.await_text("figcaption", "storefront needs Application:catalogue");
    until("the reports to settle", || browser.evaluate("document.querySelector('[aria-busy=true]')").is_null());
    assert!(!is_dark(&browser));
    browser.screenshot(&screenshot_path("preview.png"), 1280);
    browser.prefer("dark");
    assert!(is_dark(&browser));
    browser.screenshot(&screenshot_path("preview-dark.png"), 1280);
    browser.screenshot(&screenshot_path("preview-narrow.png"), 420);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);

    browser.tab_to("#theme");
    browser.press(ENTER);
    assert!(!is_dark(&browser));
    let elsewhere =
        "performance.getEntriesByType('resource').map(it => it.name).filter(url => !url.startsWith(origin))";
    assert_eq!(browser.evaluate(elsewhere), json!([]));

    browser.tab_to("#sign-out");
    browser.press(ENTER);
    browser.await_text("#sign-in", "Sign in");
    assert_eq!(
        browser.evaluate("[sessionStorage.length, document.body.textContent.includes('storefront')]"),
        json!([0, false])
    );
    assert_eq!(browser.faults(), Vec::<Value>::new());
}

#[test]
fn text_from_a_repository_stays_text_and_a_failure_shows_by_itself() {
    let (controller, browser) = (Controller::start(), Browser::start());
    let published = Published::by(&controller);
    let misnamed =
        format!("[{{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: '{}' }} }}]", MARKUP.replace('/', ""));
    published.env.await_ready(&published.change(&settings(&format!("'{MARKUP}'"))));
    published.propose("names", &env_of(&misnamed).replace("\"main\"", "\"<b>app\""));
    published.propose("throws", &format!("throw new Error('{MARKUP}')"));
    let assert_only_text = || {
        let found = browser.evaluate("[window.injected, document.querySelector('main :is(img, script, b)')]");
        assert_eq!(found, json!([null, null]));
    };

    browser.open(&controller.url(&format!("/#/{}/prod", controller.namespace)));
    sign_in(&browser, ADMIN_TOKEN);
    browser.await_text("#diff", MARKUP);
    assert_only_text();
    preview(&browser, "names");
    browser.await_text("#validation", "<img src=x");
    browser.await_text("#graph", "<b>app");
    assert_only_text();
    browser.screenshot(&screenshot_path("invalid.png"), 1280);
    browser.evaluate("document.activeElement.select()");
    preview(&browser, "throws");
    browser.await_text("#diff .alert", "env/prod.ts:1:");
    assert_only_text();

    browser.tab_to("#leave-preview");
    browser.press(ENTER);
    published.change(&format!("throw new Error('{MARKUP}')"));
    browser.await_text("main header", "stalled");
    browser.await_text("main .alert", MARKUP);
    browser.await_text("#diff h2", "Last published change");
    until("the reports that need a render to go", || browser.text("#graph").is_empty());
    assert_only_text();
    browser.screenshot(&screenshot_path("stalled.png"), 1280);
    assert_eq!(browser.faults(), Vec::<Value>::new());
    let policy = get(&controller, "/", "").header("content-security-policy").to_owned();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
}

/// An env of `count` apps, each of which needs up to two earlier ones.
fn web_of_apps(count: usize) -> String {
    format!(
        r#"import {{ Bundle, Dep }} from "@konfig.ts/core"
        import {{ Effect }} from "effect"
        const app = (n: number) => Bundle.define({{ name: `app-${{n}}`, build: Effect.gen(function*() {{
          for (const earlier of new Set([n >> 1, n % 3])) if (earlier < n) yield* Dep.App(`app-${{earlier}}`)
          return [{{ apiVersion: "v1", kind: "ConfigMap", metadata: {{ name: `app-${{n}}` }} }}]
        }}) }})
        export default Bundle.fromModules({{ modules: Array.from({{ length: {count} }}, (_, n) => app(n)) }})"#
    )
}

#[test]
fn arrows_keep_clear_of_the_boxes_and_a_large_env_is_shown_a_page_at_a_time() {
    let (controller, browser) = (Controller::start(), Browser::start());
    let published = Published::by(&controller);
    published.propose("tangled", &web_of_apps(14));
    published.propose("large", &web_of_apps(310));
    browser.open(&controller.url(&format!("/#/{}/prod?ref=tangled", controller.namespace)));
    sign_in(&browser, ADMIN_TOKEN);
    browser.await_text("#graph", "14 modules");
    browser.screenshot(&screenshot_path("graph.png"), 1280);
    let crossing = "[...document.querySelectorAll('.edge')].map((edge) => {
        const points = Array.from({ length: edge.getTotalLength() - 4 }, (_, n) => edge.getPointAtLength(n + 2))
        return [...document.querySelectorAll('.module')].some((box) => {
            const inBox = box.transform.baseVal[0].matrix.inverse()
            return points.some((point) => box.firstChild.isPointInFill(point.matrixTransform(inBox)))
        })
    })";
    assert_eq!(browser.evaluate(crossing), json!(vec![false; 23]));

    browser.open(&controller.url(&format!("/#/{}/prod?ref=large", controller.namespace)));
    browser.await_text("#graph table", "App:app-199");
    browser.await_text("#diff .more", "111 left");
    browser.evaluate("document.querySelector('#diff .more').focus()");
    browser.press(ENTER);
    assert_eq!(browser.evaluate("document.querySelectorAll('#diff .object').length"), 311);
    assert_eq!(browser.faults(), Vec::<Value>::new());
}
