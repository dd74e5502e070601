//! Argo CD's build environment: the variables that some options of a source may name, as in `$ARGOCD_APP_NAME`.

use std::sync::LazyLock;

use regex::Regex;

use super::Obstacle;

/// What Go's `os.Expand` takes for a variable. A name is in braces, or is one special character, or is a word. An
/// opening brace that is never closed is dropped with its `$`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:\{([^}]*)\}|([*#$@!?0-9-])|([A-Za-z_][A-Za-z0-9_]*)|\{)").expect("the pattern is valid")
});

#[derive(Clone, Copy, Default)]
pub struct Variables<'a> {
    pub app_name: &'a str,
    /// That of the destination.
    pub namespace: &'a str,
    pub project: &'a str,
    pub repo_url: &'a str,
    pub path: &'a str,
    pub target_revision: &'a str,
}

impl Variables<'_> {
    /// `$$` gives `$`, and a variable that does not exist gives nothing.
    pub fn expand(&self, text: &str) -> Result<String, Obstacle> {
        let (mut expanded, mut copied) = (String::new(), 0);
        for found in REFERENCE.captures_iter(text) {
            let name = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
            expanded.extend([&text[copied..found.get_match().start()], self.value(name)?]);
            copied = found.get_match().end();
        }
        Ok(expanded + &text[copied..])
    }

    fn value(&self, name: &str) -> Result<&str, Obstacle> {
        Ok(match name {
            "$" => "$",
            "ARGOCD_APP_NAME" => self.app_name,
            "ARGOCD_APP_NAMESPACE" => self.namespace,
            "ARGOCD_APP_PROJECT_NAME" => self.project,
            "ARGOCD_APP_SOURCE_REPO_URL" => self.repo_url,
            "ARGOCD_APP_SOURCE_PATH" => self.path,
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => self.target_revision,
            "ARGOCD_APP_REVISION" | "ARGOCD_APP_REVISION_SHORT" | "ARGOCD_APP_REVISION_SHORT_8" => {
                return Err(Obstacle::Unsupported(format!("it uses ${name}, and a render does not know its commit")));
            }
            _ => "",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_expanded_as_go_expands_them() {
        let variables = Variables { app_name: "web", namespace: "shop", ..Variables::default() };
        for (text, expected) in [
            ("$ARGOCD_APP_NAME.${ARGOCD_APP_NAMESPACE}x", "web.shopx"),
            ("$$ARGOCD_APP_NAME ${$}", "$ARGOCD_APP_NAME $"),
            ("$2a$10$salt/x", "a0/x"),
            ("a$ $(b) $é c$", "a$ $(b) $é c$"),
            ("${}a${b", "ab"),
        ] {
            assert_eq!(variables.expand(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn the_commit_is_never_replaced_by_nothing() {
        let result = Variables::default().expand("web:${ARGOCD_APP_REVISION_SHORT}");
        assert!(matches!(result, Err(Obstacle::Unsupported(why)) if why.contains("$ARGOCD_APP_REVISION_SHORT")));
    }
}
