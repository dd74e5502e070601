//! Carries the results of a render from `src/sdk/runtime/driver.ts` to the thread that collects them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::Sender;

use rquickjs::{Ctx, Function, Object, Result};

use super::convert::{self, Rules, Text};
use super::{Engine, Site};
use crate::manifest::Identity;
use crate::manifest::object::describe;
use crate::manifest::value::Value;

/// Waking the other thread costs more than converting an object, so results travel in batches.
const BATCH: usize = 128;

pub enum Emitted {
    /// The env is an app-of-apps.
    AppOfApps {
        /// It names the folder of the Application objects.
        name: String,
        declared_folder: Option<String>,
    },
    /// Starts an app. The results that follow belong to it, up to the next `App`.
    App {
        name: String,
        namespace: Option<String>,
        /// If not, the app has only its Application.
        has_folder: bool,
    },
    /// Starts an entry of the app's list of manifests. The results that follow are what it gave.
    Entry {
        /// Counted from 1.
        number: usize,
        /// Where the project made the entry, or else where it defined the app.
        site: Option<Site>,
    },
    /// It still has its null members.
    Object(Value),
    Yaml {
        content: String,
        origin: Option<String>,
        mapped_from: Option<String>,
    },
    /// A result that is not data, such as a function.
    Dropped {
        what: String,
        hint: Option<String>,
    },
    /// The app's own Application object.
    Application(Value),
    /// In its place for a module of `Application.load`: see [`crate::estate::placement::Document`].
    Loaded(Value),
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

    /// The JavaScript object that the driver calls. It implements `Sink` of `src/sdk/runtime/results.ts`.
    pub fn to_js<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        let object = Object::new(ctx.clone())?;
        object.set("object", self.value_function(ctx, Emitted::Object)?)?;
        object.set("application", self.value_function(ctx, Emitted::Application)?)?;
        object.set("loaded", self.value_function(ctx, Emitted::Loaded)?)?;
        let sink = self.clone();
        let app_of_apps = move |Text(name), folder: Option<Text>| {
            sink.push(Emitted::AppOfApps { name, declared_folder: folder.map(|Text(folder)| folder) });
        };
        object.set("appOfApps", Function::new(ctx.clone(), app_of_apps)?)?;
        let sink = self.clone();
        let entry = move |number: usize, stack: Option<Text>| {
            let site = stack.map(|Text(stack)| sink.engine.modules.site(stack));
            sink.push(Emitted::Entry { number, site });
        };
        object.set("entry", Function::new(ctx.clone(), entry)?)?;
        let sink = self.clone();
        let dropped = move |Text(what), hint: Option<String>| sink.push(Emitted::Dropped { what, hint });
        object.set("dropped", Function::new(ctx.clone(), dropped)?)?;
        let sink = self.clone();
        let app = move |Text(name), namespace: Option<String>, has_folder| {
            sink.push(Emitted::App { name, namespace, has_folder })
        };
        object.set("app", Function::new(ctx.clone(), app)?)?;
        let sink = self.clone();
        let yaml = move |Text(content), origin: Option<String>, mapped_from: Option<Text>| {
            sink.push(Emitted::Yaml { content, origin, mapped_from: mapped_from.map(|Text(text)| text) });
        };
        object.set("yaml", Function::new(ctx.clone(), yaml)?)?;
        Ok(object)
    }

    /// Sends what is left, and tells the receiver that nothing follows.
    pub fn close(&self) {
        self.flush();
        self.sender.take();
    }

    /// A JavaScript function that emits its argument, which is a manifest.
    fn value_function<'js>(self: &Rc<Self>, ctx: &Ctx<'js>, wrap: fn(Value) -> Emitted) -> Result<Function<'js>> {
        let sink = self.clone();
        Function::new(ctx.clone(), move |value: rquickjs::Value<'js>| -> Result<()> {
            sink.push(wrap(sink.engine.read_result(&value)?));
            Ok(())
        })
    }

    fn push(&self, output: Emitted) {
        self.batch.borrow_mut().push(output);
        if self.batch.borrow().len() >= BATCH {
            self.flush();
        }
    }

    fn flush(&self) {
        if let Some(sender) = &*self.sender.borrow() {
            // Sending fails only if the receiver has stopped at a failure of its own, and that failure is the one
            // reported.
            _ = sender.send(self.batch.replace(Vec::with_capacity(BATCH)));
        }
    }
}

impl Engine {
    /// Reads an object that project code made, and warns of a part that cannot be written.
    pub(super) fn read_result(&self, value: &rquickjs::Value) -> Result<Value> {
        let (value, lost) = convert::from_js_noting_loss(value, Rules::Result, &self.keys)?;
        if let Some(lost) = lost {
            let object = describe(Identity::of(&value));
            let message = format!("{object} holds {lost}, which is written without its content; give plain data");
            self.world.warn(None, "", &message);
        }
        Ok(value)
    }
}
