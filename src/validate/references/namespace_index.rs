//! An index by key and namespace, in which an unknown namespace matches every namespace.
//!
//! A namespace is unknown if neither an object nor its app names one. The object then lands in whichever namespace it
//! is applied to.

use std::cell::OnceCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The entries that share a key and a namespace form a linked list through `entries`, which saves allocating a `Vec`
/// for each key. All entries must be inserted before the first lookup.
pub struct NamespaceIndex<'a, K, V> {
    entries: Vec<Entry<K, V>>,
    chains: FxHashMap<(K, &'a str), Chain>,
    /// The indexes into `entries` for each key, whatever the namespace. It is built by the first lookup with an unknown
    /// namespace.
    by_key_alone: OnceCell<FxHashMap<K, Vec<usize>>>,
    /// Whether any entry has an unknown namespace. If none has, a lookup need not search for those.
    has_unknown_namespace: bool,
}

struct Entry<K, V> {
    key: K,
    value: V,
    /// The index of the entry before this one in its chain.
    previous: Option<usize>,
}

#[derive(Default)]
struct Chain {
    last: Option<usize>,
    length: usize,
}

impl<'a, K: Copy + Eq + Hash, V> NamespaceIndex<'a, K, V> {
    pub fn new() -> Self {
        NamespaceIndex {
            entries: Vec::new(),
            chains: FxHashMap::default(),
            by_key_alone: OnceCell::new(),
            has_unknown_namespace: false,
        }
    }

    /// An empty `namespace` is an unknown one, here and in lookups.
    pub fn insert(&mut self, key: K, namespace: &'a str, value: V) {
        let chain = self.chains.entry((key, namespace)).or_default();
        chain.length += 1;
        let previous = chain.last.replace(self.entries.len());
        self.entries.push(Entry { key, value, previous });
        self.has_unknown_namespace |= namespace.is_empty();
    }

    pub fn find(&self, key: K, namespace: &'a str) -> impl Iterator<Item = &V> {
        let follow = |chain: &Chain| std::iter::successors(chain.last, |index| self.entries[*index].previous);
        let chained = self.chains_of(key, namespace).flat_map(follow);
        chained.chain(self.in_any_namespace(key, namespace).iter().copied()).map(|index| &self.entries[index].value)
    }

    pub fn count(&self, key: K, namespace: &'a str) -> usize {
        self.chains_of(key, namespace).map(|chain| chain.length).sum::<usize>()
            + self.in_any_namespace(key, namespace).len()
    }

    /// For a known `namespace`, its chain and that of the unknown namespace. For an unknown one, nothing.
    fn chains_of(&self, key: K, namespace: &'a str) -> impl Iterator<Item = &Chain> {
        let mut chains = [None, None];
        if !namespace.is_empty() {
            chains[0] = self.chains.get(&(key, namespace));
            if self.has_unknown_namespace {
                chains[1] = self.chains.get(&(key, ""));
            }
        }
        chains.into_iter().flatten()
    }

    /// For an unknown `namespace`, the indexes of all entries with `key`. For a known one, nothing.
    fn in_any_namespace(&self, key: K, namespace: &str) -> &[usize] {
        if !namespace.is_empty() {
            return &[];
        }
        let by_key = self.by_key_alone.get_or_init(|| {
            let mut by_key = FxHashMap::<K, Vec<usize>>::default();
            for (index, entry) in self.entries.iter().enumerate() {
                by_key.entry(entry.key).or_default().push(index);
            }
            by_key
        });
        by_key.get(&key).map_or(&[], Vec::as_slice)
    }
}
