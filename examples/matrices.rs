//! A tour of the four distributed matrices, on who rated which film.
//!
//! Run from the repository's root: `cargo run --example matrices`

use firesteel::prelude::*;

const FILMS: [&str; 4] = ["Alien", "Solaris", "Amélie", "Casablanca"];

fn main() -> firesteel::Result<()> {
    let ctx = Context::new()?;

    // Choose a CoordinateMatrix to build a sparse matrix from records in any order.
    let ratings = ctx.parallelize([
        (0, 0, 5.0),
        (0, 1, 4.0),
        (4, 2, 4.0),
        (4, 3, 5.0),
        (1, 0, 4.0),
        (1, 1, 5.0),
        (1, 3, 1.0),
        (3, 2, 5.0),
    ]);
    let entries = ratings.map(|(viewer, film, stars)| MatrixEntry::new(viewer, film, stars));
    let ratings = CoordinateMatrix::new(&entries);
    println!("Viewer 2 rated nothing, and is a row of zeros:\n{}\n", ratings.to_array()?);

    // Choose a RowMatrix for statistics and decompositions of the columns.
    let viewers = ratings.to_row_matrix();
    println!("Ratings of each film: {}", viewers.column_stats()?.num_nonzeros);
    for pair in viewers.column_similarities()?.entries()?.collect()? {
        let (one, other) = (FILMS[pair.row as usize], FILMS[pair.col as usize]);
        println!("Cosine of {one} and {other}: {:.2}", pair.value);
    }
    let svd = viewers.svd(2)?;
    println!("\nTwo tastes, with singular values {:.2}", svd.singular_values());

    // Choose an IndexedRowMatrix when it matters which row is which.
    for taste in svd.u()?.to_indexed_row_matrix().rows()?.collect()? {
        println!("Viewer {}: {:.2}", taste.index, taste.vector);
    }

    // Choose a BlockMatrix to add or multiply two distributed matrices.
    let blocks = ratings.to_block_matrix();
    let agreement = blocks.multiply(&blocks.transpose())?;
    println!("\nHow much each two viewers agree:\n{}", agreement.to_array()?);
    Ok(())
}
