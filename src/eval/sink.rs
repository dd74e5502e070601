//! The object to which the driver hands what an env rendered.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::Sender;

use rquickjs::{Ctx, Function, Object, Result};

use super::Engine;
use super::convert::{self, Rules, Text};
use crate::manifest::value::Value;

/// Waking the other thread costs more than converting an object, so results travel in batches.
const BATCH: usize = 128;

pub enum Emitted {
    /// The env is an app-of-apps, whose Application objects go into this folder.
    ApplicationsFolder(String),
    /// The next app. What follows is its.
    App {
        name: String,
        namespace: Option<String>,
    },
    Object(Value),
    Yaml {
        content: String,
        origin: Option<String>,
    },
    /// A result that is no resource, but was probably meant as one.
    Dropped(String),
    /// The app's own Application object.
    Application(Value),
}

pub struct Sink {
    engine: Rc<Engine>,
    sender: RefCell<Option<Sender<Vec<Emitted>>>>,
    batch: RefCell<Vec<Emitted>>,
}

impl Sink {
    pub fn new(engine: Rc<Engine>, sender: Sender<Vec<Emitted>>) -> Rc<Self> {
        Rc::new(Sink { engine, sender: RefCell::new(Some(sender)), batch: RefCell::default() })
    }

    /// The `Sink` of `src/sdk/runtime/results.ts`.
    pub fn to_js<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        let object = Object::new(ctx.clone())?;
        for (name, output) in [("object", Emitted::Object as fn(_) -> _), ("application", Emitted::Application)] {
            let sink = self.clone();
            let push = move |value: rquickjs::Value<'js>| {
                convert::from_js(&value, Rules::Manifest, &sink.engine.keys).map(|value| sink.push(output(value)))
            };
            object.set(name, Function::new(ctx.clone(), push)?)?;
        }
        for (name, output) in
            [("applicationsFolder", Emitted::ApplicationsFolder as fn(_) -> _), ("dropped", Emitted::Dropped)]
        {
            let sink = self.clone();
            object.set(name, Function::new(ctx.clone(), move |Text(text)| sink.push(output(text)))?)?;
        }
        let sink = self.clone();
        let app = move |Text(name), namespace: Option<String>| sink.push(Emitted::App { name, namespace });
        object.set("app", Function::new(ctx.clone(), app)?)?;
        let sink = self.clone();
        let yaml = move |Text(content), origin: Option<String>| sink.push(Emitted::Yaml { content, origin });
        object.set("yaml", Function::new(ctx.clone(), yaml)?)?;
        Ok(object)
    }

    /// Sends what is left, and tells the receiver that nothing follows.
    pub fn close(&self) {
        self.flush();
        self.sender.take();
    }

    fn push(&self, output: Emitted) {
        self.batch.borrow_mut().push(output);
        if self.batch.borrow().len() >= BATCH {
            self.flush();
        }
    }

    fn flush(&self) {
        if let Some(sender) = &*self.sender.borrow() {
            // The receiver leaves at its first failure, which is then the one reported.
            _ = sender.send(self.batch.replace(Vec::with_capacity(BATCH)));
        }
    }
}
