//! Keeps random values and ciphertext as they were published.
//!
//! A render first draws afresh. `locate` finds the file that each drawn object became, and `earlier` finds the
//! values that the same file had. The project is then evaluated again, and this time the programs give those values. So
//! whatever project code derives from them, such as a checksum, fits them.

mod earlier;
mod locate;
#[cfg(test)]
mod tests;
mod ties;

use std::sync::Arc;

pub use self::earlier::Earlier;
pub(super) use self::locate::locate;
pub(super) use self::ties::tie;
use super::Project;
use crate::base::failure::Result;
use crate::manifest::object::folder_of;
use crate::manifest::{Rendered, pointer, yaml};
use crate::tools::draws::KeptValues;
use crate::world::{Quiet, RenderContext};

/// A kept value can be the input of another draw, as when a chart's password is encrypted. Each evaluation after the
/// first follows one link of such a chain.
const MAX_REPEATS: usize = 3;

impl Project {
    /// Renders with the drawn values of `earlier`, wherever their inputs are the same.
    pub fn render_keeping(&self, context: &RenderContext, earlier: &Earlier) -> Result<Rendered> {
        let mut rendered = self.render(context)?;
        let mut kept = KeptValues::new();
        for _ in 0..MAX_REPEATS {
            let mut found = earlier.values_for(&rendered);
            // Without records or equal inputs ciphertext is renewed, and a chart that is tied to it must follow.
            let keeps_ciphertext = earlier.records.is_some() || earlier.has_same_inputs;
            found.retain(|found| keeps_ciphertext || !rendered.draws[found.draw].is_tied);
            found.retain(|found| found.differs_from(&rendered));
            if found.is_empty() {
                break;
            }
            for found in found {
                let draw = &rendered.draws[found.draw];
                kept.insert(draw.id, [draw.kept.clone(), found.values].concat());
            }
            rendered = self.evaluate(context, kept.clone(), Arc::new(Quiet))?;
        }
        Ok(rendered)
    }
}

impl Earlier {
    /// Puts the earlier values straight into the files, for a render whose code must not see them. The result is fit only
    /// to be compared.
    pub fn patch(&self, rendered: &mut Rendered) {
        let mut changes = Vec::new();
        for found in self.values_for(rendered).into_iter().filter(|found| found.differs_from(rendered)) {
            for kept in found.values {
                let object = &rendered.draws[found.draw].objects[kept.object];
                let path = object.file.as_deref().filter(|_| object.within.is_none());
                // A new object gets no earlier value. It could take one out of a Secret, and the diff would show it.
                if let Some((at, earlier_path)) =
                    path.and_then(|it| rendered.position(it)).zip(found.paths.get(&kept.object))
                {
                    changes.push((at, earlier_path.clone(), kept));
                }
            }
        }
        for (at, earlier_path, kept) in changes {
            let file = &mut rendered.files[at];
            pointer::replace(&mut file.object, &kept.field, kept.value);
            file.text = yaml::serialize_with_nulls(&file.object);
            // The name of a file can follow from a drawn value.
            if folder_of(&earlier_path) == folder_of(&file.path) {
                file.path = earlier_path;
            }
        }
        rendered.files.sort_by(|a, b| a.path.cmp(&b.path));
    }
}
