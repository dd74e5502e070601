//! An index by namespace, in which an unknown namespace matches every other.
//!
//! A bundle need not name a namespace; its objects then go wherever they are applied.

use std::cell::OnceCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Entries with one key form a chain through `entries`, which spares an allocation for each key.
pub struct Scoped<'a, K, V> {
    entries: Vec<Entry<K, V>>,
    chains: FxHashMap<(K, &'a str), Chain>,
    /// Built for the first lookup that has no namespace.
    anywhere: OnceCell<FxHashMap<K, Vec<usize>>>,
    has_unplaced: bool,
}

struct Entry<K, V> {
    key: K,
    value: V,
    previous: Option<usize>,
}

#[derive(Default)]
struct Chain {
    last: Option<usize>,
    length: usize,
}

impl<'a, K: Copy + Eq + Hash, V> Scoped<'a, K, V> {
    pub fn new() -> Self {
        Scoped { entries: Vec::new(), chains: FxHashMap::default(), anywhere: OnceCell::new(), has_unplaced: false }
    }

    /// An empty `namespace` is an unknown one, here and in lookups.
    pub fn insert(&mut self, key: K, namespace: &'a str, value: V) {
        let chain = self.chains.entry((key, namespace)).or_default();
        chain.length += 1;
        let previous = chain.last.replace(self.entries.len());
        self.entries.push(Entry { key, value, previous });
        self.has_unplaced |= namespace.is_empty();
    }

    pub fn find(&self, key: K, namespace: &'a str) -> impl Iterator<Item = &V> {
        let follow = |chain: &Chain| std::iter::successors(chain.last, |index| self.entries[*index].previous);
        let placed = self.chains_of(key, namespace).flat_map(follow);
        placed.chain(self.everywhere(key, namespace).iter().copied()).map(|index| &self.entries[index].value)
    }

    pub fn count(&self, key: K, namespace: &'a str) -> usize {
        self.chains_of(key, namespace).map(|chain| chain.length).sum::<usize>() + self.everywhere(key, namespace).len()
    }

    fn chains_of(&self, key: K, namespace: &'a str) -> impl Iterator<Item = &Chain> {
        let count = if namespace.is_empty() { 0 } else { 1 + usize::from(self.has_unplaced) };
        [namespace, ""].into_iter().take(count).filter_map(move |namespace| self.chains.get(&(key, namespace)))
    }

    fn everywhere(&self, key: K, namespace: &str) -> &[usize] {
        if !namespace.is_empty() {
            return &[];
        }
        let by_key = self.anywhere.get_or_init(|| {
            let mut by_key = FxHashMap::<K, Vec<usize>>::default();
            self.entries.iter().enumerate().for_each(|(index, entry)| by_key.entry(entry.key).or_default().push(index));
            by_key
        });
        by_key.get(&key).map_or(&[], Vec::as_slice)
    }
}
