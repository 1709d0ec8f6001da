//! The builders that train trees, forests and boosted models.

use super::boost::{Boosting, boost};
use super::settings::Settings;
use super::{BoostedModel, ClassWeights, ForestModel, Impurity, Loss, MaxFeatures, train};
use crate::Result;
use crate::ml::data::{Task, TrainingSet};
use crate::ml::setters;

/// Trains a random forest that predicts classes and their probabilities.
///
/// Defaults: 100 trees of any depth on bootstrap samples, √p features per node, leaves of 1.
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let points = ctx.range(0..200).map(|i| LabeledPoint::new(f64::from(i >= 100), [i as f64]));
/// let model = RandomForestClassifier::new().trees(20).seed(7).fit(&points)?;
/// assert_eq!(model.predict(&Vector::dense([150.0]))?, 1.0);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomForestClassifier(Settings);

/// Trains a random forest that predicts numbers.
///
/// Defaults: 100 trees of any depth on bootstrap samples, 60% of the features per node but at
/// least three, leaves of 2.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomForestRegressor(Settings);

/// Trains one tree that predicts classes and their probabilities.
///
/// Defaults: any depth, all rows, all features at each node, leaves of 1.
#[derive(Clone, Debug)]
#[must_use]
pub struct DecisionTreeClassifier(Settings);

/// Trains one tree that predicts numbers.
///
/// Defaults: any depth, all rows, all features at each node, leaves of 1.
#[derive(Clone, Debug)]
#[must_use]
pub struct DecisionTreeRegressor(Settings);

/// Trains gradient-boosted trees that predict classes and their probabilities, by the log loss.
///
/// Defaults: 100 rounds at a learning rate of 0.1, with trees of 31 leaves of at least 20 rows. With
/// more than two classes, a round grows a tree for each.
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let penguins = ctx.read_csv("examples/data/penguins.csv")?;
/// let model = GradientBoostingClassifier::new().trees(500).early_stopping(10).fit((&penguins, "sex"))?;
/// assert!(model.rounds() < 500);
/// assert!(model.evaluate((&penguins, "sex"))?.metrics.score() > 0.9);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GradientBoostingClassifier(Settings, Boosting);

/// Trains gradient-boosted trees that predict numbers.
///
/// Defaults: the squared error, and 100 rounds at a learning rate of 0.1, with trees of 31 leaves of
/// at least 20 rows.
#[derive(Clone, Debug)]
#[must_use]
pub struct GradientBoostingRegressor(Settings, Boosting);

macro_rules! booster {
    ($builder:ident, $task:expr) => {
        impl $builder {
            /// The default settings.
            pub fn new() -> Self {
                Self(Settings::boosting($task), Boosting::default())
            }

            /// Checks the settings and the data, and trains a model. It takes what a
            /// [forest](RandomForestClassifier::fit) takes.
            pub fn fit(&self, data: impl Into<TrainingSet>) -> Result<BoostedModel> {
                boost(&self.0, &self.1, data.into(), None)
            }

            /// [`fit`](Self::fit), measuring the loss on `validation` after each round. Early
            /// stopping then goes by these rows, and sets none of `data` aside.
            pub fn fit_with_validation(
                &self,
                data: impl Into<TrainingSet>,
                validation: impl Into<TrainingSet>,
            ) -> Result<BoostedModel> {
                boost(&self.0, &self.1, data.into(), Some(validation.into()))
            }
        }

        impl Default for $builder {
            fn default() -> Self {
                Self::new()
            }
        }
    };
}

macro_rules! estimator {
    ($builder:ident, $defaults:expr) => {
        impl $builder {
            /// The default settings.
            pub fn new() -> Self {
                Self($defaults)
            }

            /// Checks the settings and the data, and trains a model.
            ///
            /// The data is an `&Rdd<LabeledPoint>`, a `(&Table, "label")`, a `&LibsvmFile` or a
            /// [`TrainingSet`]. If this call has the last handle on it, its memory is freed as soon
            /// as it has been binned.
            pub fn fit(&self, data: impl Into<TrainingSet>) -> Result<ForestModel> {
                train::train(&self.0, data.into())
            }
        }

        impl Default for $builder {
            fn default() -> Self {
                Self::new()
            }
        }
    };
}

