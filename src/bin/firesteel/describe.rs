//! `firesteel describe`

use std::path::PathBuf;

use clap::Args;
use firesteel::io::Format;
use firesteel::prelude::*;
use serde_json::json;

use crate::args::Dialect;
use crate::failure::Failure;
use crate::report::Report;
use crate::session::Session;

#[derive(Args)]
pub struct Options {
    /// A CSV, Parquet or LIBSVM file
    data: PathBuf,
    /// Read these columns as text, even if they hold numbers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    #[command(flatten)]
    dialect: Dialect,
}

pub fn run(session: &mut Session, options: &Options) -> Result<Report, Failure> {
    let mut report = Report::new(session.json);
    if Format::of(&options.data)? == Format::Libsvm {
        let file = session.context.read_libsvm(&options.data)?;
        session.lap("read");
        let count = |(rows, nonzeros), point: &LabeledPoint| {
            (
                rows + 1,
                nonzeros + point.features.actives().filter(|entry| entry.1 != 0.0).count() as u64,
            )
        };
        let (rows, nonzeros) =
            file.points().tree_aggregate((0_u64, 0_u64), count, |a, b| (a.0 + b.0, a.1 + b.1))?;
        let (width, base) = (file.width(), file.index_base());
        report.section(format_args!(
            "{rows} rows of {width} features, numbered from {base}; {nonzeros} values are not zero"
        ));
        report.field("rows", rows);
        report.field("feature_count", width);
        report.field("index_base", base);
        report.field("nonzeros", nonzeros);
    } else {
        let reading = options.dialect.options().text(&options.categorical);
        let table = session.context.read_table_with(&options.data, &reading)?;
        session.lap("read");
        let description = table.describe()?;
        report.section(&description);
        report.field("rows", description.rows);
        report.field("columns", json!(description.columns));
    }
    session.lap("describe");
    Ok(report)
}
