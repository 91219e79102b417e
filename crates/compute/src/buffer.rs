//! Aligned bytes, recycled through a pool so that ops do not allocate.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

const LINE: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

/// Bytes that start on a cache line, and so can be seen as elements of any type.
#[derive(Clone, Default)]
pub(crate) struct Bytes {
    lines: Vec<Line>,
    len: usize,
}

impl Bytes {
    /// Changes the length. Bytes that come into view hold zeros or what they held before.
    #[inline]
    pub fn set_len(&mut self, len: usize) {
        if len > self.lines.len() * LINE {
            self.lines.resize(len.div_ceil(LINE), Line::zeroed());
        }
        self.len = len;
    }

    #[inline]
    pub fn typed<T: Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.len / size_of::<T>()]
    }

    #[inline]
    pub fn typed_mut<T: Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len / size_of::<T>()]
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.typed()
    }
}

impl DerefMut for Bytes {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        self.typed_mut()
    }
}

thread_local! {
    static POOL: RefCell<Vec<Bytes>> = const { RefCell::new(Vec::new()) };
}

/// Working space borrowed from this thread's pool.
pub(crate) struct Scratch(Bytes);

impl Scratch {
    /// `len` bytes of anything: the caller overwrites them all.
    #[inline]
    pub fn new(len: usize) -> Scratch {
        let mut bytes = POOL.with_borrow_mut(Vec::pop).unwrap_or_default();
        bytes.set_len(len);
        Scratch(bytes)
    }

    pub fn zeros(len: usize) -> Scratch {
        let mut scratch = Scratch::new(len);
        scratch.fill(0);
        scratch
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        POOL.with_borrow_mut(|pool| pool.push(std::mem::take(&mut self.0)));
    }
}

impl Deref for Scratch {
    type Target = Bytes;

    #[inline]
    fn deref(&self) -> &Bytes {
        &self.0
    }
}

impl DerefMut for Scratch {
    #[inline]
    fn deref_mut(&mut self) -> &mut Bytes {
        &mut self.0
    }
}
