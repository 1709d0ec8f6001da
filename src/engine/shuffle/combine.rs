//! Folds the values of each key, before a shuffle and after it.

use super::hash::KeyIndex;
use super::{BUCKET_BYTES, Bucket, Outbox};
use crate::Result;
use crate::engine::batch::{Batch, batched};
use crate::engine::pipeline::{Batches, Source};
use crate::engine::storage::estimate;
use crate::engine::{Data, HashKey, Portable};

/// Before a shuffle, a table is emptied at this many keys, to keep it in the cache.
const MAP_SIDE_KEYS: usize = if cfg!(test) { 64 } else { 1 << 16 };
/// If an eighth of a table has filled with hardly a repeat, keys are too many for it to help, and
/// this many rows then go round it.
const BYPASS_ROWS: usize = 32 * MAP_SIDE_KEYS;

/// The three functions of [`Rdd::combine_by_key`](crate::Rdd::combine_by_key).
pub(in crate::engine) struct Combiner<S, A, M> {
    pub start: S,
    pub add: A,
    pub merge: M,
}

struct Table<K, C> {
    index: KeyIndex<K>,
    /// One for each key. Empty only while it is being replaced.
    values: Vec<Option<C>>,
    ids: Vec<u32>,
    /// Since it was last empty.
    rows: usize,
    /// The bytes of input since the table was last measured.
    unmeasured: usize,
}

impl<K: HashKey, C: Portable> Table<K, C> {
    fn new() -> Self {
        Self {
            index: KeyIndex::with_capacity(0),
            values: Vec::new(),
            ids: Vec::new(),
            rows: 0,
            unmeasured: 0,
        }
    }

    #[inline(always)]
    fn add<V: Data>(
        &mut self,
        batch: Batch<(K, V)>,
        start: impl Fn(V) -> C,
        add: impl Fn(C, V) -> C,
    ) {
        let batch = batch.without_gaps();
        self.rows += batch.len();
        self.index.number(batch.as_slice(), &mut self.ids);
        self.values.resize(self.index.keys().len(), None);
        let (values, ids) = (&mut self.values[..], &self.ids[..]);
        batch.for_each_value(ids, |id, value| {
            let place = &mut values[id as usize];
            *place = Some(match place.take() {
                Some(combined) => add(combined, value),
                None => start(value),
            });
        });
    }

    /// The table's size, but only after enough input to have changed it much. Otherwise 0.
    fn bytes_after(&mut self, input_bytes: usize) -> usize {
        self.unmeasured += input_bytes;
        if self.unmeasured < BUCKET_BYTES / 4 {
            return 0;
        }
        self.unmeasured = 0;
        estimate(self.index.keys().iter()) + estimate(self.values.iter())
    }

    fn drain(&mut self) -> impl Iterator<Item = (K, C)> + use<K, C> {
        self.rows = 0;
        self.index
            .take_keys()
            .into_iter()
            .zip(std::mem::take(&mut self.values).into_iter().flatten())
    }
}

/// The map side: sends each key's partial result, not each of its values.
pub(in crate::engine) fn combine_partition<K: HashKey, V: Data, C: Portable>(
    batches: Batches<(K, V)>,
    combiner: &Combiner<impl Fn(V) -> C, impl Fn(C, V) -> C, impl Sized>,
    outbox: &mut Outbox<'_, K, C>,
) -> Result<()> {
    let (mut table, mut bypassing) = (Table::new(), 0_usize);
    for batch in batches {
        let batch = batch?;
        if bypassing > 0 {
            bypassing = bypassing.saturating_sub(batch.len());
            outbox.send(Batch::Owned(batch.map(|(key, value)| (key, (combiner.start)(value)))))?;
            continue;
        }
        // Values need not be serializable, so they are taken to be of a modest size.
        let input_bytes = batch.len()
            * size_of::<(K, V)>().max(if std::mem::needs_drop::<C>() { 256 } else { 0 });
        table.add(batch, &combiner.start, &combiner.add);
        let keys = table.values.len();
        let is_futile = keys >= MAP_SIDE_KEYS / 8 && table.rows - keys < keys / 64;
        if is_futile || keys >= MAP_SIDE_KEYS || table.bytes_after(input_bytes) > BUCKET_BYTES / 2 {
            bypassing = if is_futile { BYPASS_ROWS } else { 0 };
            outbox.send(Batch::Owned(table.drain().collect()))?;
        }
    }
    outbox.send(Batch::Owned(table.drain().collect()))
}

/// The reduce side. Declines a bucket whose results outgrow memory.
pub(in crate::engine) fn combine_bucket<K: HashKey, C: Portable>(
    bucket: &Bucket<K, C, ()>,
    merge: impl Fn(C, C) -> C,
) -> Result<Option<Source>> {
    let mut table = Table::new();
    for block in &bucket.left {
        table.add(block.load()?, |partial| partial, &merge);
        if table.values.len() > 1 && !bucket.admits(table.bytes_after(block.bytes()))? {
            return Ok(None);
        }
    }
    Ok(Some(batched(table.drain())))
}
