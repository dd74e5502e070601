//! Decides which drawn values of an earlier render still hold, and reads them from its files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::locate::intact_fields;
use crate::diff;
use crate::manifest::draw::{Draw, DrawKey, DrawRecord, DrawRecords, DrawnObject, Kept, SOPS_BLOCK};
use crate::manifest::object::{folder_of, has_generated_name};
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::manifest::{Identity, Rendered, pointer};

/// The files of an earlier render, and what is known of the inputs that they were rendered from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Earlier {
    pub files: BTreeMap<String, Arc<str>>,
    /// It had the very inputs of the render in hand, so all of its values hold.
    pub has_same_inputs: bool,
    /// Its records, and the key that they were made with. Without them, a release counts as unchanged if all that it
    /// does not draw at random is unchanged, and ciphertext is renewed.
    pub records: Option<(DrawKey, DrawRecords)>,
}

/// What one draw is to keep.
pub(super) struct Found {
    /// An index into [`Rendered::draws`].
    pub draw: usize,
    pub values: Vec<Kept>,
    /// The earlier file of each object that has one, by the object's index.
    pub paths: BTreeMap<usize, String>,
}

impl Found {
    pub fn differs_from(&self, rendered: &Rendered) -> bool {
        let objects = &rendered.draws[self.draw].objects;
        self.values.iter().any(|kept| pointer::get(&objects[kept.object].value, &kept.field) != Some(&kept.value))
    }
}

/// One object of a draw: as drawn, as it is in the render, and as it was before.
struct Pair<'a> {
    index: usize,
    drawn: &'a DrawnObject,
    now: &'a Value,
    earlier_path: &'a str,
    earlier_text: Arc<str>,
    earlier: Value,
}

/// A draw whose earlier values may still hold.
struct Holder<'a> {
    index: usize,
    draw: &'a Draw,
    /// Those that have the draw's inputs, or `None` if there are none at all.
    records: Option<Vec<&'a DrawRecord>>,
    pairs: Vec<Pair<'a>>,
}

impl Earlier {
    /// A render that is still in memory.
    pub fn of(rendered: &Rendered) -> Self {
        let files = rendered.files.iter().map(|file| (file.path.clone(), file.text.as_str().into())).collect();
        // These records are never stored, so they need no secret key.
        let key = DrawKey::default();
        let records = key.record(&rendered.draws);
        Earlier { files, has_same_inputs: false, records: Some((key, records)) }
    }

    pub(super) fn values_for(&self, rendered: &Rendered) -> Vec<Found> {
        let mut records = BTreeMap::<&str, Vec<&DrawRecord>>::new();
        for record in self.records.iter().flat_map(|(_, all)| &all.records) {
            records.entry(&record.inputs).or_default().push(record);
        }
        // An object that has moved, or whose name is random, was in a file that the render no longer has.
        let mut vacated: BTreeSet<_> =
            self.files.keys().map(String::as_str).filter(|path| rendered.position(path).is_none()).collect();
        let mut holders = Vec::new();
        for (index, draw) in rendered.draws.iter().enumerate() {
            let of_draw = self.records.as_ref().map(|(key, _)| key.inputs_digest(draw));
            let of_draw = of_draw.map(|inputs| records.get(inputs.as_str()).cloned().unwrap_or_default());
            if self.has_same_inputs || !of_draw.as_ref().is_some_and(Vec::is_empty) {
                holders.push(Holder { index, draw, records: of_draw, pairs: Vec::new() });
            }
        }
        // A copy of a release in a new app must not take the files of one that has stayed where it was.
        for across_folders in [false, true] {
            for holder in &mut holders {
                self.add_pairs(holder, rendered, &mut vacated, across_folders);
            }
        }
        let mut all = Vec::new();
        for Holder { index, draw, records, pairs } in holders {
            let values = self.values_to_keep(draw, &pairs, records.as_deref());
            let paths = pairs.iter().map(|pair| (pair.index, pair.earlier_path.to_owned())).collect();
            all.extend((!values.is_empty()).then_some(Found { draw: index, values, paths }));
        }
        all
    }

    fn values_to_keep(&self, draw: &Draw, pairs: &[Pair], records: Option<&[&DrawRecord]>) -> Vec<Kept> {
        let of_chart = records.filter(|_| !draw.is_ciphertext());
        if let Some(values) = of_chart.and_then(|records| self.whole_output(draw, pairs, records)) {
            return values;
        }
        let looks_unchanged = || !draw.is_ciphertext() && differs_only_at_random(draw, pairs);
        let all_hold = self.has_same_inputs || (records.is_none() && looks_unchanged());
        let holding = pairs.iter().filter(|pair| all_hold || pair.is_in(records));
        let values: Vec<_> =
            holding.flat_map(|pair| pair.values(intact_fields(pair.drawn, pair.now).cloned())).collect();
        if !draw.is_ciphertext() {
            return with_repeats(draw, values);
        }
        let drawn: usize = draw.objects.iter().map(|object| object.fields.len()).sum();
        if values.len() < drawn { Vec::new() } else { values }
    }

    /// Every field in which the earlier objects differ, if a record proves that they are what this same program gave
    /// for these same inputs. That also covers fields that two runs in a row do not show to vary, such as a date.
    fn whole_output(&self, draw: &Draw, pairs: &[Pair], records: &[&DrawRecord]) -> Option<Vec<Kept>> {
        let (key, _) = self.records.as_ref()?;
        let differences = |pair: &Pair| pair.values(pointer::differences(&pair.drawn.value, &pair.earlier));
        let values: Vec<_> = pairs.iter().flat_map(differences).collect();
        let mut restored = draw.clone();
        restored.apply(&values);
        for pair in pairs {
            restored.objects[pair.index].file = Some(pair.earlier_path.to_owned());
        }
        let output = key.output_digest(&restored);
        records.iter().any(|record| record.output == output).then_some(values)
    }

