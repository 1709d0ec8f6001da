//! Processor features that kernels use: vector instructions chosen at run time, prefetching and
//! huge pages.

use std::cell::Cell;

/// Runs `kernel`, compiled for the widest vector instructions that this processor has.
///
/// Only what is inlined into it benefits, so mark the closure and its callees `#[inline(always)]`.
/// The `FnOnce` bound matters: any other closure would be called through a shim that is not inlined.
#[inline(always)]
pub(crate) fn vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(kernel)
}

/// Starts loading `items[index]` into the cache. The index need not be in range.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// `len` zeros. Many of them are put on huge pages where the system offers those, since filling
/// ordinary pages spends more time on page faults than on the values.
pub(crate) fn zeros<T: bytemuck::Zeroable>(len: usize) -> Vec<T> {
    let items = bytemuck::zeroed_vec::<T>(len);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = items.as_ptr().cast::<u8>().align_offset(HUGE_PAGE);
        let bytes = size_of_val(&items[..]).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            let start = items.as_ptr().wrapping_byte_add(skipped).cast_mut().cast();
            #[allow(unsafe_code)]
            // SAFETY: the range lies within `items`, and this advice never changes its contents.
            unsafe {
                libc::madvise(start, bytes, libc::MADV_HUGEPAGE);
            }
        }
    }
    items
}

/// The positions of the set bits of `word`, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut word: u64) -> impl ExactSizeIterator<Item = u32> {
    (0..word.count_ones()).map(move |_| {
        let position = word.trailing_zeros();
        word &= word.wrapping_sub(1);
        position
    })
}

/// A word with one bit for each of up to 64 `flags`.
#[inline(always)]
pub(crate) fn bit_mask(flags: impl DoubleEndedIterator<Item = bool>) -> u64 {
    let mut word = 0;
    for flag in flags.rev() {
        word = word + word + u64::from(flag);
    }
    word
}

/// Writes `item(position)` to the front of `out` for each set bit of `word`. Returns how many.
#[inline(always)]
pub(crate) fn pick<T>(mut word: u64, out: &[Cell<T>], item: impl Fn(usize) -> T) -> usize {
    let count = word.count_ones() as usize;
    for place in &out[..count] {
        place.set(item(word.trailing_zeros() as usize));
        word &= word - 1;
    }
    count
}

/// Lets [`pick`] read and write the same slice.
#[inline(always)]
pub(crate) fn cells<T>(items: &mut [T]) -> &[Cell<T>] {
    Cell::from_mut(items).as_slice_of_cells()
}

/// A word with the lowest `count` bits set, from 1 to 64.
#[inline(always)]
pub(crate) fn low_bits(count: usize) -> u64 {
    u64::MAX >> (64 - count)
}
