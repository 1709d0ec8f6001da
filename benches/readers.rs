//! How fast the readers turn text into memory, on generated files of about 20 MB.

use std::fmt::Write;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use firesteel::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

const FILE_BYTES: usize = 20 << 20;
const COLUMNS: usize = 20;

/// `first_line`, and then lines of cells until the file is full.
fn text(first_line: &str, separator: &str, cell: fn(&mut Rng, usize) -> String) -> String {
    let (mut text, mut rng) = (format!("{first_line}\n"), Rng::seed_from_u64(1));
    while text.len() < FILE_BYTES {
        let cells = Vec::from_iter((0..COLUMNS).map(|column| cell(&mut rng, column)));
        writeln!(text, "{}", cells.join(separator)).unwrap();
    }
    text
}

fn readers(criterion: &mut Criterion) {
    let ctx = Context::new().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut group = criterion.benchmark_group("read");
    group.throughput(Throughput::Bytes(FILE_BYTES as u64)).sample_size(20);

    let header = Vec::from_iter((0..COLUMNS).map(|column| format!("c{column}"))).join(",");
    let floats = text(&header, ",", |rng, _| format!("{:.6}", rng.random_range(-9.0..9.0)));
    let mixed = text(&header, ",", |rng, column| match (column % 4, rng.random_range(0..2000)) {
        (_, 0..40) => "NA".into(),
        (0, number) => format!("\"city {}\"", number % 100),
        (_, number) => number.to_string(),
    });
    for (name, contents) in [("csv_floats", floats), ("csv_mixed", mixed)] {
        std::fs::write(&file, contents).unwrap();
        group.bench_function(name, |bencher| bencher.iter(|| ctx.read_csv(&file).unwrap()));
    }

    let sparse = text("# sparse", " ", |rng, column| match column {
        0 => rng.random_range(0..2).to_string(),
        _ => format!("{}:{:.4}", 500 * column + rng.random_range(0..500), rng.random::<f64>()),
    });
    std::fs::write(&file, sparse).unwrap();
    group.bench_function("libsvm", |bencher| bencher.iter(|| ctx.read_libsvm(&file).unwrap()));
}

criterion_group!(benches, readers);
criterion_main!(benches);
