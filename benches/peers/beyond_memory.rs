//! Shuffles of generated data that is larger than the memory limit. A wrong result panics.

use firesteel::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::collections::{checksum, digest, mix, text_hash};
use crate::timing::timed;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Work {
    Sort { rows: u64 },
    Group { rows: u64, keys: u64 },
}

impl Work {
    pub fn run(self, ctx: &Context) -> Result<Value> {
        let seconds = match self {
            Self::Sort { rows } => sort(ctx, rows)?,
            Self::Group { rows, keys } => group(ctx, rows, keys)?,
        };
        Ok(json!({"seconds": seconds}))
    }
}

fn sort(ctx: &Context, rows: u64) -> Result<f64> {
    let pairs = ctx.range(0..rows).map(|i| (mix(i), i));
    let (seconds, found) = timed(|| {
        pairs.sort_by_key().tree_aggregate(
            Stretch::default(),
            |stretch, &(key, value)| stretch.then(Stretch::of(key, digest(key, value))),
            Stretch::then,
        )
    })?;
    found.verify(rows, checksum(&pairs, |&(key, value)| digest(key, value))?);
    Ok(seconds)
}

fn group(ctx: &Context, rows: u64, keys: u64) -> Result<f64> {
    // Each string is 100 bytes: its position, ten times over.
    let pairs = ctx.range(0..rows).map(move |i| (mix(i) % keys, format!("{i:010}").repeat(10)));
    let (seconds, (groups, found)) = timed(|| {
        pairs.group_by_key().tree_aggregate(
            (0_usize, Stretch::default()),
            |(groups, total), (key, texts)| {
                let group = texts.iter().fold(Stretch::default(), |group, text| {
                    let position = text[..10].parse().expect("a string starts with its position");
                    group.then(Stretch::of(position, digest(*key, text_hash(text))))
                });
                // There is an order within each group, but none among them.
                (groups + 1, total.then(Stretch { ends: None, ..group }))
            },
            |a, b| (a.0 + b.0, a.1.then(b.1)),
        )
    })?;
    found.verify(rows, checksum(&pairs, |(key, text)| digest(*key, text_hash(text)))?);
    let mut is_used = vec![false; keys as usize];
    (0..rows).for_each(|i| is_used[(mix(i) % keys) as usize] = true);
    assert_eq!(groups, is_used.iter().filter(|&&used| used).count(), "wrong number of groups");
    Ok(seconds)
}

/// A summary of neighbouring rows, whose ranks should ascend.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Stretch {
    rows: u64,
    checksum: u64,
    /// The first rank and the last.
    ends: Option<(u64, u64)>,
    descends: bool,
}

impl Stretch {
    fn of(rank: u64, checksum: u64) -> Self {
        Self { rows: 1, checksum, ends: Some((rank, rank)), descends: false }
    }

    fn then(self, next: Self) -> Self {
        let both = self.ends.zip(next.ends);
        Self {
            rows: self.rows + next.rows,
            checksum: self.checksum.wrapping_add(next.checksum),
            ends: both.map(|(a, b)| (a.0, b.1)).or(self.ends).or(next.ends),
            descends: self.descends || next.descends || both.is_some_and(|(a, b)| a.1 > b.0),
        }
    }

    fn verify(self, rows: u64, checksum: u64) {
        assert!(!self.descends, "rows are out of order");
        assert_eq!((self.rows, self.checksum), (rows, checksum), "wrong count or checksum");
    }
}
