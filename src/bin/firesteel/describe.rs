//! `firesteel describe`

use std::path::PathBuf;

use clap::Args;
use firesteel::io::Format;
use firesteel::ml::Correlations;
use firesteel::prelude::*;
use serde_json::{Value, json};

use crate::args::Dialect;
use crate::failure::Failure;
use crate::report::Report;
use crate::session::Session;

/// The correlations of more columns are too many to read, and slow to find.
const CORRELATED_COLUMNS: usize = 1000;
/// A sparse file's columns are described if it has at most this many places for each nonzero...
const PLACES_PER_VALUE: u128 = 20;
/// ...or no more places than this.
const FEW_PLACES: u128 = 100_000;

#[derive(Args)]
pub struct Options {
    /// A CSV, Parquet, LIBSVM or Matrix Market file
    data: PathBuf,
    /// Read these columns as text, even if they hold numbers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    #[command(flatten)]
    dialect: Dialect,
}

pub fn run(session: &mut Session, options: &Options) -> Result<Report, Failure> {
    let mut report = Report::new(session.json);
    let (context, path) = (session.context.clone(), &options.data);
    let table = match Format::of(path)? {
        Format::Libsvm | Format::MatrixMarket if !options.categorical.is_empty() => {
            return Err(Failure::Usage(
                "this file has no named columns; leave out --categorical".into(),
            ));
        }
        Format::Libsvm => {
            let file = context.read_libsvm(path)?;
            session.lap("read");
            let counts = file.points().map(|point| [1, point.features.num_nonzeros() as u64]);
            let [rows, nonzeros] = counts.fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]])?;
            let shape = (rows, file.width() as u64);
            outline(&mut report, shape, file.index_base(), nonzeros).then(|| file.to_table())
        }
        Format::MatrixMarket => {
            let file = context.read_matrix_market(path)?;
            session.lap("read");
            let entries = file.to_coordinate_matrix().entries()?;
            let nonzeros = entries.filter(|entry| entry.value != 0.0).count()?;
            outline(&mut report, file.shape(), 1, nonzeros).then(|| file.to_row_matrix().to_table())
        }
        _ => {
            let table = context
                .read_table_with(path, &options.dialect.options().text(&options.categorical));
            session.lap("read");
            Some(table)
        }
    };
    match table {
        Some(table) => describe_columns(session, &mut report, &table?)?,
        None => {
            session.notify(&["the matrix is too wide or too sparse to describe each column".into()])
        }
    }
    session.lap("describe");
    Ok(report)
}

/// Reports the size of a matrix, and returns whether its columns are worth describing.
fn outline(report: &mut Report, (rows, width): (u64, u64), base: u32, nonzeros: u64) -> bool {
    report.section(format_args!(
        "{rows} rows of {width} features, numbered from {base}; {nonzeros} values are not zero"
    ));
    report.field("rows", rows);
    report.field("feature_count", width);
    report.field("index_base", base);
    report.field("nonzeros", nonzeros);
    let places = u128::from(rows) * u128::from(width);
    (1..=CORRELATED_COLUMNS as u64).contains(&width)
        && places <= FEW_PLACES.max(PLACES_PER_VALUE * u128::from(nonzeros))
}

fn describe_columns(session: &Session, report: &mut Report, table: &Table) -> Result<(), Failure> {
    let description = table.describe()?;
    report.section(&description);
    report.field("rows", description.rows);
    report.field("columns", json!(description.columns));

    match table.numeric_columns().len() {
        ..2 => {}
        2..=CORRELATED_COLUMNS => {
            let correlations = table.correlations()?;
            report.section(&correlations);
            if session.json {
                report.field("correlations", by_name(&correlations));
            }
        }
        count => session.notify(&[format!(
            "left out the correlations of {count} columns; the limit is {CORRELATED_COLUMNS}"
        )]),
    }
    Ok(())
}

fn by_name(Correlations { columns, matrix, .. }: &Correlations) -> Value {
    let rows = matrix.outer_iter().map(|row| Value::from_iter(columns.iter().zip(row.to_vec())));
    columns.iter().zip(rows).collect()
}
