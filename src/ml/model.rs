//! A model of whatever kind a file turns out to hold.

use std::ops::Deref;
use std::path::Path;

use super::linear::read_linear;
use super::model_file::{FrameReader, Reader};
use super::trees::{read_boosted, read_forest};
use super::{BoostedModel, ForestModel, LinearModel, Predictor, TreeEnsemble, Unseen};
use crate::{Error, Result};

/// A trained model of any kind. It scores with the methods of [`Predictor`].
///
/// ```
/// use firesteel::prelude::*;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("penguins.model");
/// let ctx = Context::new()?;
/// let penguins = ctx.read_csv("examples/data/penguins.csv")?;
/// LinearRegression::new().fit((&penguins, "body_mass_g"))?.save(&path)?;
///
/// let model = Model::load(&path)?;
/// assert!(matches!(model, Model::Linear(_)));
/// assert_eq!(model.predict_table(&penguins)?.count()?, 344);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Model {
    /// A random forest or a decision tree.
    Forest(ForestModel),
    /// Gradient-boosted trees.
    Boosted(BoostedModel),
    /// A linear, logistic or generalized linear regression.
    Linear(LinearModel),
}

impl Model {
    /// Reads a model that any `save` wrote. It predicts the same, to the last bit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::read(path).map_err(|error| error.in_file(Some(path)))
    }

    /// Writes the model to a file. An existing file is replaced whole, or left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        match self {
            Self::Forest(model) => model.save(path),
            Self::Boosted(model) => model.save(path),
            Self::Linear(model) => model.save(path),
        }
    }

    /// The same model, with this rule for categories that training never saw.
    #[must_use]
    pub fn on_unseen(self, unseen: Unseen) -> Self {
        match self {
            Self::Forest(model) => Self::Forest(model.on_unseen(unseen)),
            Self::Boosted(model) => Self::Boosted(model.on_unseen(unseen)),
            Self::Linear(model) => Self::Linear(model.on_unseen(unseen)),
        }
    }

    /// The number of rows that it was trained on.
    pub fn training_rows(&self) -> u64 {
        match self {
            Self::Forest(model) => model.training_rows(),
            Self::Boosted(model) => model.training_rows(),
            Self::Linear(model) => model.summary().rows,
        }
    }

    /// What training dropped, filled or found wanting, one sentence each. A forest does not save it.
    pub fn notices(&self) -> &[String] {
        match self {
            Self::Forest(model) => model.summary().map_or(&[], |summary| &summary.notices),
            Self::Boosted(model) => model.summary().map_or(&[], |summary| &summary.notices),
            Self::Linear(model) => &model.summary().notices,
        }
    }

    /// Its trees, if it is a forest or a boosted model.
    pub fn trees(&self) -> Option<&TreeEnsemble> {
        match self {
            Self::Forest(model) => Some(model),
            Self::Boosted(model) => Some(model),
            _ => None,
        }
    }

    /// The error for finding this model at `path`, where another kind was `expected`.
    pub(super) fn is_not(&self, expected: &str, path: &Path) -> Error {
        let kind = match self {
            Self::Forest(_) => ForestModel::KIND,
            Self::Boosted(_) => BoostedModel::KIND,
            Self::Linear(_) => LinearModel::KIND,
        };
        Error::file(path, format!("the file holds a model of kind {kind:?}, not {expected}"))
    }

    fn read(path: &Path) -> Result<Self> {
        let mut frames = FrameReader::open(path)?;
        let head = frames.next_frame()?.0.to_vec();
        let mut head = Reader(&head);
        let model = match head.text()?.as_str() {
            ForestModel::KIND => Self::Forest(read_forest(head.schema()?, head, &mut frames)?),
            BoostedModel::KIND => Self::Boosted(read_boosted(head.schema()?, head, &mut frames)?),
            LinearModel::KIND => Self::Linear(read_linear(head.schema()?, head)?),
            kind => {
                return Err(Error::data(format!(
                    "the file holds a model of kind {kind:?}, which this firesteel does not know; upgrade firesteel"
                )));
            }
        };
        frames.finish().map(|()| model)
    }
}

impl Deref for Model {
    type Target = Predictor;

    fn deref(&self) -> &Predictor {
        match self {
            Self::Forest(model) => model,
            Self::Boosted(model) => model,
            Self::Linear(model) => model,
        }
    }
}
