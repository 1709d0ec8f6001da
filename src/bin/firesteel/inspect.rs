//! `firesteel inspect`

use std::path::PathBuf;

use clap::Args;
use firesteel::ml::{Predictor, Task, TreeEnsemble};
use firesteel::prelude::*;
use serde_json::{Value, json};

use crate::args::With;
use crate::failure::Failure;
use crate::report::Report;
use crate::session::Session;

/// How many features, and how many classes or categories, the text names.
const LISTED_FEATURES: usize = 40;
const LISTED_LEVELS: usize = 8;
/// JSON lists up to this many features. Only sparse data has more, and theirs are just numbers.
const JSON_FEATURES: usize = 100_000;
/// How many levels of a lone tree are shown unasked.
const PREVIEW_DEPTH: usize = 4;

#[derive(Args)]
pub struct Options {
    /// A model file
    model: PathBuf,
    /// Print this tree, counting from 0
    #[arg(long, value_name = "N")]
    tree: Option<usize>,
    /// Print the tree only down to this depth
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
}

pub fn run(session: &mut Session, options: &Options) -> Result<Report, Failure> {
    let model = Model::load(&options.model)?;
    session.lap("read");

    let mut report = Report::new(session.json);
    let mut overview = report.model(&model) + ".";
    if let Model::Forest(forest) = &model
        && let Some(score) = forest.out_of_bag_score()
    {
        let name = if model.task() == Task::Classification { "accuracy" } else { "RMSE" };
        overview += &format!("\nOut-of-bag {name}: {score:.4}");
        report.field("out_of_bag_score", score);
    }
    if let Model::Boosted(model) = &model {
        let scores: Vec<_> = model.base_scores().iter().map(f64::to_string).collect();
        overview += &format!("\nLink: {}\nBase scores: {}", model.link(), list(&scores));
    }
    if !model.classes().is_empty() {
        overview += &format!("\nClasses: {}", list(model.classes()));
    }
    report.section(overview);
    features(&mut report, &model);
    match &model {
        _ if let Some(ensemble) = model.trees() => trees(&mut report, ensemble, options)?,
        _ if options.tree.is_some() || options.max_depth.is_some() => {
            return Err(Failure::Usage(
                "--tree and --max-depth apply only to a model with trees".into(),
            ));
        }
        Model::Linear(model) => report.regression(model),
        _ => {}
    }
    Ok(report)
}

fn trees(report: &mut Report, model: &TreeEnsemble, options: &Options) -> Result<(), Failure> {
    report.importances(model);
    let unasked = options.tree.is_none() && options.max_depth.is_none();
    if unasked && model.num_trees() > 1 {
        return Ok(());
    }
    let (index, last) = (options.tree.unwrap_or(0), model.num_trees() - 1);
    let tree = model
        .tree(index)
        .ok_or_else(|| Failure::Usage(format!("--tree must be at most {last}, but is {index}")))?;
    let tree = tree.with(options.max_depth.or(unasked.then_some(PREVIEW_DEPTH)), |tree, depth| {
        tree.max_depth(depth)
    });
    let hint =
        if unasked && model.depth() > PREVIEW_DEPTH { " (--tree 0 prints all of it)" } else { "" };
    if report.json {
        report.field("tree", tree.to_string());
    }
    report.section(format_args!("Tree {index}{hint}\n{tree:.12}"));
    Ok(())
}

fn features(report: &mut Report, model: &Predictor) {
    let features =
        || model.feature_names().enumerate().map(|(index, name)| (name, model.categories(index)));
    let width =
        features().take(LISTED_FEATURES).map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let mut text = String::from("Features");
    for (name, categories) in features().take(LISTED_FEATURES) {
        let kind = categories.map_or("number".into(), |all| format!("category: {}", list(all)));
        text += &format!("\n  {name:width$}  {kind}");
    }
    if model.num_features() > LISTED_FEATURES {
        text += &format!("\n  and {} more", model.num_features() - LISTED_FEATURES);
    }
    report.section(text);
    report.field("feature_count", model.num_features());
    if model.num_features() <= JSON_FEATURES {
        let entry = |(name, categories)| json!({"name": name, "categories": categories});
        report.field("features", Value::from_iter(features().map(entry)));
    }
}

fn list(names: &[String]) -> String {
    match names.split_at_checked(LISTED_LEVELS) {
        Some((shown, rest @ [_, ..])) => format!("{}, and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
