//! Holds random chains of operations to plain iterators. These are unit tests because here buckets
//! and tables are small, so a few thousand rows are enough to split, flush, bypass and merge.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use crate::engine::StorageLevel;
use crate::prelude::*;

type Pair = (u32, String);

#[derive(Clone, Copy, Debug)]
enum Step {
    Rekey(u32),
    Skew,
    Filter,
    Repeat,
    Union,
    Coalesce(usize),
    Repartition(usize),
    Hash(usize),
    Range(usize),
    Persist(StorageLevel),
    Checkpoint,
    Distinct,
    Reduce,
    Group,
    Sort,
    Join(u32, bool, bool),
    Cogroup(u32),
    Subtract(u32),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use Step::*;
    let levels = [StorageLevel::Memory, StorageLevel::MemoryAndDisk, StorageLevel::Disk];
    let step =
        (0..18_usize, 1..9_usize, prop_oneof![1..20_u32, 500..4000_u32], any::<(bool, bool)>())
            .prop_map(move |(kind, n, m, (a, b))| {
                [
                    Rekey(m),
                    Skew,
                    Filter,
                    Repeat,
                    Union,
                    Coalesce(n),
                    Repartition(n),
                    Hash(n),
                    Range(n),
                    Persist(levels[n % 3]),
                    Checkpoint,
                    Distinct,
                    Reduce,
                    Group,
                    Sort,
                    Join(m, a, b),
                    Cogroup(m),
                    Subtract(m),
                ][kind]
            });
    prop::collection::vec(step, 1..6)
}

/// Keys up to `keys`, of which every third is absent and every fifth is there twice.
fn other_side(keys: u32) -> Vec<(u32, u32)> {
    (0..keys).filter(|key| key % 3 > 0).chain((0..keys).step_by(5)).zip(0..).collect()
}

fn groups<V>(pairs: Vec<(u32, V)>) -> BTreeMap<u32, Vec<V>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    pairs.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// Associative, but not commutative.
fn ends(a: String, b: String) -> String {
    a.chars().take(1).chain(b.chars().last()).collect()
}

/// A short text that depends on all of `value`, order included.
fn digest(value: impl std::fmt::Debug) -> String {
    crc32fast::hash(format!("{value:?}").as_bytes()).to_string()
}

impl Step {
    fn on_rdd(self, pairs: &Rdd<Pair>) -> Rdd<Pair> {
        let other = |keys| pairs.context().parallelize_with(other_side(keys), 3);
        match self {
            Self::Rekey(keys) => pairs.map(move |(key, text)| (key.wrapping_mul(31) % keys, text)),
            Self::Skew => pairs.map(|(key, text)| (key % 2 * key, text)),
            Self::Filter => pairs.filter(|pair| pair.0 % 4 > 0),
            Self::Repeat => pairs.flat_map_values(|text| [text.clone(), text + "!"]),
            Self::Union => pairs.union(pairs),
            Self::Coalesce(count) => pairs.coalesce(count),
            Self::Repartition(count) => pairs.repartition(count),
            Self::Hash(count) => pairs.partition_by(&Partitioner::hash(count)),
            Self::Range(count) => pairs.partition_by(&Partitioner::range(pairs, count)),
            Self::Persist(level) => pairs.persist(level),
            Self::Checkpoint => pairs.checkpoint().unwrap(),
            Self::Distinct => pairs.distinct(),
            Self::Reduce => pairs.reduce_by_key(ends),
            Self::Group => pairs.group_by_key().map_values(digest),
            Self::Sort => pairs.sort_by_key(),
            Self::Join(keys, false, false) => {
                pairs.join(&other(keys)).map_values(|(v, w)| digest((Some(v), Some(w))))
            }
            Self::Join(keys, true, false) => {
                pairs.left_outer_join(&other(keys)).map_values(|(v, w)| digest((Some(v), w)))
            }
            Self::Join(keys, false, true) => {
                pairs.right_outer_join(&other(keys)).map_values(|(v, w)| digest((v, Some(w))))
            }
            Self::Join(keys, true, true) => pairs.full_outer_join(&other(keys)).map_values(digest),
            Self::Cogroup(keys) => pairs.cogroup(&other(keys)).map_values(digest),
            Self::Subtract(keys) => pairs.subtract_by_key(&other(keys)),
        }
    }

