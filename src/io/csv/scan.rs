//! One parallel pass over a file, which finds where its batches start and what its columns hold.
//!
//! A partition takes the rows that start in its share of the bytes. It cannot know whether the
//! first line break there is inside quotes, so it assumes not. The guess is right exactly if the
//! partition before it ended at that place; if not, the partition is read again from the right one.

use std::ops::Range;

use rayon::prelude::*;

use super::column::{Column, Draft};
use super::layout::Layout;
use super::records::Records;
use super::tally::Tally;
use crate::engine::slice_bounds;
use crate::io::input::Fault;
use crate::{Context, Result};

/// How many partitions each thread reads before the guesses are checked and faults are reported.
const PARTITIONS_PER_ROUND: usize = 16;

/// Whole rows, at least one, that make one batch.
pub(super) struct Stretch {
    pub range: Range<u64>,
    /// One for each column, if they are kept.
    pub drafts: Vec<Draft>,
}

pub(super) struct Scan<'a> {
    pub layout: &'a Layout,
    pub columns: &'a [Column],
    pub partitions: usize,
    pub keep_drafts: bool,
}

struct Part {
    stretches: Vec<Stretch>,
    tallies: Vec<Tally>,
    /// Where the next partition's first row starts.
    end: u64,
}

impl Scan<'_> {
    /// The stretches of each partition, and a tally of each column.
    pub fn run(&self, context: &Context) -> Result<(Vec<Vec<Stretch>>, Vec<Tally>)> {
        let input = &self.layout.input;
        let mut partitions = Vec::with_capacity(self.partitions);
        let mut tallies = vec![Tally::default(); self.columns.len()];
        let mut start = self.layout.start;
        while partitions.len() < self.partitions {
            let round = partitions.len()
                ..self.partitions.min(partitions.len() + PARTITIONS_PER_ROUND * context.threads());
            let guess = |records: &mut Records, partition| {
                let start = input.line_start(self.share(partition).start).ok()?;
                Some((start, self.read(records, partition, start)))
            };
            let scratch = || Records::new(self.layout.delimiter);
            let guesses: Vec<_> =
                context.install(|| round.into_par_iter().map_init(scratch, guess).collect());

            for guess in guesses {
                let part = match guess {
                    Some((guessed, part)) if guessed == start => part,
                    _ => self.read(&mut scratch(), partitions.len(), start),
                };
                let part = part.map_err(|fault| input.locate(fault))?;
                tallies.iter_mut().zip(part.tallies).for_each(|(all, more)| all.merge(more));
                partitions.push(part.stretches);
                start = part.end;
            }
        }
        Ok((partitions, tallies))
    }

    fn share(&self, partition: usize) -> Range<u64> {
        let Layout { ref input, start, .. } = *self.layout;
        let share = slice_bounds(input.end() - start, self.partitions, partition);
        start + share.start..start + share.end
    }

    fn read(&self, records: &mut Records, partition: usize, mut start: u64) -> Result<Part, Fault> {
        let stop = self.share(partition).end;
        let mut stretches = Vec::new();
        let mut tallies = vec![Tally::default(); self.columns.len()];
        while start < stop {
            // Equal steps leave no small batch at the end.
            let (rest, batch) = (stop - start, self.layout.batch_bytes());
            let step = rest / ((rest + batch / 2) / batch).max(1);
            let drafts = self.layout.read_batch(records, start..start + step, |records| {
                let columns = self.columns.iter().zip(&mut tallies);
                first_fault(columns.map(|(column, tally)| column.draft(records, tally)))
            })?;
            if records.len() > 0 {
                let drafts = if self.keep_drafts { drafts } else { Vec::new() };
                stretches.push(Stretch { range: start..records.end(), drafts });
            }
            start = records.end();
        }
        Ok(Part { stretches, tallies, end: start })
    }
}

/// All the values or, of the faults, the one that comes first in the file.
pub(super) fn first_fault<T>(
    results: impl Iterator<Item = Result<T, Fault>>,
) -> Result<Vec<T>, Fault> {
    let mut values = Vec::with_capacity(results.size_hint().0);
    let faults = results.filter_map(|result| result.map(|value| values.push(value)).err());
    faults.min_by_key(Fault::offset).map_or(Ok(values), Err)
}
