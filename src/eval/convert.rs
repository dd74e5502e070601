//! Values crossing between JavaScript and Rust.
//!
//! Every rendered object crosses here, so reading uses the engine's C interface directly: keys are looked up by atom,
//! and nothing is allocated but the result.

use std::cell::{Cell, RefCell};
use std::ptr;

use rquickjs::function::This;
use rquickjs::object::Property;
use rquickjs::{Array, Ctx, Error, Exception, Function, IntoJs, Object, Result, qjs};
use rustc_hash::FxHashMap;

use crate::manifest::value::{Key, MAX_DEPTH, Map, Value};
use crate::manifest::yaml::surrogates;

/// An object that holds the same child many times over can stand for far more data than it occupies.
const MAX_NODES: usize = 5_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
    /// Own enumerable members that are not null, and only an own `toJSON`.
    Manifest,
    /// Null is kept, any `toJSON` is honoured, a Map is a mapping and a Set a list.
    HelmValues,
}

/// The text of each property name seen so far. Its atom is kept alive, so that the number keeps its meaning.
#[derive(Default)]
pub struct Keys(RefCell<FxHashMap<qjs::JSAtom, Key>>);

pub fn from_js<'js>(value: &rquickjs::Value<'js>, rules: Rules, keys: &Keys) -> Result<Value> {
    let ctx = value.ctx();
    let reader =
        Reader { ctx, raw: ctx.as_raw().as_ptr(), rules, keys, nodes: Cell::new(0), trail: RefCell::default() };
    reader.value(value.as_raw(), 0).map_err(|stop| {
        let Stop::Refused(reason) = stop else { return Error::Exception };
        let trail: Vec<_> = reader.trail.take().into_iter().rev().take(12).collect();
        let place = if trail.is_empty() { String::new() } else { format!(" (at {})", trail.join(".")) };
        Exception::throw_type(ctx, &format!("{reason}{place}"))
    })
}

enum Stop {
    /// A getter or `toJSON` threw, and the exception is pending.
    Thrown,
    Refused(String),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        if error.is_exception() { Stop::Thrown } else { Stop::Refused(error.to_string()) }
    }
}

type Read<T> = std::result::Result<T, Stop>;

/// Each `JSValue` that its methods take is a live value of `ctx`, which they borrow.
struct Reader<'a, 'js> {
    ctx: &'a Ctx<'js>,
    raw: *mut qjs::JSContext,
    rules: Rules,
    keys: &'a Keys,
    nodes: Cell<usize>,
    /// After a refusal, the keys that lead to it, innermost first.
    trail: RefCell<Vec<Key>>,
}