estimator!(RandomForestClassifier, Settings::forest(Task::Classification));
estimator!(RandomForestRegressor, Settings::forest(Task::Regression));
estimator!(DecisionTreeClassifier, Settings::tree(Task::Classification));
estimator!(DecisionTreeRegressor, Settings::tree(Task::Regression));
booster!(GradientBoostingClassifier, Task::Classification);
booster!(GradientBoostingRegressor, Task::Regression);

setters!([RandomForestClassifier, RandomForestRegressor, DecisionTreeClassifier, DecisionTreeRegressor] {
    /// The most splits between the root and a leaf.
    max_depth(usize);
    /// The fewest rows in a leaf. A row that the bootstrap drew twice counts twice.
    min_leaf(usize);
    /// The least fall in impurity that a split must bring. Default: 0, which allows any split.
    min_gain(f64);
    /// How many features each node chooses from. Constant columns are not counted.
    max_features(MaxFeatures);
});

setters!([RandomForestClassifier, RandomForestRegressor] {
    /// The number of trees.
    trees(usize);
    /// Whether each tree samples rows with replacement. Default: true.
    bootstrap(bool);
    /// The expected size of each tree's sample, as a share of the rows. Default: 1.
    subsample(f64);
    /// Whether to score each row by the trees that did not sample it. Default: true.
    out_of_bag(bool);
});

setters!([RandomForestClassifier, DecisionTreeClassifier] {
    /// How splits are judged. Default: Gini impurity.
    impurity(Impurity);
});

setters!([RandomForestClassifier, DecisionTreeClassifier, GradientBoostingClassifier] {
    /// Weights for the classes. Default: none.
    class_weights(ClassWeights);
});

setters!([
    RandomForestClassifier, RandomForestRegressor, DecisionTreeClassifier, DecisionTreeRegressor,
    GradientBoostingClassifier, GradientBoostingRegressor
] {
    /// The most bins for a numeric feature, from 2 to 65,535. With as many bins as distinct values,
    /// splits are exact. Default: 255, and more where 255 would hide variation in the label.
    max_bins(usize);
    /// The seed of all random choices. One seed gives one model, whatever the threads and
    /// partitions. Default: 0.
    seed(u64);
});

setters!([GradientBoostingClassifier, GradientBoostingRegressor] {
    /// The number of rounds, or the most if stopping early. Default: 100.
    trees(usize);
    /// The most splits between the root and a leaf. Setting it lifts the default limit on leaves.
    max_depth(usize);
    /// The fewest rows in a leaf. Default: 20, or a twentieth of the rows if that is less.
    min_leaf(usize);
    /// The least fall in the loss, summed over rows, that a split must promise. Default: 0.
    min_gain(f64);
    /// How many of its tree's features each node chooses from. Default: all.
    max_features(MaxFeatures);
    /// The chance that a round learns from a row. Default: 1.
    subsample(f64);
});

setters!([GradientBoostingClassifier, GradientBoostingRegressor].1 {
    /// What each leaf's step is multiplied by, above 0 and at most 1. Default: 0.1.
    learning_rate(f64);
    /// The most leaves in a tree, which splits its best leaf first. Default: 31, or no limit if
    /// [`max_depth`](Self::max_depth) is set.
    max_leaves(usize);
    /// The penalty on the square of each leaf's step, which acts as so much more hessian. Default: 0.
    l2(f64);
    /// How many features each tree may use. Constant columns are not counted. Default: all.
    features_per_tree(MaxFeatures);
    /// Stops once this many rounds in a row have not lowered the validation loss, and keeps the
    /// rounds up to the best. Default: off.
    early_stopping(usize);
    /// The share of the rows, or of each class, that early stopping sets aside if it is given no
    /// validation rows. Default: 0.1.
    validation_fraction(f64);
});

setters!([GradientBoostingRegressor].1 {
    /// What to minimize. Default: the squared error.
    loss(Loss);
    /// The share of each round's errors that [`Loss::Huber`] squares. Default: 0.9.
    huber_quantile(f64);
});
