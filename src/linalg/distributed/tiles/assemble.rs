//! Puts tiles, and whole matrices, together from pieces.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ndarray::s;

use super::{Grid, Key, Piece, Tile};
use crate::engine::Batches;
use crate::linalg::distributed::is_worth_dense;
use crate::linalg::matrix::{Storage, compress};
use crate::linalg::shape::{check_sparse, zeros};
use crate::linalg::workers::{Workers, cut_slice};
use crate::linalg::{Csr, Matrix};
use crate::{Rdd, Result, cpu};

impl Grid {
    /// Like [`assemble`](Self::assemble), but pieces that repeat each other are added up on the way,
    /// so that the memory follows the tile.
    pub(super) fn assemble_many(
        self,
        key: Key,
        first: Piece,
        rest: impl Iterator<Item = Result<Piece>>,
    ) -> Result<Tile> {
        let (rows, cols) = self.extent(key);
        let most = rows.saturating_mul(cols).saturating_mul(2).max(1 << 16);
        let (mut stored, mut pieces) = (first.stored(), vec![first]);
        for piece in rest {
            if stored > most {
                let Tile { matrix, .. } = self.assemble(key, pieces)?;
                (stored, pieces) =
                    (matrix.num_actives(), vec![Piece::Part { corner: (0, 0), matrix }]);
            }
            let piece = piece?;
            stored += piece.stored();
            pieces.push(piece);
        }
        self.assemble(key, pieces)
    }

    /// Adds up the pieces of a tile. It is dense if one of them is, and they fill enough of it.
    pub(super) fn assemble(self, key: Key, pieces: Vec<Piece>) -> Result<Tile> {
        let shape = self.extent(key);
        let stored = pieces.iter().map(|piece| piece.stored() as u64).sum();
        let has_dense =
            pieces.iter().any(|piece| piece.part().is_some_and(|(_, m)| !m.is_sparse()));
        let wholes =
            pieces.iter().map(|piece| Some(piece.part()?.1).filter(|m| m.shape() == shape));
        let matrix = match wholes.collect::<Option<Vec<_>>>().as_deref() {
            Some([only]) => (*only).clone(),
            Some([a, b]) => a.checked_add(b)?,
            _ if has_dense && is_worth_dense(stored, shape.0 as u64 * shape.1 as u64) => {
                dense_sum(shape, &pieces)?
            }
            _ => sparse_sum(shape, &pieces, Workers::Alone)?,
        };
        Ok(Tile { key, matrix })
    }
}

/// The sum of `pieces`, as one sparse matrix. It is refused as soon as it turns out too large.
pub(in crate::linalg) fn gather_sparse(pieces: &Rdd<Piece>, shape: (u64, u64)) -> Result<Matrix> {
    let stored = AtomicU64::new(0);
    // The pieces, a sorted copy and the whole are held side by side.
    let check =
        |more: u64| check_sparse(shape, shape.0, 4 * (stored.fetch_add(more, Relaxed) + more));
    check(0)?;
    let keep = |piece: Piece| check(piece.stored() as u64).map(|()| piece);
    let partitions = pieces.run("to_matrix", |_, pieces: Batches<Piece>| {
        pieces.items().map(|piece| keep(piece?)).collect::<Result<Vec<_>>>()
    })?;
    let workers = Workers::Of(pieces.context());
    let mut pieces = Vec::from_iter(partitions.into_iter().flatten());
    pieces.sort_by_key(|piece| piece.part().map(|(corner, _)| corner));
    sparse_sum((shape.0 as usize, shape.1 as usize), &pieces, workers)
}

fn dense_sum(shape: (usize, usize), pieces: &[Piece]) -> Result<Matrix> {
    let mut sum = zeros(shape.0 as u64, shape.1 as u64)?;
    for piece in pieces {
        match piece.part().and_then(|(corner, matrix)| Some((corner, matrix.as_array()?))) {
            Some(((row, col), part)) => {
                let mut place = sum.slice_mut(s![row..row + part.nrows(), col..col + part.ncols()]);
                place += &part;
            }
            None => {
                piece.entries().for_each(|(i, j, value)| sum[[i as usize, j as usize]] += value)
            }
        }
    }
    Ok(sum.into())
}

fn sparse_sum(shape: (usize, usize), pieces: &[Piece], workers: Workers<'_>) -> Result<Matrix> {
    let stored = pieces.iter().map(Piece::stored).sum::<usize>();
    check_sparse((shape.0 as u64, shape.1 as u64), shape.0 as u64, stored as u64)?;
    Ok(Matrix::of_rows(
        stack_bands(shape, pieces, workers)
            .unwrap_or_else(|| compress(shape, || pieces.iter().flat_map(Piece::entries))),
    ))
}

/// Joins the pieces without sorting, if they are bands of compressed rows that follow each other.
fn stack_bands(shape: (usize, usize), pieces: &[Piece], workers: Workers<'_>) -> Option<Csr> {
    let band = |piece| match Piece::part(piece)? {
        ((row, 0), Matrix(Storage::Sparse { lines, transposed: false })) => Some((row, &**lines)),
        _ => None,
    };
    let bands = pieces.iter().map(band).collect::<Option<Vec<_>>>()?;
    if !bands.is_sorted_by(|(row, band), (next, _)| row + band.rows() <= *next) {
        return None;
    }
    let mut starts = Vec::with_capacity(shape.0 + 1);
    let mut len = 0;
    for &(row, band) in &bands {
        starts.resize(row, len);
        starts.extend((0..band.rows()).map(|row| len + band.indptr().index(row)));
        len += band.nnz();
    }
    starts.resize(shape.0 + 1, len);
    let (mut indices, mut values) = (cpu::zeros(len), cpu::zeros(len));
    let sizes = || bands.iter().map(|(_, band)| band.nnz());
    let places = cut_slice(&mut indices, sizes()).zip(cut_slice(&mut values, sizes()));
    workers.map(bands.iter().zip(places), |((_, band), (indices, values))| {
        indices.copy_from_slice(band.indices());
        values.copy_from_slice(band.data());
    });
    Some(Csr::new(shape, starts, indices, values))
}