impl<'js> Reader<'_, 'js> {
    fn value(&self, value: qjs::JSValue, depth: usize) -> Read<Value> {
        if self.nodes.replace(self.nodes.get() + 1) > MAX_NODES {
            return Err(Stop::Refused(format!("the value has more than the limit of {MAX_NODES} parts")));
        }
        // SAFETY: each accessor is called for its own tag.
        unsafe {
            match qjs::JS_VALUE_GET_NORM_TAG(value) {
                qjs::JS_TAG_STRING | qjs::JS_TAG_STRING_ROPE => self.text(value).map(Value::String),
                qjs::JS_TAG_OBJECT => self.object(value, depth),
                qjs::JS_TAG_INT => Ok(Value::Int(qjs::JS_VALUE_GET_INT(value).into())),
                qjs::JS_TAG_FLOAT64 => Ok(number(qjs::JS_VALUE_GET_FLOAT64(value))),
                qjs::JS_TAG_BOOL => Ok(Value::Bool(qjs::JS_VALUE_GET_BOOL(value))),
                qjs::JS_TAG_NULL | qjs::JS_TAG_UNDEFINED => Ok(Value::Null),
                qjs::JS_TAG_BIG_INT | qjs::JS_TAG_SHORT_BIG_INT => {
                    let digits = self.text(value)?;
                    Ok(digits.parse().map_or_else(|_| Value::BigInt(digits.into()), Value::Int))
                }
                qjs::JS_TAG_EXCEPTION => Err(Stop::Thrown),
                _ => Err(Stop::Refused("a symbol cannot be written as YAML".to_owned())),
            }
        }
    }

    /// Reads a value that the engine handed over, and releases it.
    fn consume<T>(&self, value: qjs::JSValue, read: impl FnOnce(qjs::JSValue) -> T) -> T {
        let result = read(value);
        // SAFETY: the caller owned this reference.
        unsafe { qjs::JS_FreeValue(self.raw, value) };
        result
    }

    fn text(&self, value: qjs::JSValue) -> Read<String> {
        let mut length = 0;
        // SAFETY: the engine gives null, or `length` bytes that live until they are freed here.
        unsafe {
            let pointer = qjs::JS_ToCStringLen2(self.raw, &mut length, value, false);
            if pointer.is_null() {
                return Err(Stop::Thrown);
            }
            let bytes = std::slice::from_raw_parts(pointer.cast::<u8>(), length as usize);
            let text = str::from_utf8(bytes).map_or_else(|_| surrogates::from_wtf8(bytes), str::to_owned);
            qjs::JS_FreeCString(self.raw, pointer);
            Ok(text)
        }
    }

    fn object(&self, object: qjs::JSValue, depth: usize) -> Read<Value> {
        if depth > MAX_DEPTH {
            return Err(Stop::Refused(format!(
                "the value holds itself, or nests past the limit of {MAX_DEPTH} levels"
            )));
        }
        // SAFETY: `object` is live.
        let (is_array, is_proxy, is_function) =
            unsafe { (qjs::JS_IsArray(object), qjs::JS_IsProxy(object), qjs::JS_IsFunction(self.raw, object)) };
        if is_function {
            return Err(Stop::Refused("a function cannot be written as YAML".to_owned()));
        }
        if is_array || (is_proxy && self.builtin("Array", "isArray", object)?.as_bool() == Some(true)) {
            return self.array(object, depth);
        }
        if self.rules == Rules::HelmValues
            && let Some(plain) = self.for_helm(object)?
        {
            return self.value(plain.as_raw(), depth + 1);
        }
        let (mut names, mut count) = (ptr::null_mut(), 0);
        let flags = (qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_ENUM_ONLY) as i32;
        // SAFETY: on success the engine gives `count` names that live until they are freed here.
        unsafe {
            if qjs::JS_GetOwnPropertyNames(self.raw, &mut names, &mut count, object, flags) < 0 {
                return Err(Stop::Thrown);
            }
            let members = self.members(object, std::slice::from_raw_parts(names, count as usize), depth);
            qjs::JS_FreePropertyEnum(self.raw, names, count);
            members
        }
    }

    fn array(&self, array: qjs::JSValue, depth: usize) -> Read<Value> {
        let mut length = 0;
        // SAFETY: `array` is live, and each element is consumed.
        unsafe {
            if qjs::JS_GetLength(self.raw, array, &mut length) < 0 {
                return Err(Stop::Thrown);
            }
            let mut items = Vec::with_capacity(length.min(1024) as usize);
            for index in 0..length as u32 {
                let item = qjs::JS_GetPropertyUint32(self.raw, array, index);
                items.push(self.consume(item, |item| self.value(item, depth + 1))?);
            }
            Ok(Value::Array(items))
        }
    }

    fn members(&self, object: qjs::JSValue, names: &[qjs::JSPropertyEnum], depth: usize) -> Read<Value> {
        let mut members = Vec::with_capacity(names.len());
        for name in names {
            // SAFETY: `object` and the atom are live, and the member is consumed.
            let (member, tag) = unsafe {
                let member = qjs::JS_GetProperty(self.raw, object, name.atom);
                (member, qjs::JS_VALUE_GET_NORM_TAG(member))
            };
            if tag == qjs::JS_TAG_UNDEFINED || (tag == qjs::JS_TAG_NULL && self.rules == Rules::Manifest) {
                continue;
            }
            let value = self.consume(member, |member| self.value(member, depth + 1));
            let key = self.key(name.atom)?;
            match value {
                Ok(value) => members.push((key, value)),
                Err(Stop::Refused(_)) if let Some(own) = self.own_to_json(object, names)? => {
                    self.trail.take();
                    return self.value(own.as_raw(), depth + 1);
                }
                Err(stop) => {
                    self.trail.borrow_mut().push(key);
                    return Err(stop);
                }
            }
        }
        Ok(Value::Object(Map::from_distinct(members)))
    }

    /// An own `toJSON` is a member that cannot be written, so it is looked for only after a refusal.
    fn own_to_json(&self, object: qjs::JSValue, names: &[qjs::JSPropertyEnum]) -> Read<Option<rquickjs::Value<'js>>> {
        let is_own = names.iter().any(|name| self.key(name.atom).is_ok_and(|key| &*key == "toJSON"));
        if is_own { self.call_to_json(object) } else { Ok(None) }
    }

    fn call_to_json(&self, object: qjs::JSValue) -> Read<Option<rquickjs::Value<'js>>> {
        let object: Object = self.share(object).get()?;
        let method = object.get::<_, rquickjs::Value>("toJSON")?.into_function();
        Ok(method.map(|method| method.call((This(object),))).transpose()?)
    }

    fn for_helm(&self, object: qjs::JSValue) -> Read<Option<rquickjs::Value<'js>>> {
        // SAFETY: `object` is live.
        match unsafe { (qjs::JS_IsMap(object), qjs::JS_IsSet(object)) } {
            (true, _) => self.builtin("Object", "fromEntries", object).map(Some),
            (_, true) => self.builtin("Array", "from", object).map(Some),
            _ => self.call_to_json(object),
        }
    }

    fn builtin(&self, class: &str, method: &str, argument: qjs::JSValue) -> Read<rquickjs::Value<'js>> {
        let class: Object = self.ctx.globals().get(class)?;
        Ok(class.get::<_, Function>(method)?.call((This(class), self.share(argument)))?)
    }

    fn share(&self, value: qjs::JSValue) -> rquickjs::Value<'js> {
        // SAFETY: the new wrapper owns the reference that is added here.
        unsafe { rquickjs::Value::from_raw(self.ctx.clone(), qjs::JS_DupValue(self.raw, value)) }
    }

    fn key(&self, atom: qjs::JSAtom) -> Read<Key> {
        if let Some(key) = self.keys.0.borrow().get(&atom) {
            return Ok(key.clone());
        }
        // SAFETY: the atom is live. The reference that is added to it lasts as long as the engine.
        let (name, atom) = unsafe { (qjs::JS_AtomToString(self.raw, atom), qjs::JS_DupAtom(self.raw, atom)) };
        let key: Key = self.consume(name, |name| self.text(name))?.into();
        self.keys.0.borrow_mut().insert(atom, key.clone());
        Ok(key)
    }
}

