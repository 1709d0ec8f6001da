//! Adds PᵀP to an upper triangle, for a panel P of dense rows.
//!
//! faer's product leaves the processor idle while the next panel is read from memory, and wastes a
//! third of its work on the diagonal of a narrow matrix. Here the tiles are one vector high, and
//! the next rows are fetched while these are multiplied.

use ndarray::ArrayView2;
use pulp::{Simd, WithSimd};

use crate::cpu::prefetch;

/// The side of the sums is a multiple of this, the most lanes that a vector has.
pub(super) const PADDING: usize = 8;
/// Vectors across a tile. With a row for each lane, its sums fill three quarters of the registers.
const ACROSS: usize = 3;

pub(super) struct Syrk<'a> {
    /// Row-major and square. Tiles that cross the diagonal write a little below it.
    pub sums: &'a mut [f64],
    pub panel: ArrayView2<'a, f64>,
    /// Where the values of the next panel probably start. It may be empty, as only its address counts.
    pub upcoming: &'a [f64],
    pub scratch: &'a mut Vec<f64>,
}

impl Syrk<'_> {
    pub fn run(self) {
        if !self.panel.is_empty() {
            pulp::Arch::new().dispatch(self);
        }
    }
}

impl WithSimd for Syrk<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { sums, panel, upcoming, scratch } = self;
        let (height, lanes, down) = (panel.nrows(), S::F64_LANES, S::F64_LANES.max(4));
        let side = panel.ncols().next_multiple_of(PADDING);
        let vectors = panel.ncols().next_multiple_of(down) / lanes;
        let bands = pack(simd, panel, vectors, scratch);

        // Each step of each tile fetches a little further, so that all together cover a panel.
        let tiles = vectors.div_ceil(ACROSS) * vectors * lanes / down / 2;
        let stride = panel.ncols().div_ceil(tiles.max(1)).min(PADDING);
        let mut ahead = Ahead { values: upcoming, at: 0, stride, end: panel.len() };
        // The narrow tiles are put at the left, where the triangle has the fewest.
        for end in (1..=vectors).rev().step_by(ACROSS) {
            let first = end.saturating_sub(ACROSS);
            let across = &bands[first * height..end * height];
            for top in (0..end * lanes).step_by(down) {
                let own = &bands[top / lanes * height..];
                let sums = &mut sums[top * side + first * lanes..];
                let (skipped, sizes) = ((top / lanes).saturating_sub(first), (height, side));
                let (across, sums) = (&across[skipped * height..], &mut sums[skipped * lanes..]);
                match end - first - skipped {
                    1 => tile::<S, 1>(simd, own, across, sums, sizes, &mut ahead),
                    2 => tile::<S, 2>(simd, own, across, sums, sizes, &mut ahead),
                    _ => tile::<S, ACROSS>(simd, own, across, sums, sizes, &mut ahead),
                }
            }
        }
    }
}

struct Ahead<'a> {
    values: &'a [f64],
    at: usize,
    stride: usize,
    end: usize,
}

/// Lays the panel out in bands one vector wide, each with a vector for every row, in aligned memory.
#[inline(always)]
fn pack<'a, S: Simd>(
    simd: S,
    panel: ArrayView2<'_, f64>,
    vectors: usize,
    scratch: &'a mut Vec<f64>,
) -> &'a [S::f64s] {
    let (height, width) = panel.dim();
    let len = vectors * height * S::F64_LANES;
    scratch.resize(scratch.len().max(len + PADDING), 0.0);
    let start = scratch.as_ptr().align_offset(64).min(PADDING);
    let bands = S::as_mut_simd_f64s(&mut scratch[start..start + len]).0;
    let values = panel.to_slice().expect("a panel is row-major");
    // Eight rows at a time, so that both sides are read and written in runs.
    for (group, rows) in values.chunks(8 * width).enumerate() {
        for (vector, band) in bands.chunks_exact_mut(height).enumerate() {
            let first = (vector * S::F64_LANES).min(width);
            for (place, row) in band[8 * group..].iter_mut().zip(rows.chunks_exact(width)) {
                *place = match S::as_simd_f64s(&row[first..]) {
                    ([whole, ..], _) => *whole,
                    (_, part) => simd.partial_load_f64s(part),
                };
            }
        }
    }
    bands
}

/// Adds the products of the first few columns of `own` with the first `N` bands of `across`.
#[inline(always)]
fn tile<S: Simd, const N: usize>(
    simd: S,
    own: &[S::f64s],
    across: &[S::f64s],
    sums: &mut [f64],
    (height, side): (usize, usize),
    ahead: &mut Ahead<'_>,
) {
    let (lanes, down) = (S::F64_LANES, S::F64_LANES.max(4));
    let across: [_; N] = std::array::from_fn(|band| &across[band * height..][..height]);
    let own: [_; 4] = std::array::from_fn(|band| &own[band % (down / lanes) * height..][..height]);
    let mut tile = [[simd.splat_f64s(0.0); N]; PADDING];
    let stride = if ahead.at < ahead.end { ahead.stride } else { 0 };
    for row in 0..height {
        prefetch(ahead.values, ahead.at + row * stride);
        for i in 0..down {
            let band: &[f64] = bytemuck::cast_slice(std::slice::from_ref(&own[i / lanes][row]));
            let factor = simd.splat_f64s(band[i % lanes]);
            for j in 0..N {
                tile[i][j] = simd.mul_add_e_f64s(factor, across[j][row], tile[i][j]);
            }
        }
    }
    ahead.at += height * stride;
    for i in 0..down {
        let sums = S::as_mut_simd_f64s(&mut sums[i * side..][..N * lanes]).0;
        for j in 0..N {
            sums[j] = simd.add_f64s(sums[j], tile[i][j]);
        }
    }
}
