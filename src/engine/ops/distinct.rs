//! Operations that treat whole elements as keys.

use std::collections::HashMap;
use std::hash::Hash;

use crate::engine::pipeline::Batches;
use crate::engine::shuffle::hash_of;
use crate::engine::{Data, HashKey, Partitioner, Rdd};
use crate::{Error, Result};

impl<K: HashKey, V: Data> Rdd<(K, V)> {
    /// Each key once.
    #[track_caller]
    pub(super) fn distinct_keys(
        &self,
        name: &'static str,
        partitioner: &Partitioner<K>,
    ) -> Rdd<(K, ())> {
        self.map_values(drop).reduce_as(name, partitioner, |(), _| (), |(), ()| ())
    }
}

impl<T: HashKey> Rdd<T> {
    /// Each element once.
    #[track_caller]
    pub fn distinct(&self) -> Self {
        let keys = self.as_keys();
        keys.distinct_keys("distinct", &keys.default_partitioner()).keys()
    }

    /// The elements that are also in `other`, each once.
    #[track_caller]
    pub fn intersection(&self, other: &Self) -> Self {
        let (left, right) = (self.as_keys(), other.as_keys());
        let partitioner = left.partitioner_with(&right);
        left.distinct_keys("intersection", &partitioner)
            .join(&right.distinct_keys("intersection", &partitioner))
            .keys()
    }

    /// The elements that are not in `other`, repeats included.
    #[track_caller]
    pub fn subtract(&self, other: &Self) -> Self {
        self.as_keys().subtract_by_key(&other.as_keys()).keys()
    }

    /// How often each element occurs.
    #[track_caller]
    pub fn count_by_value(&self) -> Result<HashMap<T, u64>> {
        self.as_keys().count_by_key()
    }

    #[track_caller]
    fn as_keys(&self) -> Rdd<(T, ())> {
        self.map(|item| (item, ()))
    }
}

impl<T: Data + Hash> Rdd<T> {
    /// Estimates the number of distinct elements, by HyperLogLog, in one pass and without a shuffle.
    ///
    /// `relative_sd`, from 0.001 to 0.25, is the standard deviation of the estimate as a share of the
    /// true count. Spark's default is 0.05. A task takes about 1 / `relative_sd`² bytes.
    #[track_caller]
    pub fn count_approx_distinct(&self, relative_sd: f64) -> Result<u64> {
        if !(0.001..=0.25).contains(&relative_sd) {
            return Err(Error::parameter("relative_sd", "between 0.001 and 0.25", relative_sd));
        }
        let bits = (2.0 * (1.04 / relative_sd).log2()).ceil() as u32;
        // A hash's top bits choose a register, which keeps the longest run of zeros after them.
        let sketch = |_, batches: Batches<T>| {
            let mut registers = vec![0_u8; 1 << bits];
            batches.visit(|item| {
                let hash = hash_of(&hash_of(item));
                let register = &mut registers[(hash >> (64 - bits)) as usize];
                *register = (*register).max((hash << bits | 1).leading_zeros() as u8 + 1);
                Ok(())
            })?;
            Ok(registers)
        };
        let merge = |a: Vec<u8>, b: Vec<u8>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
        Ok(self
            .run_and_merge("count_approx_distinct", sketch, merge)?
            .map_or(0, |registers| cardinality(&registers)))
    }
}

/// Ertl's estimator (2017), which needs no table of corrections for small counts.
fn cardinality(registers: &[u8]) -> u64 {
    let size = registers.len() as f64;
    let empty = registers.iter().filter(|&&register| register == 0).count() as f64 / size;
    if empty == 1.0 {
        return 0;
    }
    let powers = std::iter::successors(Some((empty * empty, 1.0)), |&(power, factor)| {
        Some((power * power, 2.0 * factor))
    });
    let for_empty = empty + powers.take(64).map(|(power, factor)| power * factor).sum::<f64>();
    let for_used: f64 = registers.iter().filter(|&&r| r > 0).map(|&r| 0.5_f64.powi(r.into())).sum();
    (size * size / (2.0 * std::f64::consts::LN_2 * (size * for_empty + for_used))).round() as u64
}
