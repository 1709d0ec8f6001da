//! `firesteel train`

mod regression;
mod trees;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use firesteel::io::Format;
use firesteel::ml::Task;
use firesteel::prelude::*;

use self::regression::Regression;
use self::trees::Trees;
use crate::args::{Dialect, With};
use crate::evaluate::read_labelled;
use crate::failure::Failure;
use crate::report::Report;
use crate::session::{Session, check_output};

#[derive(Args)]
pub struct Options {
    /// The kind of model
    kind: Kind,
    /// A CSV, Parquet or LIBSVM file
    data: PathBuf,
    /// The column to predict (a LIBSVM file has its own label)
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Use only these columns as features
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "ignore")]
    features: Option<Vec<String>>,
    /// Leave these columns out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Treat these columns as categories, even if they hold numbers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    /// A column of row weights
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// What to predict [default: by the label's values]
    #[arg(long)]
    task: Option<TaskName>,
    /// Evaluate the model on this file
    #[arg(long, value_name = "FILE", conflicts_with = "holdout")]
    test: Option<PathBuf>,
    /// Set this share of the rows aside, and evaluate the model on them
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    holdout: Option<f64>,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    trees: Trees,
    #[command(flatten)]
    regression: Regression,
    #[command(flatten)]
    dialect: Dialect,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// A random forest
    Forest,
    /// One decision tree
    Tree,
    /// Gradient-boosted trees
    Boosting,
    /// Least squares, ridge, lasso, elastic net or Huber regression
    Linear,
    /// Logistic regression, for two or more classes
    Logistic,
    /// A generalized linear model
    Glm,
}

