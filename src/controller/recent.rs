//! A small cache of results that are costly to make. Callers who want the same one at the same time share the work.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

use super::lock;

const LIFETIME: Duration = Duration::from_secs(600);
const MOST_ENTRIES: usize = 64;
const MOST_BYTES: usize = 32 << 20;

pub struct Recent<T>(Mutex<Vec<Entry<T>>>);

struct Entry<T> {
    key: [u8; 32],
    created: Instant,
    /// The value and its size in bytes.
    cell: Arc<OnceCell<(T, usize)>>,
}

impl<T: Clone> Recent<T> {
    pub fn new() -> Self {
        Recent(Mutex::default())
    }

    /// `make` gives the value and its size. An error is not kept.
    pub async fn get<E>(&self, key: [u8; 32], make: impl Future<Output = Result<(T, usize), E>>) -> Result<T, E> {
        let cell = self.cell(key);
        let value = cell.get_or_try_init(|| make).await.map(|(value, _)| value.clone());
        drop(cell);
        self.trim();
        value
    }

    /// Drops what is old or abandoned, then the least recently used until the rest fits.
    pub fn trim(&self) {
        let (mut count, mut bytes) = (0, 0);
        lock(&self.0).retain(|entry| match entry.cell.get() {
            None => Arc::strong_count(&entry.cell) > 1,
            Some((_, size)) => {
                (count, bytes) = (count + 1, bytes + size);
                entry.created.elapsed() < LIFETIME && count <= MOST_ENTRIES && bytes <= MOST_BYTES
            }
        });
    }

    fn cell(&self, key: [u8; 32]) -> Arc<OnceCell<(T, usize)>> {
        self.trim();
        let mut entries = lock(&self.0);
        let known = entries.iter().position(|entry| entry.key == key).map(|index| entries.remove(index));
        let entry = known.unwrap_or_else(|| Entry { key, created: Instant::now(), cell: Arc::default() });
        let cell = entry.cell.clone();
        entries.insert(0, entry);
        cell
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn get(recent: &Recent<u8>, key: u8, value: Result<u8, ()>, size: usize) -> Result<u8, ()> {
        recent.get([key; 32], async { value.map(|value| (value, size)) }).await
    }

    #[tokio::test]
    async fn a_value_is_made_once_and_an_error_is_not_kept() {
        let recent = Recent::new();
        assert_eq!(get(&recent, 0, Err(()), 1).await, Err(()));
        assert_eq!(get(&recent, 0, Ok(1), 1).await, Ok(1));
        assert_eq!(get(&recent, 0, Ok(2), 1).await, Ok(1));
    }

    #[tokio::test]
    async fn the_least_recently_used_value_makes_room() {
        let recent = Recent::new();
        for key in [0, 1, 0, 2] {
            get(&recent, key, Ok(1), MOST_BYTES / 2).await.unwrap();
        }
        assert_eq!(get(&recent, 0, Ok(2), 1).await, Ok(1));
        assert_eq!(get(&recent, 1, Ok(2), 1).await, Ok(2));
    }
}
