//! Writes labelled points as LIBSVM text.

use std::path::Path;

use crate::io::sealed;
use crate::io::spool::{self, Piece, push_index, push_number};
use crate::linalg::{BLOCK_BYTES, LabeledPoint};
use crate::{Error, Rdd, Result};

/// Saves labelled points in the form that [`read_libsvm`](crate::io::ReadFiles::read_libsvm) reads.
///
/// ```
/// use firesteel::prelude::*;
///
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("points.libsvm");
/// let points = Context::new()?.parallelize([LabeledPoint::new(1.0, [0.5, 0.0, 2.0])]);
/// points.save_as_libsvm_file(&path)?;
/// assert_eq!(std::fs::read_to_string(&path)?, "1 1:0.5 3:2\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait SaveLibsvm: sealed::Sealed {
    /// Writes one file, whole or not at all, in order and in bounded memory. It is compressed if its
    /// name ends in `.gz` or `.zst`.
    ///
    /// Indices count from 1. Zeros are left out, except in the last place of a partition's first
    /// point, which so records the width. An infinite value, or a label that is not finite, is an
    /// error, since it could not be read back.
    #[track_caller]
    fn save_as_libsvm_file(&self, path: impl AsRef<Path>) -> Result<()>;
}

impl SaveLibsvm for Rdd<LabeledPoint> {
    fn save_as_libsvm_file(&self, path: impl AsRef<Path>) -> Result<()> {
        let pieces = self.stream("format points", |partition, points| {
            let (mut points, mut widest) = (points.enumerate().peekable(), 0);
            Ok(std::iter::from_fn(move || {
                points.peek()?;
                let (mut text, mut lines) = (Vec::new(), 0);
                while text.len() < BLOCK_BYTES && let Some((row, point)) = points.next() {
                    let refusal = |problem| {
                        Error::data(format!("point {row} of partition {partition} {problem}, which LIBSVM cannot hold"))
                    };
                    if let Err(error) = point.and_then(|p| push_line(&mut text, &p, &mut widest).map_err(refusal)) {
                        return Some(Err(error));
                    }
                    lines += 1;
                }
                Some(Ok(Piece { lanes: vec![text], lines }))
            }))
        });
        spool::save(&pieces, path.as_ref(), |_| Vec::new())
    }
}

/// `widest` is the width that the lines so far show.
fn push_line(text: &mut Vec<u8>, point: &LabeledPoint, widest: &mut usize) -> Result<(), String> {
    let LabeledPoint { label, features } = point;
    if !label.is_finite() {
        return Err(format!("has the label {label}"));
    }
    push_number(text, *label, b' ');
    let size = features.size();
    let last_zero = (size > *widest && features[size - 1] == 0.0).then(|| (size - 1, 0.0));
    *widest = size.max(*widest);
    for (index, value) in features.view().nonzeros().chain(last_zero) {
        if value.is_infinite() {
            return Err(format!("has an infinite value at index {index}"));
        }
        push_index(text, index as u64, b':');
        push_number(text, value, b' ');
    }
    text.pop();
    text.push(b'\n');
    Ok(())
}
