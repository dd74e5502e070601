//! A repository's index.yaml, read as a stream. Public ones have tens of megabytes, of which only each version and its
//! URL are kept.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;

use super::range::Range;
use crate::base::failure::Result;
use crate::manifest::yaml::{Event, Events, ParseError};

pub const MAX_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Index {
    charts: HashMap<String, Vec<Entry>>,
}

pub struct Entry {
    pub version: String,
    /// Absolute, or from the repository's URL.
    pub url: Option<String>,
}

pub enum Error {
    Transfer(io::Error),
    /// Says where the text is no index, without quoting it.
    Invalid(String),
}

impl Index {
    pub fn read(body: impl Read) -> Result<Self, Error> {
        let mut body = BufReader::new(body);
        let mut start = Vec::new();
        body.by_ref().take(256).read_to_end(&mut start).map_err(Error::Transfer)?;
        let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
        // YAML's parser would refuse some JSON, such as an escaped emoji.
        let is_json = start.iter().filter(|byte| !byte.is_ascii_whitespace()).take(2).eq(b"{\"");
        let index = if is_json { read_json(start.chain(body)) } else { read_yaml(start.chain(body)) }?;
        index.ok_or_else(|| Error::Invalid("it has neither `apiVersion` nor `entries`".to_owned()))
    }

    pub fn has(&self, chart: &str) -> bool {
        self.charts.contains_key(chart)
    }

    /// The entry that is spelt `version`, or else the newest in that range.
    pub fn find(&self, chart: &str, version: &str) -> Result<Option<&Entry>> {
        let entries = self.charts.get(chart).map_or(&[][..], Vec::as_slice);
        match entries.iter().find(|entry| entry.version == version) {
            Some(entry) => Ok(Some(entry)),
            None => Ok(Range::parse(version)?.newest(entries, |entry| &entry.version)),
        }
    }
}

fn read_json(body: impl BufRead) -> Result<Option<Index>, Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct File {
        api_version: Option<String>,
        entries: Option<HashMap<String, Option<Vec<Option<Listed>>>>>,
    }
    #[derive(Deserialize)]
    struct Listed {
        version: Option<String>,
        urls: Option<Vec<String>>,
    }
    let file: File = serde_json::from_reader(BufReader::new(body)).map_err(|error| match error.is_io() {
        true => Error::Transfer(error.into()),
        false => Error::Invalid(format!("unexpected JSON at line {}, column {}", error.line(), error.column())),
    })?;
    let is_index = file.api_version.is_some() || file.entries.is_some();
    let entry = |it: Listed| Some(Entry { version: it.version?, url: it.urls.into_iter().flatten().next() });
    let charts = file.entries.into_iter().flatten();
    let charts =
        charts.map(|(name, listed)| (name, listed.into_iter().flatten().flatten().filter_map(entry).collect()));
    Ok(is_index.then(|| Index { charts: charts.collect() }))
}

fn read_yaml(body: impl Read) -> Result<Option<Index>, Error> {
    let mut reader = YamlReader { events: Events::of_stream(body), anchors: HashMap::new() };
    reader.index().map_err(|error| match reader.events.take_read_error() {
        Some(error) => Error::Transfer(error),
        None => Error::Invalid(format!("line {}: {}", error.line, error.reason)),
    })
}

/// Each method is given the first event of a value, and reads to that value's end whatever its shape.
struct YamlReader<'a> {
    events: Events<'a>,
    /// The scalars that have anchors.
    anchors: HashMap<String, String>,
}

type Parsed<T = ()> = Result<T, ParseError>;

