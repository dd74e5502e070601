//! Converts values between JavaScript and Rust.
//!
//! Every rendered object passes through here, so reading uses the C interface of QuickJS directly. Keys are looked up
//! by atom, which is the number that QuickJS gives to each distinct property name, and nothing is allocated but the
//! result.

use std::cell::{Cell, RefCell};
use std::ptr;

use rquickjs::function::This;
use rquickjs::object::Property;
use rquickjs::{Array, Ctx, Error, Exception, Function, IntoJs, Object, Result, qjs};
use rustc_hash::FxHashMap;

use crate::manifest::value::{Key, MAX_DEPTH, Map, Value};
use crate::manifest::yaml::surrogates;

/// The most values that one conversion reads. An object that holds the same child many times over takes little memory
/// in JavaScript, but each occurrence becomes a copy here.
const MAX_NODES: usize = 5_000_000;

/// How JavaScript objects are read. Each gives what its `toJSON` returns, or else its own enumerable members.
#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
    /// Drops null members.
    Manifest,
    /// Keeps null members. Whether they are written is decided later, for each document.
    Result,
    /// Keeps null members. A Map becomes a mapping, and a Set becomes a list.
    HelmValues,
}

/// The text of each property name seen so far, by its atom. Each atom is kept alive, so that QuickJS cannot reuse its
/// number for another name.
#[derive(Default)]
pub struct Keys(RefCell<FxHashMap<qjs::JSAtom, Key>>);

pub fn from_js(value: &rquickjs::Value, rules: Rules, keys: &Keys) -> Result<Value> {
    from_js_noting_loss(value, rules, keys).map(|(value, _)| value)
}

/// Also names the kind of a part whose content is not among its members and so is lost, such as `a Map`.
pub fn from_js_noting_loss(
    value: &rquickjs::Value,
    rules: Rules,
    keys: &Keys,
) -> Result<(Value, Option<&'static str>)> {
    let ctx = value.ctx();
    let raw = ctx.as_raw().as_ptr();
    let reader =
        Reader { ctx, raw, rules, keys, nodes: Cell::new(0), lost: Cell::new(None), error_path: RefCell::default() };
    reader.value(value.as_raw(), 0).map(|value| (value, reader.lost.get())).map_err(|error| {
        let ReadError::Unwritable(reason) = error else { return Error::Exception };
        let error_path: Vec<_> = reader.error_path.take().into_iter().rev().take(12).collect();
        let place = if error_path.is_empty() { String::new() } else { format!(" (at {})", error_path.join(".")) };
        Exception::throw_type(ctx, &format!("{reason}{place}"))
    })
}

enum ReadError {
    /// A getter or `toJSON` threw, and the exception is pending.
    Thrown,
    /// The value cannot be written as YAML, for this reason.
    Unwritable(String),
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        if error.is_exception() { ReadError::Thrown } else { ReadError::Unwritable(error.to_string()) }
    }
}

type Read<T> = std::result::Result<T, ReadError>;

/// Reads one JavaScript value. Every `JSValue` that is passed to its methods must be a live value of `ctx`. The methods
/// only borrow it, except for [`Self::consume`].
struct Reader<'a, 'js> {
    ctx: &'a Ctx<'js>,
    raw: *mut qjs::JSContext,
    rules: Rules,
    keys: &'a Keys,
    nodes: Cell<usize>,
    lost: Cell<Option<&'static str>>,
    /// After an error, the keys that lead to the value at fault, innermost first.
    error_path: RefCell<Vec<Key>>,
}

