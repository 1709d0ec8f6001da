//! The options of `train forest` and `train tree`.

use clap::{Args, ValueEnum};
use firesteel::ml::{ClassWeights, Impurity, Task};
use firesteel::prelude::*;

use super::{Kind, Options};
use crate::args::With;
use crate::failure::Failure;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Trees")]
pub struct Trees {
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
enum ImpurityName {
    Gini,
    Entropy,
}

pub fn fit(data: TrainingSet, task: Task, options: &Options) -> Result<ForestModel, Failure> {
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
        (_, Task::Classification) => fit!(DecisionTreeClassifier, impurity, class_weights),
        (_, Task::Regression) => fit!(DecisionTreeRegressor),
    }?)
}
