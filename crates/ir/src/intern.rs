//! Tables that hold each distinct item once.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::{Equivalent, IndexSet};
use rustc_hash::FxBuildHasher;

/// Clones share their items until one of them adds a new one.
#[derive(Clone, Debug)]
pub(crate) struct Interner<T>(Arc<IndexSet<T, FxBuildHasher>>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner(Arc::default())
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn find<K: Equivalent<T> + Hash + ?Sized>(&self, key: &K) -> Option<u32> {
        self.0.get_index_of(key).map(|index| index as u32)
    }

    pub fn intern(&mut self, item: T) -> u32 {
        self.find(&item).unwrap_or_else(|| Arc::make_mut(&mut self.0).insert_full(item).0 as u32)
    }

    #[inline]
    pub fn get(&self, index: u32) -> &T {
        &self.0[index as usize]
    }
}

impl Interner<Box<str>> {
    pub fn intern_str(&mut self, text: &str) -> u32 {
        self.find(text).unwrap_or_else(|| Arc::make_mut(&mut self.0).insert_full(text.into()).0 as u32)
    }
}