/// The engine keeps some whole numbers as floats; schemas and diffs should see integers.
fn number(float: f64) -> Value {
    let is_whole = float.fract() == 0.0 && float.abs() < 9e15 && (float != 0.0 || float.is_sign_positive());
    if is_whole { Value::Int(float as i64) } else { Value::Float(float) }
}

impl<'js> IntoJs<'js> for &Value {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<rquickjs::Value<'js>> {
        const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
        match self {
            Value::Null => Ok(rquickjs::Value::new_null(ctx.clone())),
            Value::Bool(flag) => flag.into_js(ctx),
            Value::Int(number) if number.unsigned_abs() <= MAX_SAFE_INTEGER => (*number as f64).into_js(ctx),
            Value::Int(number) => rquickjs::Value::new_big_int(ctx.clone(), *number),
            Value::Float(number) => Ok(rquickjs::Value::new_float(ctx.clone(), *number)),
            Value::BigInt(digits) => ctx.globals().get::<_, Function>("BigInt")?.call((&**digits,)),
            Value::String(text) => text.as_str().into_js(ctx),
            Value::Array(items) => {
                let array = Array::new(ctx.clone())?;
                items.iter().enumerate().try_for_each(|(index, item)| array.set(index, item))?;
                Ok(array.into_value())
            }
            Value::Object(map) => {
                let object = Object::new(ctx.clone())?;
                // Defined, not assigned, so that `__proto__` is an ordinary key.
                let property = |value| Property::from(value).writable().enumerable().configurable();
                map.iter().try_for_each(|(key, value)| object.prop(key, property(value)))?;
                Ok(object.into_value())
            }
        }
    }
}

/// A string argument of a host call. Lone surrogates become U+FFFD, as they do when Node encodes text.
pub struct Text(pub String);

impl<'js> rquickjs::FromJs<'js> for Text {
    fn from_js(ctx: &Ctx<'js>, value: rquickjs::Value<'js>) -> Result<Self> {
        if !value.is_string() {
            return Err(Exception::throw_type(ctx, &format!("expected a string, found {}", value.type_name())));
        }
        rquickjs::String::from_value(value)?.to_string_lossy().map(Text)
    }
}
