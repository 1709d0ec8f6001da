//! The one type that every trainer takes.

use arrow_buffer::ScalarBuffer;
use rayon::prelude::*;

use super::FeatureMatrix;
use crate::engine::{StorageLevel, slice_bounds};
use crate::io::LibsvmFile;
use crate::linalg::{LabeledBlock, LabeledPoint, RowMatrix};
use crate::table::Table;
use crate::{Context, Error, Rdd, Result};

/// Rows with labels, from labelled points, a matrix, a table or a LIBSVM file.
///
/// `fit` converts its argument to one, so make one yourself only to use a matrix or an option.
/// Nothing is read or checked until then.
///
/// In a table, text columns are categorical, and rows without a label are dropped. So are text
/// columns in which nearly every row differs (ids), unless they are asked for by name. The columns
/// of vectors are numeric, and are named `x0`, `x1`, … or just by their numbers.
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let table = ctx.read_csv("examples/data/penguins.csv")?;
/// let data = TrainingSet::from_table(&table, "species").ignore(["island"]).categorical(["year"]);
/// let model = RandomForestClassifier::new().fit(&data)?;
/// assert_eq!(model.num_features(), 6);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct TrainingSet {
    pub(super) source: Source,
    pub(super) features: Option<Vec<String>>,
    pub(super) ignored: Vec<String>,
    pub(super) categorical: Vec<String>,
    pub(super) weights: Option<Weights>,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    /// `file` is the one that the blocks came from, if any.
    Rows {
        blocks: Rdd<LabeledBlock>,
        file: Option<LibsvmFile>,
    },
    Table {
        table: Table,
        label: String,
    },
}

#[derive(Clone, Debug)]
pub(super) enum Weights {
    Column(String),
    ByPosition(ScalarBuffer<f64>),
}

impl TrainingSet {
    fn new(source: Source) -> Self {
        Self { source, features: None, ignored: Vec::new(), categorical: Vec::new(), weights: None }
    }

    /// The rows of `table`, with `label` as the label and all other columns as features.
    pub fn from_table(table: &Table, label: impl Into<String>) -> Self {
        Self::new(Source::Table { table: table.for_many_passes(), label: label.into() })
    }

