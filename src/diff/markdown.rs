//! The `markdown` format, for a pull-request comment.
//!
//! Text from the repository appears only inside code spans and fenced blocks whose delimiters it cannot close, so it
//! makes no links, images, HTML or mentions.

use super::Report;
use super::objects::Change;
use super::rows::{self, Row};
use crate::base::text::printable;

/// GitHub takes 65,536 characters. Bytes are never fewer, and the rest is room for the notes at the end and for a
/// line or two that a CI job adds.
const MAX_BYTES: usize = 64_000;
const MAX_RISK_BYTES: usize = 16_000;
/// Lines of detail for each new and each changed object, from which the first that fits is taken.
const DETAIL_STEPS: [(usize, usize); 6] =
    [(usize::MAX, usize::MAX), (0, usize::MAX), (0, 200), (0, 40), (0, 8), (0, 2)];

struct App {
    heading: String,
    objects: Vec<Object>,
}

struct Object {
    is_new: bool,
    heading: String,
    details: Vec<String>,
}

pub fn write(report: &Report) -> String {
    let apps: Vec<_> = rows::by_app(report).map(|(name, objects)| App::new(name, objects)).collect();
    let start = format!("{}{}", title(report), risks(report));
    let mut page = Page::default();
    for step in DETAIL_STEPS {
        page = Page::fill(&start, &apps, step);
        if page.objects == report.objects.len() {
            break;
        }
    }
    let mut notes = rows::remarks(report);
    let left_out = report.objects.len() - page.objects;
    if left_out > 0 || page.is_abridged {
        let what = if left_out > 0 { format!("{left_out} more object(s) are") } else { "some lines are".to_owned() };
        notes.push(format!(
            "**Truncated to fit a comment:** {what} not shown. The `fields` and `json` formats have all."
        ));
    }
    notes.iter().fold(page.text, |text, note| format!("{text}\n{note}\n")).trim_end().to_owned()
}

fn title(report: &Report) -> String {
    if report.objects.is_empty() {
        return "### konfig: no changes to any object\n".to_owned();
    }
    format!("### konfig: {}\n", rows::totals(report))
}

fn risks(report: &Report) -> String {
    let total = report.risk_count();
    if total == 0 {
        return String::new();
    }
    let mut text = format!("\n**Warning: {total} risk(s)**\n\n");
    let all = report.objects.iter().flat_map(|object| object.risks.iter().map(move |risk| (object, risk)));
    for (listed, (object, risk)) in all.enumerate() {
        if text.len() > MAX_RISK_BYTES {
            return format!("{text}- … and {} more\n", total - listed);
        }
        text.push_str(&format!("- {} in {}: {risk}\n", code(&object.title()), code(rows::app_name(&object.app))));
    }
    text
}

impl App {
    fn new(name: &str, objects: &[super::objects::ObjectChange]) -> Self {
        let line = |row: &Row| format!("{}\n", row.with_sign('!'));
        let objects = objects.iter().map(|object| Object {
            is_new: object.change == Change::Added,
            heading: line(&rows::heading(object)),
            details: rows::details(object).iter().map(line).collect(),
        });
        App { heading: format!("\n#### {}\n\n", code(name)), objects: objects.collect() }
    }
}

#[derive(Default)]
struct Page {
    text: String,
    /// How many are on the page.
    objects: usize,
    is_abridged: bool,
}

impl Page {
    /// Takes whole objects, in order, until one does not fit.
    fn fill(start: &str, apps: &[App], (of_new, of_changed): (usize, usize)) -> Page {
        let mut page = Page { text: start.to_owned(), ..Page::default() };
        for app in apps {
            let (mut body, mut fence, mut taken) = (String::new(), 3, 0);
            for object in &app.objects {
                let text = page.abridge(object, if object.is_new { of_new } else { of_changed });
                let needed = fence.max(longest_backtick_run(&text) + 1);
                if page.text.len() + app.heading.len() + body.len() + text.len() + 2 * needed + "diff\n\n".len()
                    > MAX_BYTES
                {
                    break;
                }
                body.push_str(&text);
                (fence, taken) = (needed, taken + 1);
            }
            if taken > 0 {
                let fence = "`".repeat(fence);
                page.text.push_str(&format!("{}{fence}diff\n{body}{fence}\n", app.heading));
                page.objects += taken;
            }
            if taken < app.objects.len() {
                break;
            }
        }
        page
    }

    fn abridge(&mut self, object: &Object, limit: usize) -> String {
        let shown = object.details.iter().take(limit).map(String::as_str);
        let mut text: String = std::iter::once(object.heading.as_str()).chain(shown).collect();
        let hidden = object.details.len().saturating_sub(limit);
        self.is_abridged |= hidden > 0;
        if hidden > 0 && limit > 0 {
            text.push_str(&format!("    … and {hidden} more line(s)\n"));
        }
        text
    }
}

fn code(text: &str) -> String {
    let text = rows::clip(&printable(text));
    let delimiter = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if delimiter.len() > 1 { " " } else { "" };
    format!("{delimiter}{pad}{text}{pad}{delimiter}")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}
