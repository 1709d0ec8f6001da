//! A hash that is the same in every run and on every machine, and a table of keys built on it.

use std::hash::{Hash, Hasher};

/// The digits of π and of the golden ratio.
const SEED: u64 = 0x243f_6a88_85a3_08d3;
const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// The two halves of a 128-bit product, folded together.
#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

struct Fixed(u64);

macro_rules! as_words {
    ($($method:ident($kind:ty)),+) => {
        $(#[inline(always)]
        fn $method(&mut self, value: $kind) {
            self.write_u64(value as u64);
        })+
    };
}

impl Hasher for Fixed {
    as_words!(write_u8(u8), write_u16(u16), write_u32(u32), write_usize(usize), write_isize(isize));

    #[inline(always)]
    fn write_u64(&mut self, value: u64) {
        self.0 = fold(self.0 ^ value, FACTOR);
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        // The last word may overlap the one before it, so the length goes in too.
        self.0 = self.0.wrapping_add(bytes.len() as u64).rotate_left(23);
        let last = if let Some(&last) = bytes.last_chunk() {
            bytes[..bytes.len() - 1]
                .as_chunks()
                .0
                .iter()
                .for_each(|&word| self.write_u64(u64::from_le_bytes(word)));
            u64::from_le_bytes(last)
        } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last))
        } else {
            bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        self.write_u64(last);
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}

#[inline(always)]
pub(in crate::engine) fn hash_of<K: Hash + ?Sized>(key: &K) -> u64 {
    let mut hasher = Fixed(SEED);
    key.hash(&mut hasher);
    hasher.finish()
}

/// Which of `count` places a hash goes to. Each `level` of splitting is independent of the others,
/// and of the bits that tables use.
#[inline(always)]
pub(super) fn place_of(hash: u64, level: u32, count: usize) -> u32 {
    let mixed = fold(hash ^ SEED.wrapping_mul(u64::from(level) + 1), FACTOR);
    ((u128::from(mixed.wrapping_mul(FACTOR)) * count as u128) >> 64) as u32
}

/// Numbers keys in the order in which they first appear.
///
/// Callers number a whole batch before they use the numbers. Lookups then overlap, instead of each
/// waiting behind the store that depends on the one before.
pub(super) struct KeyIndex<K> {
    /// Open addressing by the hash's top bits, with linear probing. A slot is a key's number.
    ///
    /// A general table spends instructions on being dense. This one is kept so sparse that the
    /// first slot nearly always answers, which makes a lookup twice as fast.
    slots: Vec<u32>,
    shift: u32,
    keys: Vec<K>,
}

/// The number of a key that is absent.
pub(super) const NONE: u32 = u32::MAX;

/// Sixteen slots a key while they take little of the cache, and never under three.
fn slots_for(keys: usize) -> usize {
    (16 * keys).clamp(256, 1 << 15).max(3 * keys).next_power_of_two()
}

/// The number of `key`, or else the free slot where it belongs.
#[inline(always)]
fn probe<K: Hash + Eq>(slots: &[u32], shift: u32, keys: &[K], key: &K) -> Result<u32, usize> {
    let mut slot = (hash_of(key) >> shift) as usize;
    loop {
        let id = slots[slot];
        match keys.get(id as usize) {
            Some(known) if known == key => return Ok(id),
            Some(_) => slot = (slot + 1) & (slots.len() - 1),
            None => return Err(slot),
        }
    }
}

impl<K: Hash + Eq + Clone> KeyIndex<K> {
    pub fn with_capacity(keys: usize) -> Self {
        let mut index = Self { slots: Vec::new(), shift: 0, keys: Vec::with_capacity(keys) };
        index.rebuild(slots_for(keys));
        index
    }

    pub fn keys(&self) -> &[K] {
        &self.keys
    }

    /// The number of `key`, or [`NONE`].
    #[inline(always)]
    pub fn find(&self, key: &K) -> u32 {
        probe(&self.slots, self.shift, &self.keys, key).unwrap_or(NONE)
    }

    /// Replaces `ids` with the numbers of the keys of `pairs`, adding those that are new.
    #[inline(never)]
    pub fn number<V>(&mut self, pairs: &[(K, V)], ids: &mut Vec<u32>) {
        ids.resize(pairs.len(), 0);
        let mut pending = pairs.iter().zip(ids);
        loop {
            // Borrowed once for a run of known keys, the table's fields stay in registers.
            let (slots, shift, keys) = (&self.slots[..], self.shift, &self.keys[..]);
            let (key, id, slot) = loop {
                let Some(((key, _), id)) = pending.next() else { return };
                match probe(slots, shift, keys, key) {
                    Ok(known) => *id = known,
                    Err(slot) => break (key, id, slot),
                }
            };
            *id = self.keys.len() as u32;
            self.slots[slot] = *id;
            self.keys.push(key.clone());
            if self.slots.len() < slots_for(self.keys.len()) {
                self.rebuild(2 * slots_for(self.keys.len()));
            }
        }
    }

    #[cold]
    fn rebuild(&mut self, slots: usize) {
        (self.slots, self.shift) = (vec![NONE; slots], u64::BITS - slots.ilog2());
        for (id, key) in (0..).zip(&self.keys) {
            let mut slot = (hash_of(key) >> self.shift) as usize;
            while self.slots[slot] != NONE {
                slot = (slot + 1) & (slots - 1);
            }
            self.slots[slot] = id;
        }
    }

    /// The keys in order. The index is left empty.
    pub fn take_keys(&mut self) -> Vec<K> {
        self.slots.fill(NONE);
        std::mem::take(&mut self.keys)
    }
}
