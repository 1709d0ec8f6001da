//! `firesteel train`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use firesteel::io::Format;
use firesteel::ml::{ClassWeights, Impurity, Task};
use firesteel::prelude::*;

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
    dialect: Dialect,
}

#[derive(Args)]
#[command(next_help_heading = "Trees")]
struct Trees {
    /// The number of trees in a forest [default: 100]
    #[arg(long, value_name = "N")]
    trees: Option<usize>,
    /// The most splits from root to leaf [default: no limit]
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// The fewest rows in a leaf [default: 1; 2 in a regression forest]
    #[arg(long, value_name = "N")]
    min_leaf: Option<usize>,
    /// Features per node: sqrt, log2, all, a count or a fraction [default: sqrt to classify, 0.6 but at least 3 to regress, all in a tree]
    #[arg(long, value_name = "RULE")]
    max_features: Option<MaxFeatures>,
    /// The most bins for a numeric feature [default: 255, and more where the label needs them]
    #[arg(long, value_name = "N")]
    max_bins: Option<usize>,
    /// The size of each tree's sample in a forest, as a share of the rows [default: 1]
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    subsample: Option<f64>,
    /// Sample a forest's rows without replacement
    #[arg(long)]
    no_bootstrap: bool,
    /// How a classifier judges splits [default: gini]
    #[arg(long)]
    impurity: Option<ImpurityName>,
    /// Give every class the same total weight
    #[arg(long)]
    balanced: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// A random forest
    Forest,
    /// One decision tree
    Tree,
}

#[derive(Clone, Copy, ValueEnum)]
enum TaskName {
    Classify,
    Regress,
}

#[derive(Clone, Copy, ValueEnum)]
enum ImpurityName {
    Gini,
    Entropy,
}

pub fn run(session: &mut Session, options: &Options) -> Result<Report, Failure> {
    if let Some(output) = &options.output {
        check_output(output, options.test.iter().chain([&options.data]).map(PathBuf::as_path))?;
    }
    // A mistyped path should not cost the training.
    options.test.as_ref().map(Format::of).transpose()?;
    let data = read(&session.context, options)?;
    session.lap("read");

    let task = choose_task(&data, options)?;
    let (data, held_out) = match options.holdout {
        Some(fraction) => {
            data.holdout(fraction, options.seed).map(|(data, held)| (data, Some(held)))?
        }
        None => (data, None),
    };
    let model = fit(data, task, options)?;
    let seconds = session.lap("fit");
    let summary = model.summary().expect("the model was just trained");
    session.notify(&summary.notices);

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
    if let Some(metrics) = &summary.out_of_bag {
        report.field("out_of_bag_score", metrics.score());
    }
    match (&evaluation, &summary.out_of_bag) {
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
        (None, None) => session.notify(&[
            "every row was trained on; to measure the model, add --holdout or --test".into(),
        ]),
    }
    report.importances(&model);
    match &options.output {
        Some(output) => report.section(format_args!("Saved to {}", output.display())),
        None => session.notify(&["the model was not saved; to keep it, add -o FILE".into()]),
    }
    Ok(report)
}

fn read(context: &Context, options: &Options) -> Result<TrainingSet, Failure> {
    let Options { data: path, features, ignore, categorical, weight, .. } = options;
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
    match options.task {
        Some(TaskName::Classify) => Ok(Task::Classification),
        Some(TaskName::Regress) => Ok(Task::Regression),
        None => data.infer_task()?.ok_or_else(|| {
            let label = options.label.as_ref().map(|name| format!(" \"{name}\"")).unwrap_or_default();
            Failure::Usage(format!(
                "the label{label} has a few whole numbers, which may be classes or amounts; add --task classify or --task regress"
            ))
        }),
    }
}

fn fit(data: TrainingSet, task: Task, options: &Options) -> Result<ForestModel, Failure> {
    let flags = &options.trees;
    if options.kind == Kind::Tree
        && (flags.trees.is_some() || flags.subsample.is_some() || flags.no_bootstrap)
    {
        return Err(Failure::Usage(
            "--trees, --subsample and --no-bootstrap apply only to a forest".into(),
        ));
    }
    if task == Task::Regression && (flags.impurity.is_some() || flags.balanced) {
        return Err(Failure::Usage(
            "--impurity and --balanced apply only to classification".into(),
        ));
    }
    let impurity = flags.impurity.map(|name| match name {
        ImpurityName::Gini => Impurity::Gini,
        ImpurityName::Entropy => Impurity::Entropy,
    });
    let Trees { trees, max_depth, min_leaf, max_features, max_bins, subsample, .. } = *flags;
    let (class_weights, bootstrap) =
        (flags.balanced.then_some(ClassWeights::Balanced), Some(!flags.no_bootstrap));

    // The four builders share their setters' names, but no trait.
    macro_rules! fit {
        ($builder:ident $(, $more:ident)*) => {
            $builder::new()
                .seed(options.seed)
                .with(max_depth, $builder::max_depth)
                .with(min_leaf, $builder::min_leaf)
                .with(max_features, $builder::max_features)
                .with(max_bins, $builder::max_bins)
                $(.with($more, $builder::$more))*
                .fit(data)
        };
    }
    Ok(match (options.kind, task) {
        (Kind::Forest, Task::Classification) => {
            fit!(RandomForestClassifier, trees, subsample, bootstrap, impurity, class_weights)
        }
        (Kind::Forest, Task::Regression) => {
            fit!(RandomForestRegressor, trees, subsample, bootstrap)
        }
        (Kind::Tree, Task::Classification) => fit!(DecisionTreeClassifier, impurity, class_weights),
        (Kind::Tree, Task::Regression) => fit!(DecisionTreeRegressor),
    }?)
}
