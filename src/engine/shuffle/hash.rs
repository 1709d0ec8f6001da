//! A hash that is the same in every run and on every machine, and a table of keys built on it.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;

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
        fold(self.0, SEED | 1)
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
    table: HashTable<u32>,
    keys: Vec<K>,
}

impl<K: Hash + Eq + Clone> KeyIndex<K> {
    pub fn with_capacity(keys: usize) -> Self {
        Self { table: HashTable::with_capacity(keys), keys: Vec::with_capacity(keys) }
    }

    pub fn keys(&self) -> &[K] {
        &self.keys
    }

    #[inline(always)]
    pub fn find(&self, key: &K) -> Option<u32> {
        self.lookup(hash_of(key), key)
    }

    #[inline(always)]
    fn lookup(&self, hash: u64, key: &K) -> Option<u32> {
        self.table.find(hash, |&id| self.keys[id as usize] == *key).copied()
    }

    /// Replaces `ids` with the numbers of `keys`, adding those that are new.
    #[inline(always)]
    pub fn number<'a>(&mut self, keys: impl ExactSizeIterator<Item = &'a K>, ids: &mut Vec<u32>)
    where
        K: 'a,
    {
        ids.resize(keys.len(), 0);
        keys.enumerate().for_each(|(index, key)| {
            let hash = hash_of(key);
            ids[index] = self.lookup(hash, key).unwrap_or_else(|| self.insert(hash, key));
        });
    }

    #[inline(never)]
    fn insert(&mut self, hash: u64, key: &K) -> u32 {
        let id = self.keys.len() as u32;
        self.keys.push(key.clone());
        self.table.insert_unique(hash, id, |&id| hash_of(&self.keys[id as usize]));
        id
    }

    /// The keys in order. The index is left empty.
    pub fn take_keys(&mut self) -> Vec<K> {
        self.table.clear();
        std::mem::take(&mut self.keys)
    }
}
