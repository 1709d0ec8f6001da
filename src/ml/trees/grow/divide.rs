//! Divides a node's rows between its children.

use super::histogram::Bin;
use super::tally::Sample;
use crate::cpu::{bit_mask, cells, low_bits, pick, vectorized};
use crate::ml::trees::binning::{BinMatrix, Binned, Home};

/// [`partition`] by the bins of a feature that is stored for every row.
#[inline(always)]
pub(super) fn divide_dense<S: Sample>(
    data: &Binned,
    home: Home,
    samples: &mut [S],
    spare: &mut [S],
    is_right: impl Fn(u16) -> bool,
) -> usize {
    match home {
        Home::Narrow(at) => divide_by(&data.narrow, at, samples, spare, is_right),
        Home::Wide(at) => divide_by(&data.wide, at, samples, spare, is_right),
        Home::Sparse(_) => unreachable!("categorical features are stored dense"),
    }
}

#[inline(always)]
fn divide_by<B: Bin, S: Sample>(
    matrix: &BinMatrix<B>,
    column: u32,
    samples: &mut [S],
    spare: &mut [S],
    is_right: impl Fn(u16) -> bool,
) -> usize {
    let view = matrix.view_for(samples.len());
    let (bins, step) = (view.column(column), view.row_step);
    partition(samples, spare, move |_, row| is_right(bins[row as usize * step].into()))
}

/// Moves the samples that go left to the front, keeping both sides in row order, and returns how
/// many they are. `spare` must be as long.
///
/// The sides of 64 samples are first gathered in a word. Then nothing branches on a side, and no
/// store waits for a load (see `histogram`).
#[inline(never)]
pub(super) fn partition<S: Sample>(
    samples: &mut [S],
    spare: &mut [S],
    is_right: impl FnMut(usize, u32) -> bool,
) -> usize {
    let (all, rights) = (cells(samples), cells(spare));
    let left = vectorized(
        #[inline(always)]
        move || {
            let (mut left, mut right, mut is_right) = (0, 0, is_right);
            for chunk in all.chunks(64) {
                let (first, sample) = (left + right, |at: usize| chunk[at].get());
                let sides =
                    bit_mask((0..chunk.len()).map(|at| is_right(first + at, sample(at).row())));
                right += pick(sides, &rights[right..], sample);
                left += pick(!sides & low_bits(chunk.len()), &all[left..], sample);
            }
            left
        },
    );
    let rights = &mut samples[left..];
    rights.copy_from_slice(&spare[..rights.len()]);
    left
}

/// [`partition`] for bare row numbers, which AVX-512 deals out sixteen at a time. `fetch` is told of
/// some rows before `is_right` is asked.
pub(super) fn partition_rows(
    rows: &mut [u32],
    spare: &mut [u32],
    fetch: impl Fn(usize),
    is_right: impl Fn(usize) -> bool,
) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V4::try_new() {
        return simd.vectorize(
            #[inline(always)]
            move || deal(simd, rows, spare, fetch, is_right),
        );
    }
    let _ = fetch;
    partition(rows, spare, |_, row| is_right(row as usize))
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn deal(
    simd: pulp::x86::V4,
    rows: &mut [u32],
    spare: &mut [u32],
    fetch: impl Fn(usize),
    is_right: impl Fn(usize) -> bool,
) -> usize {
    use pulp::cast;
    const BLOCK: usize = 256;
    let (mut left, mut right, mut sides) = (0, 0, [0_u8; BLOCK]);
    while rows.len() - (left + right) >= 16 {
        let rest = &rows[left + right..];
        let (block, next) = rest.split_at(BLOCK.min(rest.len() / 16 * 16));
        // Rows that are close together share their cache lines.
        let span = (block[block.len() - 1] - block[0]) as usize;
        let step = (32 * BLOCK / span).max(1);
        next[..BLOCK.min(next.len())].iter().step_by(step).for_each(|&row| fetch(row as usize));
        for (sides, rows) in sides.as_chunks_mut::<16>().0.iter_mut().zip(block.as_chunks::<16>().0)
        {
            for (side, &row) in sides.iter_mut().zip(rows) {
                *side = is_right(row as usize).into();
            }
        }
        for &sides in sides[..block.len()].as_chunks::<16>().0 {
            let these: [u32; 16] = *rows[left + right..].first_chunk().expect("the block has them");
            let mask =
                simd.sse2._mm_movemask_epi8(simd.sse2._mm_slli_epi16::<7>(cast(sides))) as u16;
            let picked = |mask| -> [u32; 16] {
                cast(simd.avx512f._mm512_maskz_compress_epi32(mask, cast(these)))
            };
            // Whole vectors are stored. Their ends cover only rows that have been dealt.
            rows[left..][..16].copy_from_slice(&picked(!mask));
            spare[right..][..16].copy_from_slice(&picked(mask));
            right += mask.count_ones() as usize;
            left += mask.count_zeros() as usize;
        }
    }
    for at in left + right..rows.len() {
        let (row, side) = (rows[at], is_right(rows[at] as usize));
        (rows[left], spare[right]) = (row, row);
        (left, right) = (left + usize::from(!side), right + usize::from(side));
    }
    rows[left..].copy_from_slice(&spare[..right]);
    left
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::config(100))]

        #[test]
        fn both_partitions_are_stable(sides in prop::collection::vec(any::<bool>(), 0..700)) {
            let rows = Vec::from_iter(0..sides.len() as u32);
            let (right, left): (Vec<u32>, Vec<u32>) =
                rows.iter().partition(|&&row| sides[row as usize]);
            let (mut first, mut second, mut spare) = (rows.clone(), rows.clone(), rows);
            prop_assert_eq!(partition(&mut first, &mut spare, |at, _| sides[at]), left.len());
            prop_assert_eq!(partition_rows(&mut second, &mut spare, drop, |row| sides[row]), left.len());
            prop_assert_eq!(&first, &[left, right].concat());
            prop_assert_eq!(first, second);
        }
    }
}
