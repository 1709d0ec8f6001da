//! The options of `train forest`, `train tree` and `train boosting`.

use clap::{Args, ValueEnum};
use firesteel::ml::{ClassWeights, Impurity, Task};
use firesteel::prelude::*;

use super::{Kind, Options};
use crate::args::With;
use crate::failure::Failure;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Trees")]
pub struct Trees {
    /// The number of trees in a forest, or of rounds of boosting [default: 100]
    #[arg(long, value_name = "N")]
    trees: Option<usize>,
    /// The most splits from root to leaf [default: no limit]
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// The fewest rows in a leaf [default: 1; 2 in a regression forest; up to 20 in boosting]
    #[arg(long, value_name = "N")]
    min_leaf: Option<usize>,
    /// Features per node: sqrt, log2, all, a count or a fraction [default: sqrt to classify, 0.6 but at least 3 to regress, all in a tree and in boosting]
    #[arg(long, value_name = "RULE")]
    max_features: Option<MaxFeatures>,
    /// The most bins for a numeric feature [default: 255, and more where the label needs them]
    #[arg(long, value_name = "N")]
    max_bins: Option<usize>,
    /// The size of each tree's sample in a forest or in boosting, as a share of the rows [default: 1]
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
    #[command(flatten)]
    boosting: Boosting,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Boosting")]
struct Boosting {
    /// What each tree's steps are multiplied by [default: 0.1]
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    learning_rate: Option<f64>,
    /// What a regression minimizes [default: squared]
    #[arg(long)]
    loss: Option<LossName>,
    /// The share of the errors that the Huber loss squares [default: 0.9]
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    huber_quantile: Option<f64>,
    /// The most leaves in a tree [default: 31, or no limit with --max-depth]
    #[arg(long, value_name = "N")]
    max_leaves: Option<usize>,
    /// The penalty on the square of each leaf's step [default: 0]
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    l2: Option<f64>,
    /// Features per tree: sqrt, log2, all, a count or a fraction [default: all]
    #[arg(long, value_name = "RULE")]
    features_per_tree: Option<MaxFeatures>,
    /// Set rows aside, and stop after this many rounds without a lower loss on them
    #[arg(long, value_name = "ROUNDS")]
    early_stopping: Option<usize>,
    /// The share of the rows that --early-stopping sets aside [default: 0.1]
    #[arg(
        long,
        value_name = "FRACTION",
        requires = "early_stopping",
        allow_negative_numbers = true
    )]
    validation_fraction: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LossName {
    Squared,
    Absolute,
    Huber,
    Poisson,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ImpurityName {
    Gini,
    Entropy,
}

impl Trees {
    /// Refuses options that are for another `kind` of trees.
    pub fn check(&self, kind: Kind) -> Result<(), Failure> {
        let Boosting { loss, huber_quantile, .. } = self.boosting;
        let message = match kind {
            Kind::Tree if self.trees.is_some() || self.subsample.is_some() || self.no_bootstrap => {
                "--trees, --subsample and --no-bootstrap do not apply to one tree"
            }
            Kind::Boosting if self.no_bootstrap || self.impurity.is_some() => {
                "--no-bootstrap and --impurity do not apply to boosting"
            }
            Kind::Boosting if huber_quantile.is_some() && loss != Some(LossName::Huber) => {
                "--huber-quantile needs --loss huber"
            }
            Kind::Forest | Kind::Tree if self.boosting != Boosting::default() => {
                "--learning-rate and the other options for boosting apply only to train boosting"
            }
            _ => return Ok(()),
        };
        Err(Failure::Usage(message.into()))
    }

    /// The task that the options call for, if any.
    pub fn task(&self) -> Option<Task> {
        self.boosting.loss.map(|_| Task::Regression)
    }

    pub fn stops_early(&self) -> bool {
        self.boosting.early_stopping.is_some()
    }
}

pub fn fit(data: TrainingSet, task: Task, options: &Options) -> Result<Model, Failure> {
    let flags = &options.trees;
    if flags.task().is_some_and(|implied| implied != task) {
        return Err(Failure::Usage("--loss applies only to regression".into()));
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

    let Boosting { learning_rate, huber_quantile, max_leaves, l2, features_per_tree, .. } =
        flags.boosting;
    let Boosting { early_stopping, validation_fraction, .. } = flags.boosting;
    let loss = flags.boosting.loss.map(|name| match name {
        LossName::Squared => Loss::Squared,
        LossName::Absolute => Loss::Absolute,
        LossName::Huber => Loss::Huber,
        LossName::Poisson => Loss::Poisson,
    });

    // The builders share their setters' names, but no trait.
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
    macro_rules! boost {
        ($builder:ident $(, $more:ident)*) => {
            fit!($builder, trees, subsample, learning_rate, max_leaves, l2, features_per_tree,
                early_stopping, validation_fraction $(, $more)*)
        };
    }
    let forest = match (options.kind, task) {
        (Kind::Boosting, Task::Classification) => {
            return Ok(Model::Boosted(boost!(GradientBoostingClassifier, class_weights)?));
        }
        (Kind::Boosting, Task::Regression) => {
            return Ok(Model::Boosted(boost!(GradientBoostingRegressor, loss, huber_quantile)?));
        }
        (Kind::Forest, Task::Classification) => {
            fit!(RandomForestClassifier, trees, subsample, bootstrap, impurity, class_weights)
        }
        (Kind::Forest, Task::Regression) => {
            fit!(RandomForestRegressor, trees, subsample, bootstrap)
        }
        (_, Task::Classification) => fit!(DecisionTreeClassifier, impurity, class_weights),
        (_, Task::Regression) => fit!(DecisionTreeRegressor),
    };
    Ok(Model::Forest(forest?))
}
