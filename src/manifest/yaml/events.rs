//! A safe wrapper around libyaml's stream of events. kubectl's parser is a port of libyaml, so both accept the same
//! syntax.

use std::ffi::{CStr, c_void};
use std::io::{self, Read};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use unsafe_libyaml as unsafe_yaml;

use super::ParseError;

pub enum Event {
    StreamEnd,
    StreamStart,
    /// `offset` is the byte after the document's `---`, or 0 if it has none.
    DocumentStart {
        offset: usize,
    },
    /// `offset` is the byte at which the marker that ends the document starts, or the end of the input.
    DocumentEnd {
        offset: usize,
    },
    Alias(String),
    Scalar {
        text: String,
        plain: bool,
        tag: Option<String>,
        anchor: Option<String>,
    },
    SequenceStart {
        anchor: Option<String>,
    },
    MappingStart {
        anchor: Option<String>,
    },
    CollectionEnd,
}

pub struct Events<'a> {
    /// The parser holds a pointer to itself, so it is boxed to keep it from moving.
    parser: Box<MaybeUninit<unsafe_yaml::yaml_parser_t>>,
    /// Empty for a stream.
    input: &'a str,
    /// The parser holds this pointer too. It is freed with the parser.
    stream: Option<NonNull<Stream<'a>>>,
    /// The line and column, counted from 0, at which errors are reported.
    position: (u64, u64),
    not_send: PhantomData<*const ()>,
}

struct Stream<'a> {
    reader: Box<dyn Read + 'a>,
    error: Option<io::Error>,
}

impl<'a> Events<'a> {
    pub fn new(input: &'a str) -> Self {
        let mut events = Self::without_input();
        events.input = input;
        // SAFETY: the parser is initialised, and `input` outlives it.
        unsafe {
            unsafe_yaml::yaml_parser_set_input_string(events.parser.as_mut_ptr(), input.as_ptr(), input.len() as u64);
        }
        events
    }

    /// Reads UTF-8 as it is needed, so that the text is never in memory whole.
    pub fn of_stream(reader: impl Read + 'a) -> Self {
        let mut events = Self::without_input();
        let stream = NonNull::from(Box::leak(Box::new(Stream { reader: Box::new(reader), error: None })));
        events.stream = Some(stream);
        // SAFETY: the parser is initialised, and the stream lives until it is deleted.
        unsafe { unsafe_yaml::yaml_parser_set_input(events.parser.as_mut_ptr(), read_stream, stream.as_ptr().cast()) };
        events
    }

    /// The real cause of an error from [`Self::next`], if the stream could not be read.
    pub fn take_read_error(&mut self) -> Option<io::Error> {
        // SAFETY: the stream is alive, and the parser uses it only within `next`.
        unsafe { self.stream?.as_mut().error.take() }
    }

    fn without_input() -> Self {
        let mut parser = Box::new(MaybeUninit::uninit());
        // SAFETY: initialisation fills the box, and can fail only by aborting.
        unsafe {
            _ = unsafe_yaml::yaml_parser_initialize(parser.as_mut_ptr());
            unsafe_yaml::yaml_parser_set_encoding(parser.as_mut_ptr(), unsafe_yaml::YAML_UTF8_ENCODING);
        }
        Events { parser, input: "", stream: None, position: (0, 0), not_send: PhantomData }
    }

    /// The line, counted from 1, on which the latest event starts.
    pub fn line(&self) -> u32 {
        self.position.0 as u32 + 1
    }

    /// An error at the start of the latest event.
    pub fn error(&self, reason: impl Into<String>) -> ParseError {
        ParseError { line: self.line(), column: self.position.1 as u32 + 1, reason: reason.into() }
    }

    pub fn next(&mut self) -> Result<Event, ParseError> {
        let mut event = MaybeUninit::uninit();
        // SAFETY: the parser is initialised. On success so is the event, which is copied and then deleted once.
        unsafe {
            if unsafe_yaml::yaml_parser_parse(self.parser.as_mut_ptr(), event.as_mut_ptr()).fail {
                return Err(self.syntax_error());
            }
            let raw = event.assume_init_mut();
            self.position = (raw.start_mark.line, raw.start_mark.column);
            let copy = copy_event(raw);
            unsafe_yaml::yaml_event_delete(raw);
            Ok(copy)
        }
    }

