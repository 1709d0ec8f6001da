//! Asks the system for memory, and gives it back.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::{Error, Result};

/// A zeroed array on huge pages, where the system offers them. With ordinary pages, each row of a
/// deep node is on a page of its own, and translating addresses takes a quarter of the time.
pub(super) struct Pages<T>(MmapMut, PhantomData<T>);

impl<T: Pod> Pages<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len * size_of::<T>();
        let map = MmapMut::map_anon(bytes).map_err(|cause| {
            Error::data(format!("cannot allocate {bytes} bytes for the binned rows: {cause}"))
        })?;
        // Only a hint, so a refusal changes nothing but speed.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self(map, PhantomData))
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Hands freed memory back to the system.
///
/// glibc keeps the many small buffers of a dropped table, and cannot use them for the few large
/// arrays of training. On narrow files the peak would then be half as much again.
pub(super) fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: `malloc_trim` has no preconditions, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