impl YamlReader<'_> {
    fn index(&mut self) -> Parsed<Option<Index>> {
        let mut first = self.next()?;
        while matches!(first, Event::StreamStart | Event::DocumentStart { .. }) {
            first = self.next()?;
        }
        let mut index = None;
        self.members(first, |reader, key, value| {
            if key == "apiVersion" || key == "entries" {
                index.get_or_insert_with(Index::default);
            }
            let Some(index) = index.as_mut().filter(|_| key == "entries") else { return reader.skip(value) };
            reader.members(value, |reader, chart, list| {
                let entries = index.charts.entry(chart).or_default();
                reader.items(list, |reader, item| reader.entry(item).map(|entry| entries.extend(entry)))
            })
        })?;
        Ok(index)
    }

    fn entry(&mut self, first: Event) -> Parsed<Option<Entry>> {
        let (mut version, mut url) = (None, None);
        self.members(first, |reader, key, value| match key.as_str() {
            "version" => reader.text(value).map(|text| version = text),
            "urls" => reader.items(value, |reader, item| reader.text(item).map(|text| url = url.take().or(text))),
            _ => reader.skip(value),
        })?;
        Ok(version.map(|version| Entry { version, url }))
    }

    fn members(&mut self, first: Event, mut read: impl FnMut(&mut Self, String, Event) -> Parsed) -> Parsed {
        if !matches!(first, Event::MappingStart { .. }) {
            return self.skip(first);
        }
        while let Some(key) = self.next_inside()? {
            let (key, value) = (self.text(key)?.unwrap_or_default(), self.next()?);
            read(self, key, value)?;
        }
        Ok(())
    }

    fn items(&mut self, first: Event, mut read: impl FnMut(&mut Self, Event) -> Parsed) -> Parsed {
        if !matches!(first, Event::SequenceStart { .. }) {
            return self.skip(first);
        }
        while let Some(item) = self.next_inside()? {
            read(self, item)?;
        }
        Ok(())
    }

    fn text(&mut self, first: Event) -> Parsed<Option<String>> {
        match first {
            Event::Scalar { text, .. } => Ok(Some(text)),
            Event::Alias(name) => Ok(self.anchors.get(&name).cloned()),
            other => self.skip(other).map(|()| None),
        }
    }

    /// Does not recurse, so no nesting can exhaust the stack.
    fn skip(&mut self, first: Event) -> Parsed {
        let opens = |event: &Event| matches!(event, Event::MappingStart { .. } | Event::SequenceStart { .. });
        let mut depth = usize::from(opens(&first));
        while depth > 0 {
            depth = self.next_inside()?.map_or(depth - 1, |event| depth + usize::from(opens(&event)));
        }
        Ok(())
    }

    /// `None` at the end of a collection.
    fn next_inside(&mut self) -> Parsed<Option<Event>> {
        Ok(Some(self.next()?).filter(|event| !matches!(event, Event::CollectionEnd | Event::StreamEnd)))
    }

    fn next(&mut self) -> Parsed<Event> {
        let event = self.events.next()?;
        if let Event::Scalar { text, anchor: Some(anchor), .. } = &event {
            self.anchors.insert(anchor.clone(), text.clone());
        }
        Ok(event)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url_in(text: &str, version: &str) -> Option<String> {
        let Ok(index) = Index::read(text.as_bytes()) else { panic!("not read: {text}") };
        index.find("web", version).unwrap()?.url.clone()
    }

    #[test]
    fn only_an_entrys_own_version_and_first_url_count_in_any_form_of_index() {
        let block = "apiVersion: v1\nentries:\n  none:\n  web:\n  -\n  - appVersion: &v 1.2.0\n    urls:\n    - a.tgz\n    \
            - b.tgz\n    version: *v\n    dependencies:\n    - {version: 9.0.0, urls: [c.tgz]}\n    description: |\n      version: 8.0.0\n";
        let flow = "{entries: {web: [{version: 1.2, urls: [a.tgz]}]}}";
        let json = r#" { "entries": {"none": null, "web": [null, {"description": "\ud83d\ude00", "version": "v1.2.0",
            "urls": ["a.tgz", "b.tgz"], "dependencies": [{"version": "9.0.0"}]}]}}"#;
        for text in [block, flow, json] {
            for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
                assert_eq!(
                    ["*", "1.2.0"].map(|it| url_in(&text, it)),
                    [(); 2].map(|()| Some("a.tgz".into())),
                    "{text}"
                );
                assert_eq!(url_in(&text, "9.0.0"), None);
            }
        }
    }

    #[test]
    fn what_is_no_index_is_not_taken_for_an_empty_one() {
        let nested = format!("a: {}", "[".repeat(5000));
        for text in
            ["", "<html>Sign in</html>", r#"{"error": "no"}"#, r#"{"entries": {"web": ["#, "entries: [", "\0", &nested]
        {
            assert!(matches!(Index::read(text.as_bytes()), Err(Error::Invalid(_))), "{text}");
        }
        assert_eq!(url_in("apiVersion: v1\nentries: {}", "*"), None);
    }

    #[test]
    fn a_transfer_that_breaks_off_is_not_taken_for_the_end_of_the_index() {
        struct Broken;
        impl Read for Broken {
            fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
                Err(io::ErrorKind::ConnectionReset.into())
            }
        }
        for start in ["apiVersion: v1\n", r#"{"apiVersion": "v1","#] {
            let text = format!("{start}{}", "\n".repeat(1000));
            assert!(matches!(Index::read(text.as_bytes().chain(Broken)), Err(Error::Transfer(_))), "{start}");
        }
    }
}
