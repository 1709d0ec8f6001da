//! The four builders that train trees and forests.

use super::settings::Settings;
use super::{ClassWeights, ForestModel, Impurity, MaxFeatures, train};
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

setters!([RandomForestClassifier, RandomForestRegressor, DecisionTreeClassifier, DecisionTreeRegressor] {
    /// The most splits between the root and a leaf.
    max_depth(usize);
    /// The fewest rows in a leaf. A row that the bootstrap drew twice counts twice.
    min_leaf(usize);
    /// The least fall in impurity that a split must bring. Default: 0, which allows any split.
    min_gain(f64);
    /// How many features each node chooses from. Constant columns are not counted.
    max_features(MaxFeatures);
    /// The most bins for a numeric feature, from 2 to 65,535. With as many bins as distinct values,
    /// splits are exact. Default: 255, and more where 255 would hide variation in the label.
    max_bins(usize);
    /// The seed of all random choices. One seed gives one model, whatever the threads and
    /// partitions. Default: 0.
    seed(u64);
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
    /// Weights for the classes. Default: none.
    class_weights(ClassWeights);
});