impl<'js> Reader<'_, 'js> {
    fn value(&self, value: qjs::JSValue, depth: usize) -> Read<Value> {
        let nodes_read = self.nodes.get();
        self.nodes.set(nodes_read + 1);
        if nodes_read > MAX_NODES {
            return Err(ReadError::Unwritable(format!("the value has more than the limit of {MAX_NODES} parts")));
        }
        // SAFETY: each accessor is called for its own tag.
        unsafe {
            match qjs::JS_VALUE_GET_NORM_TAG(value) {
                qjs::JS_TAG_STRING | qjs::JS_TAG_STRING_ROPE => self.text(value).map(Value::String),
                qjs::JS_TAG_OBJECT => self.object(value, None, depth),
                qjs::JS_TAG_INT => Ok(Value::Int(qjs::JS_VALUE_GET_INT(value).into())),
                qjs::JS_TAG_FLOAT64 => Ok(number(qjs::JS_VALUE_GET_FLOAT64(value))),
                qjs::JS_TAG_BOOL => Ok(Value::Bool(qjs::JS_VALUE_GET_BOOL(value))),
                qjs::JS_TAG_NULL | qjs::JS_TAG_UNDEFINED => Ok(Value::Null),
                qjs::JS_TAG_BIG_INT | qjs::JS_TAG_SHORT_BIG_INT => {
                    let digits = self.text(value)?;
                    Ok(digits.parse().map_or_else(|_| Value::BigInt(digits.into()), Value::Int))
                }
                qjs::JS_TAG_EXCEPTION => Err(ReadError::Thrown),
                _ => Err(ReadError::Unwritable("a symbol cannot be written as YAML".to_owned())),
            }
        }
    }

    /// Reads a value whose reference the caller owns, and then releases that reference.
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
                return Err(ReadError::Thrown);
            }
            let bytes = std::slice::from_raw_parts(pointer.cast::<u8>(), length as usize);
            let text = str::from_utf8(bytes).map_or_else(|_| surrogates::from_wtf8(bytes), str::to_owned);
            qjs::JS_FreeCString(self.raw, pointer);
            Ok(text)
        }
    }

    /// `made_by` is the `toJSON` that returned `object`, if one did.
    fn object(&self, object: qjs::JSValue, made_by: Option<&Function<'js>>, depth: usize) -> Read<Value> {
        if depth > MAX_DEPTH {
            return Err(ReadError::Unwritable(format!(
                "the value holds itself, or nests past the limit of {MAX_DEPTH} levels"
            )));
        }
        // SAFETY: `object` is live.
        let (is_array, is_proxy, is_function) =
            unsafe { (qjs::JS_IsArray(object), qjs::JS_IsProxy(object), qjs::JS_IsFunction(self.raw, object)) };
        if is_function {
            return Err(ReadError::Unwritable("a function cannot be written as YAML".to_owned()));
        }
        // A `toJSON` may return its own object, or a copy that has the same method.
        if let Some(to_json) = self.method(object, qjs::JS_ATOM_toJSON as _)?
            && made_by != Some(&to_json)
        {
            let plain: rquickjs::Value = to_json.call((This(self.to_owned_value(object)),))?;
            if self.rules != Rules::HelmValues && is_mask(&plain) {
                self.lost.set(Some("a Redacted"));
            } else if plain.is_object() {
                return self.object(plain.as_raw(), Some(&to_json), depth + 1);
            } else {
                return self.value(plain.as_raw(), depth + 1);
            }
        }
        if is_array || (is_proxy && self.call_builtin("Array", "isArray", object)?.as_bool() == Some(true)) {
            return self.array(object, depth);
        }
        if self.method(object, qjs::JS_ATOM_then as _)?.is_some() {
            return Err(ReadError::Unwritable("a promise cannot be written as YAML; `await` it first".to_owned()));
        }
        if let Some(plain) = self.plain_collection(object)? {
            return self.value(plain.as_raw(), depth + 1);
        }
        let mut names = ptr::null_mut();
        let mut count = 0;
        let flags = (qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_ENUM_ONLY) as i32;
        // SAFETY: on success the engine gives `count` names that live until they are freed here.
        unsafe {
            if qjs::JS_GetOwnPropertyNames(self.raw, &mut names, &mut count, object, flags) < 0 {
                return Err(ReadError::Thrown);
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
                return Err(ReadError::Thrown);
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
                // This is the method that returned the object, and not data.
                Err(ReadError::Unwritable(_)) if &*key == "toJSON" && self.method(object, name.atom)?.is_some() => {}
                Err(error) => {
                    self.error_path.borrow_mut().push(key);
                    return Err(error);
                }
            }
        }
        Ok(Value::Object(Map::from_distinct(members)))
    }

    /// The object's own or inherited member `name`, if that is a function.
    fn method(&self, object: qjs::JSValue, name: qjs::JSAtom) -> Read<Option<Function<'js>>> {
        // SAFETY: `object` and the atom are live, and the member is consumed.
        let (member, tag) = unsafe {
            let member = qjs::JS_GetProperty(self.raw, object, name);
            (member, qjs::JS_VALUE_GET_NORM_TAG(member))
        };
        self.consume(member, |member| match tag {
            qjs::JS_TAG_EXCEPTION => Err(ReadError::Thrown),
            qjs::JS_TAG_OBJECT => Ok(self.to_owned_value(member).into_function()),
            _ => Ok(None),
        })
    }

    /// What Helm gets in place of a Map or a Set. Under the other rules they have no members, which is noted as a loss.
    fn plain_collection(&self, object: qjs::JSValue) -> Read<Option<rquickjs::Value<'js>>> {
        // SAFETY: `object` is live.
        let (name, class, method) = match unsafe { (qjs::JS_IsMap(object), qjs::JS_IsSet(object)) } {
            (true, _) => ("a Map", "Object", "fromEntries"),
            (_, true) => ("a Set", "Array", "from"),
            _ => return Ok(None),
        };
        if self.rules == Rules::HelmValues {
            return self.call_builtin(class, method, object).map(Some);
        }
        self.lost.set(Some(name));
        Ok(None)
    }

    fn call_builtin(&self, class: &str, method: &str, argument: qjs::JSValue) -> Read<rquickjs::Value<'js>> {
        let class: Object = self.ctx.globals().get(class)?;
        Ok(class.get::<_, Function>(method)?.call((This(class), self.to_owned_value(argument)))?)
    }

    fn to_owned_value(&self, value: qjs::JSValue) -> rquickjs::Value<'js> {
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

/// Whether this is what the `toJSON` of a Redacted gives. A cluster would take that text for the real password, so it is
/// not written.
fn is_mask(json: &rquickjs::Value) -> bool {
    let text = json.as_string().and_then(|text| text.to_string().ok());
    text.is_some_and(|text| text == "<redacted>" || text.starts_with("<redacted:"))
}

/// QuickJS keeps some whole numbers as floats. They become integers here, because schemas and diffs should see them as
/// such.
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
                for (index, item) in items.iter().enumerate() {
                    array.set(index, item)?;
                }
                Ok(array.into_value())
            }
            Value::Object(map) => {
                let object = Object::new(ctx.clone())?;
                for (key, value) in map.iter() {
                    // The property is defined and not assigned, so that `__proto__` is an ordinary key.
                    object.prop(key, Property::from(value).writable().enumerable().configurable())?;
                }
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
