//! A hint to the host's memory manager.

/// The size of a huge page on x86-64, and on AArch64 with 4 KiB pages.
pub const HUGE_PAGE: usize = 2 << 20;

/// Asks for huge pages behind memory that is about to be filled. With small pages, a run on large tensors spends
/// most of its time in page faults.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn prefer_huge_pages<T>(memory: &mut [T]) {
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
    let len = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range is page-aligned and inside `memory`, and this advice changes neither its contents nor
        // whether it is mapped. A refusal only costs speed.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages<T>(_memory: &mut [T]) {}