    fn syntax_error(&mut self) -> ParseError {
        let reached = self.position;
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = self.parser.assume_init_ref();
            (parser, c_text(parser.problem.cast()), c_text(parser.context.cast()))
        };
        self.position = (parser.problem_mark.line, parser.problem_mark.column);
        // For a character that YAML forbids, libyaml gives only a byte offset, so count the line and column here.
        if parser.error == unsafe_yaml::YAML_READER_ERROR && self.input.is_empty() {
            // A stream's text is gone. The parser has got to somewhere before the character.
            self.position = reached;
        } else if parser.error == unsafe_yaml::YAML_READER_ERROR {
            let before = self.input.as_bytes().get(..parser.problem_offset as usize).unwrap_or_default();
            let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
            self.position = (before.iter().filter(|byte| **byte == b'\n').count() as u64, line.len() as u64);
        }
        let problem = problem.unwrap_or_else(|| "syntax error".to_owned());
        self.error(match context {
            Some(context) => format!("{problem} {context} that starts on line {}", parser.context_mark.line + 1),
            None => problem,
        })
    }
}

impl Drop for Events<'_> {
    fn drop(&mut self) {
        // SAFETY: initialised in `new`, and not used again.
        unsafe { unsafe_yaml::yaml_parser_delete(self.parser.as_mut_ptr()) }
        if let Some(stream) = self.stream {
            // SAFETY: it was leaked from a box, and the parser that used it is gone.
            drop(unsafe { Box::from_raw(stream.as_ptr()) });
        }
    }
}

/// libyaml's read handler. It returns 1 for success, and reports the end of the input as a count of 0.
///
/// # Safety
/// `stream` must point to a [`Stream`], `buffer` to `size` writable bytes, and `count` to a writable number.
unsafe fn read_stream(stream: *mut c_void, buffer: *mut u8, size: u64, count: *mut u64) -> i32 {
    unsafe {
        let stream = &mut *stream.cast::<Stream>();
        // A reader may look at its buffer, and libyaml's is not initialised.
        buffer.write_bytes(0, size as usize);
        let read = stream.reader.read(std::slice::from_raw_parts_mut(buffer, size as usize));
        *count = *read.as_ref().unwrap_or(&0) as u64;
        stream.error = read.err();
        i32::from(stream.error.is_none())
    }
}

/// # Safety
/// `event` must have been filled by the parser, so that its type names the live member of its union.
unsafe fn copy_event(event: &unsafe_yaml::yaml_event_t) -> Event {
    unsafe {
        match event.type_ {
            unsafe_yaml::YAML_STREAM_START_EVENT => Event::StreamStart,
            unsafe_yaml::YAML_DOCUMENT_START_EVENT => {
                let has_marker = !event.data.document_start.implicit;
                Event::DocumentStart { offset: if has_marker { event.end_mark.index as usize } else { 0 } }
            }
            unsafe_yaml::YAML_DOCUMENT_END_EVENT => Event::DocumentEnd { offset: event.start_mark.index as usize },
            unsafe_yaml::YAML_ALIAS_EVENT => Event::Alias(c_text(event.data.alias.anchor).unwrap_or_default()),
            unsafe_yaml::YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                Event::Scalar {
                    text: String::from_utf8_lossy(bytes).into_owned(),
                    plain: scalar.style == unsafe_yaml::YAML_PLAIN_SCALAR_STYLE,
                    tag: c_text(scalar.tag),
                    anchor: c_text(scalar.anchor),
                }
            }
            unsafe_yaml::YAML_SEQUENCE_START_EVENT => {
                Event::SequenceStart { anchor: c_text(event.data.sequence_start.anchor) }
            }
            unsafe_yaml::YAML_MAPPING_START_EVENT => {
                Event::MappingStart { anchor: c_text(event.data.mapping_start.anchor) }
            }
            unsafe_yaml::YAML_SEQUENCE_END_EVENT | unsafe_yaml::YAML_MAPPING_END_EVENT => Event::CollectionEnd,
            _ => Event::StreamEnd,
        }
    }
}

/// # Safety
/// `pointer` must be null or a C string.
unsafe fn c_text(pointer: *const u8) -> Option<String> {
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) }.to_string_lossy().into_owned())
}
