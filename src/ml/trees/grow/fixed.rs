//! Fixed-point numbers, whose sums are exact and so do not depend on their order.

use crate::linalg::float::{signed_integer, small_integer};

/// Maps `0.0..=largest` onto integers by a power of two, which rounds nothing but the last place.
#[derive(Clone, Copy)]
pub(super) struct Fixed {
    scale: f64,
}

impl Fixed {
    /// The finest scale at which `largest` maps to at most 2^`bits`.
    pub fn new(largest: f64, bits: u32) -> Self {
        // `largest` is below 2^exponent.
        let exponent = (largest.to_bits() >> 52) as i64 - 1022;
        let power = (i64::from(bits) - exponent).min(1022);
        Self { scale: f64::from_bits(((power + 1023) as u64) << 52) }
    }

    /// The finest scale at which `count` values of up to `largest` add up to less than 2⁶³.
    pub fn for_sum(largest: f64, count: u64) -> Self {
        Self::new(largest, 63 - bits_of(count))
    }

    #[inline(always)]
    pub fn encode(self, value: f64) -> u64 {
        (value * self.scale) as i64 as u64
    }

    /// Never zero, so that no side of a cut is weightless.
    #[inline(always)]
    pub fn encode_weight(self, weight: f64) -> u64 {
        self.encode(weight).max(1)
    }

    /// [`encode`](Self::encode) for scales of at most 52 bits.
    #[inline(always)]
    pub fn encode_small(self, value: f64) -> u64 {
        small_integer(value * self.scale)
    }

    /// [`encode_small`](Self::encode_small) for a value of either sign, in two's complement.
    #[inline(always)]
    pub fn encode_signed(self, value: f64) -> u64 {
        signed_integer(value * self.scale)
    }

    /// What the integer 1 stands for.
    pub fn unit(self) -> f64 {
        1.0 / self.scale
    }
}

/// The number of bits that `count` takes.
pub(super) fn bits_of(count: u64) -> u32 {
    u64::BITS - count.leading_zeros()
}
