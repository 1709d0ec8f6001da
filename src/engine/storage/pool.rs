//! Keeps count of the memory that caches and shuffles hold.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::lock;
use super::machine::usable_memory;

/// A cache, as the pool sees it.
pub(super) trait Evict: Send + Sync {
    /// When it was last used, by [`Pool::now`].
    fn last_used(&self) -> u64;

    /// Takes one whole partition out of memory. False if it has none there.
    fn evict_one(&self) -> bool;
}

pub(in crate::engine) struct Pool {
    /// Worked out when first needed, unless it was set.
    limit: OnceLock<usize>,
    scratch: PathBuf,
    used: AtomicUsize,
    /// The part of `used` that cannot be evicted.
    pinned: AtomicUsize,
    caches: Mutex<Vec<Weak<dyn Evict>>>,
    clock: AtomicU64,
}

/// Bytes that count against the limit until this is dropped.
pub(super) struct Reservation {
    pool: Arc<Pool>,
    bytes: usize,
    pinned: bool,
}

impl Pool {
    pub fn new(limit: Option<u64>, scratch: PathBuf) -> Self {
        let limit = limit.map_or_else(OnceLock::new, |bytes| saturate(bytes).into());
        Self {
            limit,
            scratch,
            used: 0.into(),
            pinned: 0.into(),
            caches: Mutex::default(),
            clock: 0.into(),
        }
    }

    pub fn limit(&self) -> usize {
        *self.limit.get_or_init(|| saturate(usable_memory() / 2))
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    pub(super) fn now(&self) -> u64 {
        self.clock.fetch_add(1, Relaxed)
    }

    pub(super) fn register(&self, cache: Weak<dyn Evict>) {
        let mut caches = lock(&self.caches);
        if caches.len() == caches.capacity() {
            caches.retain(|cache| cache.strong_count() > 0);
        }
        caches.push(cache);
    }

    /// Reserves memory for a shuffle. Shuffle output cannot be evicted, so together it may take only
    /// half of the limit, which leaves caches their chance.
    pub(super) fn reserve_pinned(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        if !add_within(&self.pinned, bytes, self.limit() / 2) {
            return None;
        }
        let mut reservation = self.reserve(bytes, None);
        match &mut reservation {
            Some(reservation) => reservation.pinned = true,
            None => drop(self.pinned.fetch_sub(bytes, Relaxed)),
        }
        reservation
    }

    /// Reserves memory, evicting from the caches that have gone longest unused, except `spared`.
    ///
    /// A cache never evicts from itself. If it did, each scan of one that does not fit would push
    /// out the very partitions that the next scan asks for first, and never get a hit.
    pub(super) fn reserve(
        self: &Arc<Self>,
        bytes: usize,
        spared: Option<&dyn Evict>,
    ) -> Option<Reservation> {
        let claim = || add_within(&self.used, bytes, self.limit());
        if !claim() {
            if bytes > self.limit() {
                return None;
            }
            let mut caches: Vec<_> = lock(&self.caches).iter().filter_map(Weak::upgrade).collect();
            caches.retain(|cache| {
                !spared.is_some_and(|spared| std::ptr::addr_eq(spared, Arc::as_ptr(cache)))
            });
            caches.sort_by_cached_key(|cache| cache.last_used());
            caches.iter().find(|cache| {
                std::iter::from_fn(|| cache.evict_one().then(claim)).any(|claimed| claimed)
            })?;
        }
        Some(Reservation { pool: Arc::clone(self), bytes, pinned: false })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.pool.used.fetch_sub(self.bytes, Relaxed);
        self.pool.pinned.fetch_sub(if self.pinned { self.bytes } else { 0 }, Relaxed);
    }
}

fn add_within(total: &AtomicUsize, bytes: usize, limit: usize) -> bool {
    total
        .fetch_update(Relaxed, Relaxed, |total| {
            total.checked_add(bytes).filter(|&sum| sum <= limit)
        })
        .is_ok()
}

fn saturate(bytes: u64) -> usize {
    bytes.try_into().unwrap_or(usize::MAX)
}
