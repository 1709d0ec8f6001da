//! A hash join. The smaller side goes into a table, and the larger streams past it.

use super::Bucket;
use super::hash::{KeyIndex, NONE};
use crate::Result;
use crate::engine::batch::{BATCH_LEN, Batch};
use crate::engine::pipeline::Source;
use crate::engine::storage::{Block, total_bytes};
use crate::engine::{Data, HashKey, Portable};

/// Yields `emit` of each pairing within a key, unless both sides are too large. `keep` says whether
/// left and right rows without a partner are emitted too.
pub(in crate::engine) fn join_bucket<K: HashKey, A: Portable, B: Portable, O: Data>(
    bucket: &Bucket<K, A, B>,
    keep: (bool, bool),
    emit: impl Fn(K, Option<A>, Option<B>) -> O + 'static,
) -> Result<Option<Source>> {
    let (left, right) = (total_bytes(&bucket.left), total_bytes(&bucket.right));
    Ok(if !bucket.admits(left.min(right))? {
        None
    } else if left < right {
        Some(Join::start(&bucket.left, &bucket.right, keep, emit)?)
    } else {
        Some(Join::start(&bucket.right, &bucket.left, (keep.1, keep.0), move |key, b, a| {
            emit(key, a, b)
        })?)
    })
}

/// `T` is the type of the values in the table, and `S` that of those that stream.
struct Join<K, T, S, E> {
    index: KeyIndex<K>,
    /// The table's values, each with the next row of the same key.
    rows: Vec<(T, u32)>,
    /// The first row of each key.
    firsts: Vec<u32>,
    /// Whether each key has met a partner, if those that have not are wanted.
    matched: Option<Vec<bool>>,
    keep_streamed: bool,
    blocks: std::vec::IntoIter<Block<(K, S)>>,
    /// The streamed rows in hand, each with its next partner, and how many are done with.
    batch: Batch<(K, S)>,
    partners: Vec<u32>,
    done: usize,
    emit: E,
}

impl<K: HashKey, T: Portable, S: Portable, O: Data, E: Fn(K, Option<T>, Option<S>) -> O + 'static>
    Join<K, T, S, E>
{
    fn start(
        table: &[Block<(K, T)>],
        stream: &[Block<(K, S)>],
        keep: (bool, bool),
        emit: E,
    ) -> Result<Source> {
        let len = table.iter().map(Block::len).sum();
        let (mut index, mut rows, mut ids) =
            (KeyIndex::with_capacity(len), Vec::with_capacity(len), Vec::new());
        for block in table {
            let batch = block.load()?;
            index.number(batch.as_slice(), &mut ids);
            batch.for_each_value(&ids, |id, value| rows.push((value, id)));
        }
        // Linking from the back leaves each key's rows in their order.
        let mut firsts = vec![NONE; index.keys().len()];
        for (row, (_, id_then_next)) in rows.iter_mut().enumerate().rev() {
            *id_then_next = std::mem::replace(&mut firsts[*id_then_next as usize], row as u32);
        }
        let mut join = Self {
            matched: keep.0.then(|| vec![false; firsts.len()]),
            index,
            rows,
            firsts,
            keep_streamed: keep.1,
            blocks: Vec::from(stream).into_iter(),
            batch: Batch::Owned(Vec::new()),
            partners: Vec::new(),
            done: 0,
            emit,
        };
        Ok(Box::new(std::iter::from_fn(move || {
            join.next_batch()
                .map(|batch| batch.map(|batch| Batch::Owned(batch).erase()))
                .transpose()
        })))
    }

    fn next_batch(&mut self) -> Result<Option<Vec<O>>> {
        if self.done == self.partners.len() {
            let Some(block) = self.blocks.next() else { return Ok(self.unmatched()) };
            self.look_up(block.load()?);
        }
        // One row may have any number of partners, so the output is cut off, and taken up again.
        let mut output = Vec::with_capacity(BATCH_LEN);
        let pending =
            self.batch.as_slice()[self.done..].iter().zip(&mut self.partners[self.done..]);
        for ((key, streamed), partner) in pending {
            if *partner == NONE && self.keep_streamed && output.len() < BATCH_LEN {
                output.push((self.emit)(key.clone(), None, Some(streamed.clone())));
            } else if output.len() == BATCH_LEN {
                break;
            }
            while let Some((value, next)) = self.rows.get(*partner as usize) {
                if output.len() == BATCH_LEN {
                    return Ok(Some(output));
                }
                output.push((self.emit)(key.clone(), Some(value.clone()), Some(streamed.clone())));
                *partner = *next;
            }
            self.done += 1;
        }
        Ok(Some(output))
    }

    fn look_up(&mut self, batch: Batch<(K, S)>) {
        self.partners.clear();
        self.partners.extend(batch.as_slice().iter().map(|(key, _)| self.index.find(key)));
        if let Some(matched) = &mut self.matched {
            self.partners
                .iter()
                .filter(|&&id| id != NONE)
                .for_each(|&id| matched[id as usize] = true);
        }
        self.partners
            .iter_mut()
            .for_each(|id| *id = self.firsts.get(*id as usize).copied().unwrap_or(NONE));
        (self.batch, self.done) = (batch, 0);
    }

    /// The table's rows that met no partner, if they are wanted and have not been given yet.
    fn unmatched(&mut self) -> Option<Vec<O>> {
        let mut output = Vec::new();
        for ((key, &first), matched) in
            self.index.keys().iter().zip(&self.firsts).zip(self.matched.take()?)
        {
            let mut row = if matched { NONE } else { first };
            while let Some((value, next)) = self.rows.get(row as usize) {
                output.push((self.emit)(key.clone(), Some(value.clone()), None));
                row = *next;
            }
        }
        Some(output)
    }
}
