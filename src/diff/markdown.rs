//! The `markdown` format, for a pull-request comment.
//!
//! Text from the repository appears only inside code spans and fenced blocks, whose delimiters are longer than any run
//! of backticks in that text. It therefore cannot make links, images, HTML or mentions.

use super::Report;
use super::objects::{Change, ObjectChange};
use super::rows::{self, Row};
use crate::base::text::printable;

/// GitHub limits a comment to 65,536 characters. We count bytes, of which there are never fewer, and leave room for the
/// notes at the end and for a line or two that a CI job adds.
const MAX_BYTES: usize = 64_000;
/// The list of risks is cut off once it takes this part of the room, to leave some for the changes.
const RISK_SHARE: usize = 4;
/// What a section of a [`Comment`] may take beyond its room: its notes, and the line that passes the share of risks.
const SECTION_RESERVE: usize = 600;
/// These limits are tried in order until all objects fit into the comment.
const DETAIL_LIMITS: [DetailLimit; 6] = [
    DetailLimit { new: usize::MAX, changed: usize::MAX },
    DetailLimit { new: 0, changed: usize::MAX },
    DetailLimit { new: 0, changed: 200 },
    DetailLimit { new: 0, changed: 40 },
    DetailLimit { new: 0, changed: 8 },
    DetailLimit { new: 0, changed: 2 },
];

/// How many lines are shown below the heading of each new object, and of each changed one.
#[derive(Clone, Copy)]
struct DetailLimit {
    new: usize,
    changed: usize,
}

struct App {
    heading: String,
    objects: Vec<Object>,
}

struct Object {
    is_new: bool,
    heading: String,
    details: Vec<String>,
}

/// One comment on several envs, which share its length.
#[derive(Default)]
pub struct Comment {
    bytes: usize,
}

impl Comment {
    /// The part about `env`, which has no report if it could not be compared. It leaves an equal share of the remaining
    /// room to each of the `envs_left`.
    pub fn section(&mut self, env: &str, report: Option<&Report>, envs_left: usize) -> String {
        let heading = format!("## {}\n\n", code_span(env));
        let share = MAX_BYTES.saturating_sub(self.bytes) / (envs_left + 1);
        let body = match report {
            Some(report) => write_within(report, share.saturating_sub(heading.len() + SECTION_RESERVE)),
            None => "**Failed:** this env could not be compared. The log has the error.".to_owned(),
        };
        let section = format!("{heading}{body}\n");
        self.bytes += section.len() + 1;
        section
    }
}

pub fn write(report: &Report) -> String {
    write_within(report, MAX_BYTES)
}

fn write_within(report: &Report, room: usize) -> String {
    let apps: Vec<_> = rows::by_app(report).map(|(name, objects)| App::new(name, objects)).collect();
    let start = format!("{}{}", title(report), risks(report, room / RISK_SHARE));
    let mut page = Page::default();
    for limit in DETAIL_LIMITS {
        page = Page::fill(&start, &apps, limit, room);
        if page.objects == report.objects.len() {
            break;
        }
    }
    let mut notes = rows::notes(report);
    let left_out = report.objects.len() - page.objects;
    if left_out > 0 || page.is_abridged {
        let what = if left_out > 0 { format!("{left_out} more object(s) are") } else { "some lines are".to_owned() };
        notes.push(format!(
            "**Truncated to fit a comment:** {what} not shown. The `fields` and `json` formats have all."
        ));
    }
    for note in notes {
        page.text.push_str(&format!("\n{note}\n"));
    }
    page.text.trim_end().to_owned()
}

fn title(report: &Report) -> String {
    if report.objects.is_empty() {
        return "### konfig: no changes to any object\n".to_owned();
    }
    format!("### konfig: {}\n", rows::totals(report))
}

fn risks(report: &Report, room: usize) -> String {
    let total = report.risk_count();
    if total == 0 {
        return String::new();
    }
    let mut text = format!("\n**Warning: {total} risk(s)**\n\n");
    let all = report.objects.iter().flat_map(|object| object.risks.iter().map(move |risk| (object, risk)));
    for (listed, (object, risk)) in all.enumerate() {
        if text.len() > room {
            return format!("{text}- … and {} more\n", total - listed);
        }
        text.push_str(&format!(
            "- {} in {}: {risk}\n",
            code_span(&object.title()),
            code_span(rows::app_name(&object.app))
        ));
    }
    text
}

impl App {
    fn new(name: &str, objects: &[ObjectChange]) -> Self {
        let line = |row: &Row| format!("{}\n", row.with_sign('!'));
        let objects = objects.iter().map(|object| Object {
            is_new: object.change == Change::Added,
            heading: line(&rows::heading(object)),
            details: rows::details(object).iter().map(line).collect(),
        });
        App { heading: format!("\n#### {}\n\n", code_span(name)), objects: objects.collect() }
    }
}

/// The text of the comment, without the notes at its end.
#[derive(Default)]
struct Page {
    text: String,
    /// How many objects the text shows.
    objects: usize,
    /// Whether lines of detail were left out.
    is_abridged: bool,
}

impl Page {
    /// Appends objects to `start`, in order, until one does not fit. Each app's objects go into one fenced block.
    fn fill(start: &str, apps: &[App], limit: DetailLimit, room: usize) -> Page {
        let mut page = Page { text: start.to_owned(), ..Page::default() };
        for app in apps {
            let mut body = String::new();
            let mut fence_length = 3;
            let mut taken = 0;
            for object in &app.objects {
                let text = page.abridge(object, if object.is_new { limit.new } else { limit.changed });
                let needed_fence_length = fence_length.max(longest_backtick_run(&text) + 1);
                let block_length = body.len() + text.len() + 2 * needed_fence_length + "diff\n\n".len();
                if page.text.len() + app.heading.len() + block_length > room {
                    break;
                }
                body.push_str(&text);
                fence_length = needed_fence_length;
                taken += 1;
            }
            if taken > 0 {
                let fence = "`".repeat(fence_length);
                page.text.push_str(&format!("{}{fence}diff\n{body}{fence}\n", app.heading));
                page.objects += taken;
            }
            if taken < app.objects.len() {
                break;
            }
        }
        page
    }

    /// The heading of `object` and at most `limit` lines of its details.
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

fn code_span(text: &str) -> String {
    let text = rows::clip(&printable(text));
    let delimiter = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if delimiter.len() > 1 { " " } else { "" };
    format!("{delimiter}{pad}{text}{pad}{delimiter}")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}