impl Kind {
    fn has_trees(self) -> bool {
        matches!(self, Self::Forest | Self::Tree | Self::Boosting)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum TaskName {
    Classify,
    Regress,
}

impl From<TaskName> for Task {
    fn from(name: TaskName) -> Self {
        match name {
            TaskName::Classify => Self::Classification,
            TaskName::Regress => Self::Regression,
        }
    }
}

pub fn run(session: &mut Session, options: &Options) -> Result<Report, Failure> {
    check_options(options)?;
    if let Some(output) = &options.output {
        check_output(output, options.test.iter().chain([&options.data]).map(PathBuf::as_path))?;
    }
    // A mistyped path should not cost the training.
    options.test.as_ref().map(Format::of).transpose()?;
    let data = read(&session.context, options)?;
    session.lap("read");

    if options.kind == Kind::Logistic
        && options.task.is_none()
        && data.infer_task()? == Some(Task::Regression)
    {
        return Err(Failure::Usage(
            "the label looks like an amount; use linear or glm, or add --task classify if each value is a class".into(),
        ));
    }
    let task = options.kind.has_trees().then(|| choose_task(&data, options)).transpose()?;
    let (data, held_out) = match options.holdout {
        Some(fraction) => {
            data.holdout(fraction, options.seed).map(|(data, held)| (data, Some(held)))?
        }
        None => (data, None),
    };
    let model = match task {
        Some(task) => trees::fit(data, task, options)?,
        None => Model::Linear(options.regression.fit(options.kind, data, options.seed)?),
    };
    let seconds = session.lap("fit");
    session.notify(model.notices());

    // Before saving, so that a bad test file leaves an existing model untouched.
    let read_test = |path| {
        let columns = || {
            session.context.read_column_names(path, &options.dialect.options()).unwrap_or_default()
        };
        let weight = options
            .weight
            .as_ref()
            .filter(|name| columns().iter().any(|column| column.eq_ignore_ascii_case(name)));
        read_labelled(session, &model, path, &options.dialect, weight)
    };
    let test = options.test.as_deref().map(read_test).transpose()?;
    let (source, title) = if test.is_some() {
        ("test", "On the test file")
    } else {
        ("holdout", "On the rows held out")
    };
    let evaluation = test.or(held_out).map(|data| model.evaluate(data)).transpose()?;
    session.lap("evaluate");
    if let Some(output) = &options.output {
        model.save(output)?;
        session.lap("save");
    }

    let mut report = Report::new(session.json);
    let phrase = report.model(&model);
    report.section(format_args!("{phrase} in {seconds:.3} s."));
    let out_of_bag = match &model {
        Model::Forest(forest) => forest.summary().and_then(|summary| summary.out_of_bag.as_ref()),
        _ => None,
    };
    if let Some(metrics) = out_of_bag {
        report.field("out_of_bag_score", metrics.score());
    }
    if let Model::Linear(model) = &model {
        report.regression(model);
    }
    if let Model::Boosted(model) = &model {
        report.losses(model);
    }
    match (&evaluation, out_of_bag) {
        (Some(evaluation), _) => {
            session.notify(&evaluation.notices);
            report.field("measured_on", source);
            report.metrics("metrics", title, &evaluation.metrics);
        }
        (None, Some(metrics)) => {
            report.field("measured_on", "out_of_bag");
            report.metrics(
                "metrics",
                "Out-of-bag score (each row judged by the trees that never saw it)",
                metrics,
            );
        }
        (None, None) if options.trees.stops_early() => {}
        (None, None) => session.notify(&[
            "every row was trained on; to measure the model, add --holdout or --test".into(),
        ]),
    }
    if let Some(trees) = model.trees() {
        report.importances(trees);
    }
    match &options.output {
        Some(output) => report.section(format_args!("Saved to {}", output.display())),
        None => session.notify(&["the model was not saved; to keep it, add -o FILE".into()]),
    }
    Ok(report)
}

/// Refuses options that are for another kind of model.
fn check_options(options: &Options) -> Result<(), Failure> {
    let refuse =
        |message: &str| Err(Failure::Usage(format!("{message}; see firesteel help train")));
    match options.kind.has_trees() {
        true if options.regression != Regression::default() => {
            refuse("the options for regressions do not apply to trees")
        }
        true => options.trees.check(options.kind),
        false if options.trees != Trees::default() => {
            refuse("the options for trees do not apply to a regression")
        }
        false => options.regression.check(options.kind, options.task.map(Task::from)),
    }
}

fn read(context: &Context, options: &Options) -> Result<TrainingSet, Failure> {
    let Options { data: path, ignore, categorical, weight, .. } = options;
    // To the model, an offset is a feature.
    let offset = options.regression.offset.iter();
    let features =
        &options.features.as_ref().map(|names| Vec::from_iter(names.iter().chain(offset).cloned()));
    let data = if Format::of(path)? == Format::Libsvm {
        if options.label.is_some() || features.is_some() || weight.is_some() || !ignore.is_empty() {
            return Err(Failure::Usage(
                "a LIBSVM file has its own label and no named columns; leave out --label, --features, --ignore and --weight".into(),
            ));
        }
        TrainingSet::from(&context.read_libsvm(path)?).categorical(categorical)
    } else {
        let dialect = options.dialect.options();
        let Some(label) = &options.label else {
            let names = context.read_column_names(path, &dialect)?;
            let more = if names.len() > 30 { ", …" } else { "" };
            let names = names[..names.len().min(30)].join(", ");
            return Err(Failure::Usage(format!(
                "name the column to predict with --label; the columns are {names}{more}"
            )));
        };
        if ignore.contains(label) {
            return Err(Failure::Usage(format!("the label \"{label}\" cannot be ignored")));
        }
        let is_used = |name: &&String| {
            !ignore.contains(name) && features.as_ref().is_none_or(|all| all.contains(name))
        };
        let needed = features.as_ref().map(|features| features.iter().chain([label]).chain(weight));
        let reading = dialect
            .with(needed, |reading, names| reading.columns(names))
            .ignore(ignore.iter().filter(|&name| Some(name) != weight.as_ref()))
            .text(categorical);
        let table = context.read_table_with(path, &reading)?;
        TrainingSet::from_table(&table, label).categorical(categorical.iter().filter(is_used))
    };
    Ok(data
        .with(features.as_ref(), TrainingSet::features)
        .with(weight.as_ref(), TrainingSet::weight_column))
}

fn choose_task(data: &TrainingSet, options: &Options) -> Result<Task, Failure> {
    match options.task.map(Task::from).or(options.trees.task()) {
        Some(task) => Ok(task),
        None => data.infer_task()?.ok_or_else(|| {
            let label = options.label.as_ref().map(|name| format!(" \"{name}\"")).unwrap_or_default();
            Failure::Usage(format!(
                "the label{label} has a few whole numbers, which may be classes or amounts; add --task classify or --task regress"
            ))
        }),
    }
}
