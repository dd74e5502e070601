//! Converts errors between JavaScript and Rust.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, ErrorKind};

use rquickjs::object::Property;
use rquickjs::{Ctx, Exception, Function, Object, Persistent, Value};

use super::Engine;
use super::convert::Text;
use crate::base::failure::{Failure, Kind, Place};

/// The messages of the errors that the engine throws at its limits on memory, recursion and the length of a string.
const LIMIT_MESSAGES: [&str; 3] = ["out of memory", "Maximum call stack size exceeded", "string too long"];

/// The kind and place of each failure that was thrown into JavaScript, by the identity of its error object. They are
/// kept here and not on the object, where project code could read and forge them.
#[derive(Default)]
pub struct HostErrors(RefCell<HashMap<Persistent<Value<'static>>, KindAndPlace>>);

type KindAndPlace = (Kind, Option<Place>);

impl Engine {
    /// A JavaScript `Error` with the failure's message, tag, fields and cause.
    pub fn error_value<'js>(&self, ctx: &Ctx<'js>, failure: &Failure) -> rquickjs::Result<Value<'js>> {
        let error = Exception::from_message(ctx.clone(), &failure.message_with_hint())?.into_object();
        error.prop("name", Property::from(failure.tag.as_str()).writable().configurable())?;
        error.set("_tag", failure.tag.as_str())?;
        for (name, value) in &failure.fields {
            match value.parse::<i32>() {
                Ok(code) if name == "exitCode" => error.set(name, code)?,
                _ => error.set(name, value.as_str())?,
            }
        }
        if let Some(cause) = &failure.cause {
            error.set("cause", self.error_value(ctx, cause)?)?;
        }
        let error = error.into_value();
        let known = (failure.own_kind(), failure.place.clone());
        self.host_errors.0.borrow_mut().insert(Persistent::save(ctx, error.clone()), known);
        Ok(error)
    }

    pub fn throw(&self, ctx: &Ctx, failure: &Failure) -> rquickjs::Error {
        match self.error_value(ctx, failure) {
            Ok(value) => ctx.throw(value),
            Err(error) => error,
        }
    }

    /// Turns the error of a call into the engine into a failure. If JavaScript threw, this takes the pending exception.
    pub fn failure_of(&self, ctx: &Ctx, error: rquickjs::Error) -> Failure {
        if !error.is_exception() {
            return Failure::new("Error", error.to_string());
        }
        let thrown = ctx.catch();
        if let Some(failure) = self.describe_thrown(ctx, &thrown) {
            return failure;
        }
        // The driver has not loaded, or it has no memory left to describe the error with.
        if let Some(exception) = thrown.as_exception()
            && let Some(message) = exception.message()
            && let Some(stack) = exception.stack()
        {
            return Failure::new("Error", format!("{message}\n{stack}"));
        }
        Failure::new("Error", "out of memory").with_kind(Kind::RenderLimitExceeded)
    }

    fn describe_thrown<'js>(&self, ctx: &Ctx<'js>, thrown: &Value<'js>) -> Option<Failure> {
        let describe: Function = self.describe.borrow().clone()?.restore(ctx).ok()?;
        let description = describe.call((thrown.clone(),)).ok()?;
        self.read_description(&description).ok()
    }

    /// Reads what `describe` of `src/sdk/runtime/describe.ts` gives.
    fn read_description(&self, description: &Object) -> rquickjs::Result<Failure> {
        let text = |name| description.get::<_, Text>(name).map(|text| text.0);
        let message = text("message")?;
        if let Some(failure) = self.modules.explain_missing_export(&message) {
            return Ok(failure);
        }
        let tag = text("tag")?;
        let stack = text("stack")?;
        let origin: Value = description.get("origin")?;
        let known = self.host_errors.0.borrow().get(&Persistent::save(description.ctx(), origin.clone())).cloned();
        let (kind, place) = match known {
            Some(known) => known,
            None if is_engine_limit(&origin, &tag, &message) => (Kind::RenderLimitExceeded, None),
            None => (Kind::Input, None),
        };
        let place = place.or_else(|| self.modules.place_in_stack(&stack));
        let mut failure = Failure::new(tag, message).with_kind(kind).at(place);
        for field in description.get::<_, Vec<Vec<Text>>>("fields")? {
            if let [Text(name), Text(value)] = field.as_slice() {
                failure = failure.field(name, value);
            }
        }
        Ok(match description.get::<_, Option<Object>>("cause")? {
            Some(cause) => failure.caused_by(self.read_description(&cause)?),
            None => failure,
        })
    }
}

/// The engine does not say when it reaches a limit, so that is recognised by the error that it throws. Project code
/// could build the same error, but would gain nothing: it can reach a real limit by recursing without end.
fn is_engine_limit(thrown: &Value, name: &str, message: &str) -> bool {
    thrown.is_error() && matches!(name, "InternalError" | "RangeError") && LIMIT_MESSAGES.contains(&message)
}

/// Throws the `Error` that Node would throw for this file error, with the same wording and `code`.
pub fn throw_io(ctx: &Ctx, error: &io::Error, path: &str) -> rquickjs::Error {
    let (code, reason) = match error.kind() {
        ErrorKind::NotFound => ("ENOENT", "no such file or directory".to_owned()),
        ErrorKind::IsADirectory => ("EISDIR", "illegal operation on a directory".to_owned()),
        ErrorKind::NotADirectory => ("ENOTDIR", "not a directory".to_owned()),
        ErrorKind::PermissionDenied => ("EACCES", error.to_string()),
        ErrorKind::FileTooLarge => ("EFBIG", error.to_string()),
        _ => ("EIO", error.to_string()),
    };
    let thrown = Exception::from_message(ctx.clone(), &format!("{code}: {reason}, '{path}'")).and_then(|exception| {
        exception.set("code", code)?;
        exception.set("path", path)?;
        Ok(exception.throw())
    });
    thrown.unwrap_or_else(|error| error)
}
