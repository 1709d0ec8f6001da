//! `firesteel evaluate`

use std::path::{Path, PathBuf};

use clap::Args;
use firesteel::ml::Predictor;
use firesteel::prelude::*;

use crate::args::{Dialect, UnseenRule, With};
use crate::failure::Failure;
use crate::report::Report;
use crate::session::Session;

#[derive(Args)]
pub struct Options {
    /// A model file
    model: PathBuf,
    /// A CSV, Parquet or LIBSVM file with the model's features and label
    data: PathBuf,
    /// A column of row weights
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// What to do with a category that training never saw
    #[arg(long, value_name = "RULE", default_value = "missing")]
    unseen: UnseenRule,
    #[command(flatten)]
    dialect: Dialect,
}

pub fn run(session: &mut Session, options: &Options) -> Result<Report, Failure> {
    let model = Model::load(&options.model)?.on_unseen(options.unseen.into());
    session.lap("load");
    let data =
        read_labelled(session, &model, &options.data, &options.dialect, options.weight.as_ref())?;
    session.lap("read");
    let evaluation = model.evaluate(data)?;
    session.lap("evaluate");
    session.notify(&evaluation.notices);

    let mut report = Report::new(session.json);
    report.field("rows", evaluation.metrics.count());
    report.metrics("metrics", &format!("On {}", options.data.display()), &evaluation.metrics);
    Ok(report)
}

pub fn read_labelled(
    session: &Session,
    model: &Predictor,
    path: &Path,
    dialect: &Dialect,
    weight: Option<&String>,
) -> Result<TrainingSet, Failure> {
    let data = model.read_labelled(&session.context, path, &dialect.options().columns(weight))?;
    Ok(data.with(weight, TrainingSet::weight_column))
}
