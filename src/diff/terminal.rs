//! The `fields` format, for a terminal.

use anstyle::{AnsiColor, Style};

use super::Report;
use super::objects::Change;
use super::rows::{self, Row};
use crate::base::text::printable;

pub fn write(report: &Report, coloured: bool) -> String {
    let paint = |style: Style, text: &str| if coloured { format!("{style}{text}{style:#}") } else { text.to_owned() };
    let line = |row: &Row| format!("  {}", paint(style_of(row), &row.with_sign('~')));
    let mut lines = Vec::new();
    for (app, objects) in rows::by_app(report) {
        lines.push(paint(Style::new().bold().underline(), &printable(app)));
        for object in objects {
            lines.push(line(&rows::heading(object)));
            lines.extend(rows::details(object).iter().map(line));
        }
        lines.push(String::new());
    }
    for object in &report.objects {
        for risk in &object.risks {
            let text = format!("Risk: {} in {}: {risk}", object.title(), rows::app_name(&object.app));
            lines.push(paint(AnsiColor::Red.on_default().bold(), &printable(&text)));
        }
    }
    lines.extend(rows::notes(report));
    lines.push(format!("Objects: {}", rows::totals(report)));
    lines.join("\n")
}

fn style_of(row: &Row) -> Style {
    let style = match row.change {
        Some(Change::Added) => AnsiColor::Green.on_default(),
        Some(Change::Removed) => AnsiColor::Red.on_default(),
        Some(Change::Changed | Change::Reordered) => AnsiColor::Yellow.on_default(),
        None => Style::new().dimmed(),
    };
    if row.depth == 0 { style.bold() } else { style }
}
