//! The training rows, ready for passes.

use super::inputs::Values;
use super::{Block, Terms};
use crate::engine::random::Key;
use crate::engine::{Items, Portable, StorageLevel};
use crate::linalg::BLOCK_BYTES;
use crate::ml::data::{Encoded, Examples};
use crate::{Rdd, Result};

/// The most partial results of a pass: enough for as many cores.
const MOST_GROUPS: usize = 64;
/// The numbers that all partial results of a pass may hold, unless two alone hold more.
const MOST_HELD: usize = 4 << 20;
/// The operations that repay handing a task to another thread.
const LEAST_WORK: f64 = 3e4;

#[derive(Clone)]
pub(in crate::ml::linear) struct Rows {
    pub blocks: Rdd<Block>,
    /// How many there are. For a sample, how many are expected.
    pub count: f64,
    /// The number of terms.
    pub width: usize,
    /// The values that a row stores, on average. Until the survey, all of them.
    pub stored: f64,
}

impl Rows {
    pub fn new(data: &Encoded, terms: &Terms) -> Self {
        let (width, terms) = (terms.len(), terms.clone());
        let blocks = data.examples().try_map_ref("encode terms", move |block: &Examples| {
            Ok(Block {
                first_row: block.first_row,
                inputs: terms.encode(&block.features, block.labels.len()),
                labels: Values(block.labels.clone()),
                weights: block.weights.clone().map(Values),
            })
        });
        Self { blocks, count: data.rows() as f64, width, stored: width as f64 }
    }

    pub fn is_sparse(&self) -> bool {
        self.stored < 0.7 * self.width as f64
    }

    /// The same rows, computed only once.
    pub fn kept(self) -> Self {
        Self { blocks: self.blocks.persist(StorageLevel::MemoryAndDisk), ..self }
    }

    pub fn map(
        &self,
        name: &'static str,
        f: impl Fn(&Block) -> Block + Send + Sync + 'static,
    ) -> Self {
        Self { blocks: self.blocks.try_map_ref(name, move |block| Ok(f(block))), ..*self }
    }

    /// The rows of a model without features, apart from its `offset`.
    pub fn with_only(&self, offset: Option<usize>) -> Self {
        let width = usize::from(offset.is_some());
        Self {
            width,
            stored: width as f64,
            ..self.map("drop features", move |b| b.with_only(offset))
        }
    }

    /// Each row with probability `share`, by its position.
    pub fn sample(&self, share: f64, key: Key) -> Self {
        let full = (BLOCK_BYTES as f64 / (8.0 * (self.stored + 1.0))).max(256.0) as usize;
        let gather = move |_, mut blocks: Items<Block>| {
            Ok(std::iter::from_fn(move || {
                let (mut parts, mut height) = (Vec::new(), 0);
                // Waiting for more would hold too many of the source's blocks.
                while height < full && parts.len() < 16 {
                    let block = match blocks.next() {
                        Some(Ok(block)) => block,
                        Some(Err(error)) => return Some(Err(error)),
                        None => break,
                    };
                    let is_drawn =
                        |&row: &usize| key.child(block.first_row + row as u64).unit() < share;
                    let rows = Vec::from_iter((0..block.labels.len()).filter(is_drawn));
                    height += rows.len();
                    parts.extend((!rows.is_empty()).then_some((block, rows)));
                }
                (height > 0).then(|| Ok(Block::gather(&parts)))
            }))
        };
        Self {
            blocks: self.blocks.stream("sample rows", gather),
            count: self.count * share,
            ..*self
        }
    }

    /// One pass, whose result holds `size` numbers and which takes `work` operations a row.
    pub fn fold<A: Portable>(
        &self,
        name: &'static str,
        (size, work): (usize, f64),
        start: impl Fn() -> A + Sync,
        add: impl Fn(&mut A, &Block) + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        // A group must also repay making and merging its result.
        let worthwhile = self.count * (work + 8.0) / (LEAST_WORK + 4.0 * size as f64);
        let groups =
            (worthwhile as usize).clamp(1, (MOST_HELD / size.max(1)).clamp(2, MOST_GROUPS));
        let add = |result: &mut A, block: &Block| {
            add(result, block);
            Ok(())
        };
        self.blocks.fold_in_groups(name, 1 << groups.ilog2(), start, add, merge)
    }
}
