//! Random numbers that are looked up by key, not drawn from a stream.
//!
//! A draw depends only on the seed and on what it is for (a row's position, a tree, a node), so it
//! is the same whichever thread or partition asks. The mixing function is SplitMix64's.

/// Names one random draw, and the family of draws below it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key(u64);

impl Key {
    /// The root for one use of a seed. Different purposes give independent draws, so that one seed
    /// can serve a split and the forest that is trained on it.
    pub(crate) fn new(seed: u64, purpose: &str) -> Self {
        purpose.bytes().fold(Self(0).child(seed), |key, byte| key.child(byte.into()))
    }

    #[inline]
    pub(crate) fn child(self, index: u64) -> Self {
        let mut z = self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(z ^ (z >> 31))
    }

    #[inline]
    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    /// Uniform in [0, 1).
    #[inline]
    pub(crate) fn unit(self) -> f64 {
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A Poisson count with the given mean.
    pub(crate) fn poisson(self, mean: f64) -> usize {
        // By inversion, in pieces small enough that no probability underflows.
        let pieces = (mean / 256.0).ceil();
        let invert = |piece| {
            let (mean, mut left) = (mean / pieces, self.child(piece).unit());
            let (mut count, mut chance) = (0, (-mean).exp());
            while left >= chance && chance > 0.0 {
                left -= chance;
                count += 1;
                chance *= mean / count as f64;
            }
            count
        };
        (0..pieces as u64).map(invert).sum()
    }

    /// Uniform in `0..bound`.
    #[inline]
    pub(crate) fn below(self, bound: usize) -> usize {
        ((u128::from(self.0) * bound as u128) >> 64) as usize
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn children_are_the_splitmix64_stream() {
        let mut reference = rand_xoshiro::SplitMix64::seed_from_u64(42);
        for index in 0..100 {
            assert_eq!(Key(42).child(index).bits(), reference.next_u64());
        }
    }
}