    /// Pairs the draw's objects that are in both renders and have no pair yet. Takes the files that it uses out of
    /// `vacated`.
    fn add_pairs<'a>(
        &'a self,
        holder: &mut Holder<'a>,
        rendered: &'a Rendered,
        vacated: &mut BTreeSet<&'a str>,
        across_folders: bool,
    ) {
        let (draw, records) = (holder.draw, holder.records.as_deref());
        let paired: BTreeSet<_> = holder.pairs.iter().map(|pair| pair.index).collect();
        for (index, drawn) in draw.objects.iter().enumerate().filter(|(index, _)| !paired.contains(index)) {
            let Some(now) = drawn.file.as_deref().and_then(|path| rendered.position(path)) else { continue };
            let now = &rendered.files[now];
            let with = |earlier_path: &'a str| {
                let mut earlier_text = self.files.get(earlier_path)?.clone();
                let mut earlier = yaml::parse_all(&earlier_text, Dialect::Kubectl).ok()?.into_iter().next()?;
                let mut now = &now.object;
                if let Some(within) = &drawn.within {
                    earlier_text = pointer::get(&earlier, within)?.as_str()?.into();
                    earlier = yaml::parse_all(&earlier_text, Dialect::Core).ok()?.into_iter().nth(index)?;
                    now = &drawn.value;
                }
                Some(Pair { index, drawn, now, earlier_path, earlier_text, earlier }).filter(Pair::is_same_object)
            };
            let moved = || {
                // A file's name starts with its kind, so most need not be parsed.
                let kind = |path: &'a str| path.rsplit('/').next()?.split('-').next();
                let in_reach = vacated.iter().filter(|path| across_folders || folder_of(path) == folder_of(&now.path));
                let candidates = in_reach.filter(|path| kind(path) == kind(&now.path)).filter_map(|path| with(path));
                candidates.min_by_key(|pair| (!pair.is_in(records), pair.other_differences().len()))
            };
            if let Some(pair) = with(&now.path).or_else(moved) {
                vacated.remove(pair.earlier_path);
                holder.pairs.push(pair);
            }
        }
    }
}

impl Pair<'_> {
    /// Whether one of `records` names the earlier file.
    fn is_in(&self, records: Option<&[&DrawRecord]>) -> bool {
        let place = self.drawn.place_in(self.earlier_path);
        records.into_iter().flatten().any(|record| record.files.contains_key(&place))
    }

    /// The earlier values of `fields`, as far as it has them.
    fn values(&self, fields: impl IntoIterator<Item = String>) -> Vec<Kept> {
        let kept = |field: String| {
            let value = pointer::get(&self.earlier, &field)?.clone();
            let file_text = (field == SOPS_BLOCK).then(|| self.earlier_text.clone());
            Some(Kept { object: self.index, field, value, file_text })
        };
        fields.into_iter().filter_map(kept).collect()
    }

    /// The object of the render, with the earlier values in its drawn fields.
    fn restored(&self) -> Value {
        let mut object = self.now.clone();
        for Kept { field, value, .. } in self.values(self.drawn.fields.clone()) {
            pointer::replace(&mut object, &field, value);
        }
        object
    }

    fn is_same_object(&self) -> bool {
        Identity::of(&self.restored()) == Identity::of(&self.earlier)
    }

    /// The fields that differ although they are not drawn, apart from those that a preview cannot compare.
    fn other_differences(&self) -> Vec<String> {
        let now = self.restored();
        let mut fields = pointer::differences(&now, &self.earlier);
        fields.retain(|field| match (pointer::get(&self.earlier, field), pointer::get(&now, field)) {
            (Some(old), Some(new)) => !diff::stands_for_a_secret(old, new),
            _ => true,
        });
        fields
    }
}

/// Adds each other field that was drawn with the same value as one of `kept`. An object that was in no earlier file
/// then gets the password or the CA that it shares with one that was.
fn with_repeats(draw: &Draw, mut kept: Vec<Kept>) -> Vec<Kept> {
    let drawn = |object: usize, field: &str| pointer::get(&draw.objects[object].value, field);
    let mut repeats = Vec::new();
    for (object, DrawnObject { fields, .. }) in draw.objects.iter().enumerate() {
        for field in fields.iter().filter(|field| !kept.iter().any(|it| it.object == object && it.field == **field)) {
            let same = kept.iter().find(|it| drawn(it.object, &it.field) == drawn(object, field));
            repeats.extend(same.map(|same| Kept { object, field: field.clone(), ..same.clone() }));
        }
    }
    kept.append(&mut repeats);
    kept
}

/// Whether each file of the draw was there before, and differs in its drawn fields at most. A hook with a `generateName`
/// may be new, since konfig's first release did not write those.
fn differs_only_at_random(draw: &Draw, pairs: &[Pair]) -> bool {
    let is_accounted_for = |(index, object): (usize, &DrawnObject)| {
        object.file.is_none() || has_generated_name(&object.value) || pairs.iter().any(|pair| pair.index == index)
    };
    draw.objects.iter().enumerate().all(is_accounted_for)
        && pairs.iter().all(|pair| pair.other_differences().is_empty())
}