    fn on_vec(self, mut pairs: Vec<Pair>) -> Vec<Pair> {
        let each = pairs.clone().into_iter();
        match self {
            Self::Rekey(keys) => {
                each.map(|(key, text)| (key.wrapping_mul(31) % keys, text)).collect()
            }
            Self::Skew => each.map(|(key, text)| (key % 2 * key, text)).collect(),
            Self::Filter => each.filter(|pair| pair.0 % 4 > 0).collect(),
            Self::Repeat => {
                each.flat_map(|(key, text)| [(key, text.clone()), (key, text + "!")]).collect()
            }
            Self::Union => each.chain(pairs).collect(),
            Self::Coalesce(_)
            | Self::Repartition(_)
            | Self::Hash(_)
            | Self::Range(_)
            | Self::Persist(_)
            | Self::Checkpoint => pairs,
            Self::Distinct => BTreeSet::from_iter(pairs).into_iter().collect(),
            Self::Reduce => groups(pairs)
                .into_iter()
                .filter_map(|(key, all)| Some((key, all.into_iter().reduce(ends)?)))
                .collect(),
            Self::Group => groups(pairs).into_iter().map(|(key, all)| (key, digest(all))).collect(),
            Self::Sort => {
                pairs.sort_by_key(|pair| pair.0);
                pairs
            }
            Self::Subtract(keys) => {
                let right = groups(other_side(keys));
                each.filter(|pair| !right.contains_key(&pair.0)).collect()
            }
            Self::Cogroup(keys) | Self::Join(keys, ..) => {
                let (mut left, mut right) = (groups(pairs), groups(other_side(keys)));
                let mut output = Vec::new();
                for key in BTreeSet::from_iter(left.keys().chain(right.keys()).copied()) {
                    let (left, right) = (
                        left.remove(&key).unwrap_or_default(),
                        right.remove(&key).unwrap_or_default(),
                    );
                    let Self::Join(_, keep_left, keep_right) = self else {
                        output.push((key, digest((left, right))));
                        continue;
                    };
                    for v in
                        left.iter().map(Some).chain((left.is_empty() && keep_right).then_some(None))
                    {
                        let partners = right
                            .iter()
                            .map(Some)
                            .chain((right.is_empty() && keep_left).then_some(None));
                        output.extend(partners.map(|w| (key, digest((v, w)))));
                    }
                }
                output
            }
        }
    }

    /// Whether the order of its output is specified.
    fn is_ordered(self) -> bool {
        use Step::*;
        matches!(
            self,
            Rekey(_)
                | Skew
                | Filter
                | Repeat
                | Union
                | Coalesce(_)
                | Persist(_)
                | Checkpoint
                | Sort
        )
    }
}

proptest! {
    #![proptest_config(crate::testing::config(120))]

    #[test]
    fn any_chain_matches_plain_iterators_under_any_threads_and_memory_limit(
        rows in prop_oneof![0..30_u32, 1500..5000_u32],
        partitions in 1..8_usize,
        steps in steps(),
        threads in 2..5_usize,
        limit in prop_oneof![Just(0), Just(20_000), Just(200_000_u64)],
    ) {
        let source = |threads, limit| {
            let ctx = Context::builder().threads(threads).memory_limit(limit).build().unwrap();
            ctx.parallelize_with((0..rows).map(|row| (row * 7 % 3001, row.to_string())), partitions)
        };
        let roomy = steps.iter().fold(source(1, 1 << 30), |pairs, step| {
            let output = step.on_rdd(&pairs);
            let (mut ours, mut plain) = (output.collect().unwrap(), step.on_vec(pairs.collect().unwrap()));
            if !step.is_ordered() {
                ours.sort();
                plain.sort();
            }
            assert!(ours == plain, "{step:?} went wrong");
            output
        });
        // The same partitions, in the same order, unless one key's values cannot fit at all.
        let cramped = steps.iter().try_fold(source(threads, limit), |pairs, step| pairs.count().map(|_| step.on_rdd(&pairs)));
        match cramped.and_then(|pairs| pairs.glom().collect()) {
            Ok(partitions) => prop_assert!(partitions == roomy.glom().collect().unwrap()),
            Err(error) => prop_assert!(error.to_string().contains("the values of one key"), "{error}"),
        }
    }
}
