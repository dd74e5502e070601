//! Errors crossing between JavaScript and Rust.

use std::io::{self, ErrorKind};

use rquickjs::object::Property;
use rquickjs::{Ctx, Exception, Function, Object, Value};

use super::Engine;
use super::convert::Text;
use crate::failure::{Failure, Place};

/// The hidden member of an error that holds its place, as an index into [`Engine::places`].
const PLACE: &str = "konfig:place";

impl Engine {
    /// An `Error` with the failure's tag, fields and cause.
    pub fn error_value<'js>(&self, ctx: &Ctx<'js>, failure: &Failure) -> rquickjs::Result<Value<'js>> {
        let error = Exception::from_message(ctx.clone(), &failure.message)?.into_object();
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
        if let Some(place) = &failure.place {
            let mut places = self.places.borrow_mut();
            error.prop(PLACE, Property::from(places.len()))?;
            places.push(place.clone());
        }
        Ok(error.into_value())
    }

    pub fn throw(&self, ctx: &Ctx, failure: &Failure) -> rquickjs::Error {
        self.error_value(ctx, failure).map_or_else(|error| error, |value| ctx.throw(value))
    }

    /// What went wrong in a call into the engine.
    pub fn failure_of(&self, ctx: &Ctx, error: rquickjs::Error) -> Failure {
        if !error.is_exception() {
            return Failure::new("Error", error.to_string());
        }
        let thrown = ctx.catch();
        let describe = self.describe.borrow().clone().and_then(|describe| describe.restore(ctx).ok());
        let described = describe.map(|describe: Function| self.read_description(&describe.call((thrown.clone(),))?));
        described.and_then(Result::ok).unwrap_or_else(|| {
            let message = thrown.as_exception().and_then(|it| Some(it.message()? + "\n" + &it.stack()?));
            Failure::new("Error", message.unwrap_or_else(|| "out of memory".to_owned()))
        })
    }

    /// Reads what `describe` of `src/sdk/runtime/describe.ts` gives.
    fn read_description(&self, description: &Object) -> rquickjs::Result<Failure> {
        let text = |name| description.get::<_, Text>(name).map(|text| text.0);
        let message = text("message")?;
        if let Some(failure) = self.modules.explain_missing_export(&message) {
            return Ok(failure);
        }
        let known: Option<Place> =
            description.get::<_, Option<usize>>("place")?.and_then(|index| self.places.borrow().get(index).cloned());
        let stack = text("stack")?;
        let mut failure = Failure::new(text("tag")?, message).at(known.or_else(|| self.modules.place_in_stack(&stack)));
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

/// Throws an `Error` in the words, and with the `code`, that Node uses.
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
