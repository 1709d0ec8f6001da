//! Converts up to eight decimal digits at once.

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// The digits that a text starts with, up to eight.
pub(super) struct Digits {
    /// One digit's value in each byte, the first in the lowest. The bytes after them are arbitrary.
    word: u64,
    pub len: usize,
}

impl Digits {
    #[inline]
    pub fn at(text: &[u8]) -> Option<Self> {
        let word = u64::from_le_bytes(*text.first_chunk()?) ^ (0x30 * EACH_BYTE);
        let above_nine = (word.wrapping_add(0x76 * EACH_BYTE) | word) & (0x80 * EACH_BYTE);
        Some(Self { word, len: above_nine.trailing_zeros() as usize / 8 })
    }

    #[inline]
    pub fn value(&self) -> i64 {
        // The last digit moves to the top byte, and zeros fill in before the first.
        let digits = self.word.unbounded_shl(64 - 8 * self.len as u32);
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        ((fours * 10_000 + (fours >> 32)) & 0xffff_ffff) as i64
    }
}