    /// The rows of an ndarray or sprs matrix, with one label each.
    ///
    /// ```
    /// use firesteel::prelude::*;
    /// use ndarray::array;
    ///
    /// let ctx = Context::new()?;
    /// let data = TrainingSet::from_matrix(&ctx, array![[1.0], [2.0], [8.0]], &[5.0, 5.0, 9.0])?;
    /// let model = DecisionTreeRegressor::new().fit(data)?;
    /// assert_eq!(model.predict(&Vector::dense([7.0]))?, 9.0);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn from_matrix<'a, 'b>(
        context: &Context,
        features: impl Into<FeatureMatrix<'a>>,
        labels: impl IntoIterator<Item = &'b f64>,
    ) -> Result<Self> {
        let (matrix, labels) = (features.into(), Vec::from_iter(labels.into_iter().copied()));
        let (height, step) = (matrix.shape()?.0, matrix.block_height());
        check_label_count(height as u64, labels.len())?;
        let partitions = context.partitions_for(height as u64, step as u64, u64::MAX);
        let partition = |index| {
            let rows = slice_bounds(height as u64, partitions, index);
            let block = |start: usize| {
                let rows = start..(start + step).min(rows.end as usize);
                LabeledBlock { rows: matrix.block(rows.clone()), labels: labels[rows].to_vec() }
            };
            (rows.start as usize..rows.end as usize).step_by(step).map(block).collect()
        };
        let blocks = context.install(|| (0..partitions).into_par_iter().map(partition).collect());
        Ok(Self::new(Source::Rows { blocks: context.hold("matrix", blocks), file: None }))
    }

    /// The rows of a distributed matrix, with one label each. Training takes several passes, so
    /// [`cache`](RowMatrix::cache) a matrix that is costly to compute.
    ///
    /// ```
    /// use firesteel::prelude::*;
    ///
    /// let rows = Context::new()?.range(0..3).map(|i| Vector::dense([i as f64]));
    /// let data = TrainingSet::from_row_matrix(&RowMatrix::new(&rows), &[5.0, 5.0, 9.0])?;
    /// let model = DecisionTreeRegressor::new().fit(data)?;
    /// assert_eq!(model.num_features(), 1);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn from_row_matrix<'a>(
        features: &RowMatrix,
        labels: impl IntoIterator<Item = &'a f64>,
    ) -> Result<Self> {
        let labels = Vec::from_iter(labels.into_iter().copied());
        check_label_count(features.num_rows()?, labels.len())?;
        let blocks = features.blocks()?.map(move |(first, rows)| LabeledBlock {
            labels: labels[first as usize..][..rows.height()].to_vec(),
            rows,
        });
        Ok(Self::new(Source::Rows { blocks, file: None }))
    }

    /// Uses only these columns of a table as features.
    pub fn features(self, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { features: Some(names(columns)), ..self }
    }

    /// Leaves these columns of a table out.
    pub fn ignore(self, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { ignored: names(columns), ..self }
    }

    /// Treats the values of these columns as names, without an order, even if they are numbers.
    pub fn categorical(self, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { categorical: names(columns), ..self }
    }

    /// Takes row weights from this column of a table. A weight of 2 counts like a repeated row.
    pub fn weight_column(self, column: impl Into<String>) -> Self {
        Self { weights: Some(Weights::Column(column.into())), ..self }
    }

    /// Gives each row a weight, in order.
    pub fn weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { weights: Some(Weights::ByPosition(weights.into_iter().collect())), ..self }
    }

    /// Sets each row aside with probability `fraction`. Returns the rest, then those set aside.
    ///
    /// The rows are dealt as by [`Rdd::random_split`].
    pub fn holdout(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        if !(fraction > 0.0 && fraction < 1.0) {
            return Err(Error::parameter("holdout", "above 0 and below 1", fraction));
        }
        let shares = [1.0 - fraction, fraction];
        let part = |index: usize| {
            let (source, context) = match &self.source {
                Source::Table { table, label } => {
                    let part = table.random_split(&shares, seed).swap_remove(index);
                    (Source::Table { table: part, label: label.clone() }, table.context())
                }
                Source::Rows { blocks, file } => {
                    let height = |block: &LabeledBlock| block.labels.len();
                    let mut parts = blocks
                        .random_split_rows(&shares, seed, height, |b, keep| Ok(b.filter(&keep)));
                    (
                        Source::Rows { blocks: parts.swap_remove(index), file: file.clone() },
                        blocks.context(),
                    )
                }
            };
            let part = Self { source, ..self.clone() };
            let Some(Weights::ByPosition(weights)) = &self.weights else { return Ok(part) };
            let weights = context.parallelize(weights.to_vec()).random_split(&shares, seed);
            Ok::<_, Error>(part.weights(weights[index].collect()?))
        };
        // Checking the whole first lets an error name the row as the source counts them.
        let (rows, rest, held) = (self.count_labelled()?, part(0)?, part(1)?);
        let held_rows = held.count_labelled()?;
        if rows > 0 && (held_rows == 0 || held_rows == rows) {
            return Err(self.error(format!(
                "a holdout of {fraction} sets aside {held_rows} of the {rows} rows"
            )));
        }
        Ok((rest, held))
    }

    pub(super) fn libsvm_file(&self) -> Option<&LibsvmFile> {
        match &self.source {
            Source::Rows { file, .. } => file.as_ref(),
            Source::Table { .. } => None,
        }
    }

    pub(super) fn index_base(&self) -> Option<u8> {
        self.libsvm_file().map(|file| file.index_base() as u8)
    }
}

fn check_label_count(rows: u64, labels: usize) -> Result<()> {
    if rows != labels as u64 {
        return Err(Error::data(format!(
            "the matrix has {rows} rows, but there are {labels} labels"
        )));
    }
    Ok(())
}

fn names(columns: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    columns.into_iter().map(|column| column.to_string()).collect()
}

impl From<&TrainingSet> for TrainingSet {
    fn from(set: &Self) -> Self {
        set.clone()
    }
}

impl From<&Rdd<LabeledPoint>> for TrainingSet {
    /// The points are packed into blocks and kept, so their lineage is computed only once.
    #[track_caller]
    fn from(points: &Rdd<LabeledPoint>) -> Self {
        let blocks =
            points.map_batches("pack rows", |points| Ok(LabeledBlock::pack_points(points)));
        Self::new(Source::Rows { blocks: blocks.persist(StorageLevel::MemoryAndDisk), file: None })
    }
}

impl From<(&Table, &str)> for TrainingSet {
    fn from((table, label): (&Table, &str)) -> Self {
        Self::from_table(table, label)
    }
}

impl From<&LibsvmFile> for TrainingSet {
    fn from(file: &LibsvmFile) -> Self {
        Self::new(Source::Rows { blocks: file.blocks_for_many_passes(), file: Some(file.clone()) })
    }
}
