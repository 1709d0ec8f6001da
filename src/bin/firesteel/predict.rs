//! `firesteel predict`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use firesteel::io::write_atomically;
use firesteel::prelude::*;

use crate::args::{Dialect, UnseenRule};
use crate::failure::Failure;
use crate::report::Report;
use crate::session::{Session, check_output};

#[derive(Args)]
pub struct Options {
    /// A model file
    model: PathBuf,
    /// A CSV, Parquet or LIBSVM file with the model's features
    data: PathBuf,
    /// Where to write the predictions [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Copy these columns, such as ids, in front of the predictions
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keep: Vec<String>,
    /// What to do with a category that training never saw
    #[arg(long, value_name = "RULE", default_value = "missing")]
    unseen: UnseenRule,
    #[command(flatten)]
    dialect: Dialect,
}

pub fn run(session: &mut Session, options: &Options) -> Result<Report, Failure> {
    let Options { data, keep, .. } = options;
    match &options.output {
        Some(output)
            if output.extension().is_some_and(|end| {
                ["parquet", "gz", "zst"].iter().any(|other| end.eq_ignore_ascii_case(other))
            }) =>
        {
            return Err(Failure::Usage(format!(
                "predictions are plain CSV, which {} does not suggest",
                output.display()
            )));
        }
        Some(output) => check_output(output, [data.as_path(), &options.model])?,
        None if session.json => {
            return Err(Failure::Usage(
                "--json needs -o FILE, as standard output cannot hold both".into(),
            ));
        }
        None => {}
    }
    let model = Model::load(&options.model)?.on_unseen(options.unseen.into());
    session.lap("read");

    let reading = options.dialect.options();
    let predict =
        |out: &mut dyn Write| model.write_predictions(&session.context, data, &reading, keep, out);
    let written = match &options.output {
        Some(path) => write_atomically(path, predict)?,
        None => predict(&mut std::io::stdout().lock())?,
    };
    session.lap("predict");
    session.notify(&written.notices);

    let mut report = Report::new(session.json);
    report.field("rows", written.rows);
    if let Some(path) = &options.output {
        report.section(format_args!("Wrote {} predictions to {}", written.rows, path.display()));
    }
    Ok(report)
}
