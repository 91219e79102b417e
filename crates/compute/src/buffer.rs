//! Aligned bytes, recycled through a pool so that ops do not allocate.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use bytes::{Buf, BytesMut};
use pipeloom_base::pages::{HUGE_PAGE, prefer_huge_pages};

const LINE: usize = 64;
/// The most bytes that a [`Slab`] asks the host for at once.
const MAX_SLAB: usize = 16 * HUGE_PAGE;

/// `len` zeros that start at a multiple of `alignment`. The host supplies a large run only as it is touched.
fn aligned_zeros(len: usize, alignment: usize) -> BytesMut {
    let mut bytes = BytesMut::zeroed(len + alignment);
    let start = bytes.as_ptr().addr();
    bytes.advance(start.next_multiple_of(alignment) - start);
    bytes.truncate(len);
    bytes
}

/// Bytes that start on a cache line, and so can be seen as elements of any type.
#[derive(Default)]
pub(crate) struct Bytes {
    room: BytesMut,
    len: usize,
}

impl Bytes {
    /// Changes the length. Bytes that come into view hold zeros or what they held before.
    #[inline]
    pub fn set_len(&mut self, len: usize) {
        if len.max(1) > self.room.len() {
            self.grow(len);
        }
        self.len = len;
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        let mut room = aligned_zeros(len.max(2 * self.room.len()).max(LINE), LINE);
        room[..self.room.len()].copy_from_slice(&self.room);
        self.room = room;
    }

    #[inline]
    pub fn typed<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.room[..self.len])
    }

    #[inline]
    pub fn typed_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.room[..self.len])
    }
}

/// Hands out zeros side by side, so that many small pieces share a huge page.
pub(crate) struct Slab {
    free: BytesMut,
    /// How much to ask the host for when `free` runs out.
    refill: usize,
}

impl Slab {
    /// `total` is about the most that will be taken.
    pub fn new(total: u64) -> Slab {
        Slab { free: BytesMut::new(), refill: total.min(MAX_SLAB as u64) as usize }
    }

    /// At least `len` zeros, in whole cache lines.
    pub fn take(&mut self, len: usize) -> Bytes {
        let len = len.next_multiple_of(LINE);
        if self.free.len() < len {
            let size = self.refill.next_multiple_of(LINE).max(len);
            self.free = aligned_zeros(size, if size >= HUGE_PAGE { HUGE_PAGE } else { LINE });
            prefer_huge_pages(&mut self.free);
        }
        let mut room = self.free.split_to(len);
        // Faulting the page in here keeps two threads from each clearing a huge page for the same place.
        room[0] = 0;
        Bytes { room, len }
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
