//! Takes secret values and the controller's own paths out of a render's errors, validation report and graph.
//!
//! Scratch folders have random names. Left in a message, they would make each retry a new status and a new Event.

use regex::Regex;

use crate::base::failure::{Failure, Place};
use crate::base::mask::Mask;
use crate::manifest::Rendered;
use crate::manifest::graph::Graph;
use crate::source::TREE_ROOT;
use crate::validate::Report;
use crate::world::Confinement;

pub struct Redactor {
    mask: Mask,
    /// Each folder that is cut from the start of paths, and a pattern for what is cut with it: a slash, or the random
    /// name of a temporary folder inside.
    folders: [(String, &'static str); 3],
}

impl Redactor {
    pub fn new(mask: Mask, confinement: &Confinement) -> Self {
        let folders = [
            (TREE_ROOT.to_owned(), "/"),
            (confinement.scratch.display().to_string(), r"/[\w.-]+/?"),
            (confinement.chart_cache.display().to_string(), "/"),
        ];
        Redactor { mask, folders }
    }

    pub fn failure(&self, failure: Failure) -> Failure {
        self.with_places(failure).map_text(&|text| self.text(text))
    }

    pub fn report(&self, mut report: Report) -> Report {
        for issue in &mut report.issues {
            self.rewrite([&mut issue.file, &mut issue.path, &mut issue.message]);
        }
        for coverage in report.schema.iter_mut().chain(&mut report.kubeconform) {
            coverage.unchecked_kinds = coverage.unchecked_kinds.iter().map(|kind| self.text(kind)).collect();
        }
        report.failure = report.failure.map(|failure| self.failure(failure));
        report
    }

    pub fn graph(&self, mut rendered: Rendered) -> Graph {
        for module in &mut rendered.modules {
            self.rewrite([&mut module.name].into_iter().chain(&mut module.needs).chain(&mut module.provides));
        }
        Graph::of(&rendered)
    }

    fn with_places(&self, failure: Failure) -> Failure {
        let place = failure.place.clone().map(|place| Place { file: self.text(&place.file), ..place });
        match failure.cause.clone() {
            Some(cause) => failure.at(place).caused_by(self.with_places(cause)),
            None => failure.at(place),
        }
    }

    fn rewrite<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        for text in texts {
            *text = self.text(text);
        }
    }

    fn text(&self, text: &str) -> String {
        let mut text = self.mask.apply(text);
        for (folder, inside) in &self.folders {
            // The folder must start a word, so that the `/repo/` in a URL is left alone.
            if text.contains(folder)
                && let Ok(path) = Regex::new(&format!(r#"(^|[\s"'`(=]){}{inside}"#, regex::escape(folder)))
            {
                text = path.replace_all(&text, "$1").into_owned();
            }
        }
        text
    }
}
