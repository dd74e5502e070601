//! The host's half of `Manifest.mapObjects`: hands each object to the project's function, and reads what comes back.

use std::rc::Rc;

use rquickjs::{Ctx, Exception, Function, IntoJs, Object, Result};

use crate::eval::Engine;
use crate::eval::convert::Text;
use crate::manifest::list::{self, take_items};
use crate::manifest::object::{has_generated_name, has_kind_and_metadata, sops_mac};
use crate::manifest::raw_yaml::RawYaml;
use crate::manifest::value::{MAX_DEPTH, Value};
use crate::manifest::yaml::{self, Dialect, Document};

type Js<'js> = rquickjs::Value<'js>;

pub fn define<'js>(exports: &Object<'js>, engine: &Rc<Engine>) -> Result<()> {
    functions! { exports, engine, ctx;
        "mapYaml"(content: Text, visit: Function<'js>) => {
            let mut mapper = Mapper::new(&ctx, engine, visit);
            mapper.yaml(&content.0, 0)?;
            Ok(mapper.finish().map(|objects| objects.into_iter().map(Mapped::document).collect::<String>()))
        };
        "mapData"(object: Js<'js>, visit: Function<'js>) => {
            let mut mapper = Mapper::new(&ctx, engine, visit);
            mapper.value(engine.read_result(&object)?, None, 0)?;
            let objects = mapper.finish().map(|objects| Value::Array(objects.into_iter().map(|it| it.object).collect()));
            objects.as_ref().into_js(&ctx)
        };
    }
    Ok(())
}

struct Mapped {
    object: Value,
    /// The text of a document that sops encrypted and the function left alone. Even its comments may count.
    written: Option<String>,
}

impl Mapped {
    fn document(self) -> String {
        format!("---\n{}", self.written.unwrap_or_else(|| yaml::serialize_in_order(&self.object)))
    }
}

/// Finds the objects where `src/pipeline/collect/` finds them. It passes over all else, which is reported there.
struct Mapper<'a, 'js> {
    ctx: &'a Ctx<'js>,
    engine: &'a Engine,
    visit: Function<'js>,
    objects: Vec<Mapped>,
    has_changed: bool,
}

impl<'a, 'js> Mapper<'a, 'js> {
    fn new(ctx: &'a Ctx<'js>, engine: &'a Engine, visit: Function<'js>) -> Self {
        Mapper { ctx, engine, visit, objects: Vec::new(), has_changed: false }
    }

    /// `None` if the function gave each object back as it was.
    fn finish(self) -> Option<Vec<Mapped>> {
        self.has_changed.then_some(self.objects)
    }

    fn yaml(&mut self, content: &str, depth: usize) -> Result<()> {
        for Document { value, text, .. } in yaml::parse_documents(content, Dialect::Kubectl).unwrap_or_default() {
            if value.as_object().is_some() {
                self.value(value, text, depth + 1)?;
            }
        }
        Ok(())
    }

    fn value(&mut self, mut value: Value, written: Option<String>, depth: usize) -> Result<()> {
        if let Some(items) = take_items(&mut value) {
            items.into_iter().try_for_each(|item| self.value(item, None, depth + 1))
        } else if let Some(raw) = RawYaml::of(&value).filter(|_| depth < MAX_DEPTH) {
            self.yaml(raw.content, depth)
        } else if has_kind_and_metadata(&value) {
            self.object(value, written)
        } else {
            Ok(())
        }
    }

    fn object(&mut self, given: Value, written: Option<String>) -> Result<()> {
        let copy = (&given).into_js(self.ctx)?;
        let returned: Vec<Js> = self.visit.call((copy.clone(),))?;
        if returned.is_empty() && self.engine.read_result(&copy)? != given {
            let message = "the function changed the object and returned nothing, which would remove it; return it";
            return Err(Exception::throw_type(self.ctx, message));
        }
        let results = list::expand(returned.iter().map(|it| self.engine.read_result(it)).collect::<Result<_>>()?);
        self.has_changed |= results != std::slice::from_ref(&given);
        let is_encrypted = sops_mac(&given).is_some();
        for mut object in results {
            if let Some(fault) = fault_of(&object, &given) {
                return Err(Exception::throw_type(self.ctx, &format!("the function returned {fault}")));
            }
            if is_encrypted {
                restore_order(&mut object, &given);
            }
            let written = written.as_ref().filter(|_| is_encrypted && object == given).cloned();
            self.objects.push(Mapped { object, written });
        }
        Ok(())
    }
}

/// Why `result` cannot take the place of `given`. An object that came without a name is no fault of the function's.
fn fault_of(result: &Value, given: &Value) -> Option<&'static str> {
    let has_name = |object: &Value| object.at(&["metadata", "name"]).as_str().is_some() || has_generated_name(object);
    if result.get("kind").as_str().is_none() {
        Some("an object with no kind")
    } else if !has_kind_and_metadata(result) || (has_name(given) && !has_name(result)) {
        Some("an object with no metadata.name")
    } else {
        None
    }
}

/// The MAC of sops covers the order of keys, and JavaScript moves those that are numbers to the front. So each part of
/// `result` that is as it was given becomes the given one again.
fn restore_order(result: &mut Value, given: &Value) {
    match result {
        _ if result == given => *result = given.clone(),
        Value::Object(map) => map.iter_mut().for_each(|(key, member)| restore_order(member, given.get(key))),
        Value::Array(items) => items.iter_mut().zip(given.items()).for_each(|(item, given)| restore_order(item, given)),
        _ => {}
    }
}
