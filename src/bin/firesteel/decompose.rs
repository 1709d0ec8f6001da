//! `firesteel svd` and `firesteel pca`

use std::path::{Path, PathBuf};

use clap::Args;
use firesteel::linalg::SvdMethod;
use firesteel::prelude::*;
use ndarray::{Array1, Array2};
use serde_json::Value;

use crate::args::{Dialect, With};
use crate::failure::Failure;
use crate::report::Report;
use crate::session::{Session, check_output};

const DEFAULT_K: usize = 10;
/// How many columns the text names for each component.
const TOP_COLUMNS: usize = 3;
/// With more columns, JSON leaves the components to `--components`.
const JSON_COLUMNS: usize = 10_000;

#[derive(Args)]
struct Shared {
    /// A CSV, Parquet, LIBSVM or Matrix Market file
    data: PathBuf,
    /// How many components to find [default: 10, or all if there are fewer]
    #[arg(short, long, value_name = "K")]
    k: Option<usize>,
    /// Use only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "ignore")]
    features: Option<Vec<String>>,
    /// Leave these columns out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Write each row's coordinates along the components, as CSV or, for .mtx, Matrix Market
    #[arg(short = 'o', long, alias = "output", value_name = "FILE", group = "rows")]
    scores: Option<PathBuf>,
    /// Write the components, with a row for each column of the data
    #[arg(long, value_name = "FILE")]
    components: Option<PathBuf>,
    /// Copy these columns, such as ids, in front of the scores, and leave them out of the matrix
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "rows")]
    keep: Vec<String>,
}

#[derive(Args)]
#[command(group(clap::ArgGroup::new("rows").multiple(true)))]
pub struct SvdOptions {
    #[command(flatten)]
    shared: Shared,
    /// Write U, the left singular vectors, with a row for each row of the data
    #[arg(long, value_name = "FILE", group = "rows")]
    left_vectors: Option<PathBuf>,
    #[command(flatten)]
    dialect: Dialect,
}

#[derive(Args)]
pub struct PcaOptions {
    #[command(flatten)]
    shared: Shared,
    /// Divide each column by its standard deviation, as suits columns in different units
    #[arg(long)]
    scale: bool,
    #[command(flatten)]
    dialect: Dialect,
}

pub fn svd(session: &mut Session, options: &SvdOptions) -> Result<Report, Failure> {
    let SvdOptions { shared, left_vectors, dialect } = options;
    let (data, k) = shared.read(session, dialect, left_vectors.as_deref())?;
    let svd = data.svd(k)?;
    session.lap("fit");
    let values = svd.singular_values();
    if values.len() < k {
        session.notify(&[format!(
            "the matrix has rank {}, so its other singular values are 0",
            values.len()
        )]);
    }

    let mut report = Report::new(session.json);
    let title = "Singular value decomposition";
    summarize(&mut report, title, &data, svd.method(), svd.v(), &[("singular value", values)])?;
    report.field("singular_values", values.to_vec());
    if let Some(path) = &shared.scores {
        data.save_rows(&data.matrix().multiply(&svd.v().view().into())?, "sv", path)?;
        report.section(format_args!("Wrote the scores to {}", path.display()));
    }
    if let Some(path) = left_vectors {
        data.save_rows(&svd.u()?, "sv", path)?;
        report.section(format_args!("Wrote the left vectors to {}", path.display()));
    }
    shared.save_components(&mut report, &data, svd.v(), "sv")?;
    session.lap("save");
    Ok(report)
}

pub fn pca(session: &mut Session, options: &PcaOptions) -> Result<Report, Failure> {
    let PcaOptions { shared, scale, dialect } = options;
    let (data, k) = shared.read(session, dialect, None)?;
    let data = if *scale { data.scaled()? } else { data };
    let pca = data.pca(k)?;
    session.lap("fit");

    let (variances, shares) = (pca.explained_variance(), pca.explained_variance_ratio());
    let mut cumulative = shares.clone();
    cumulative.accumulate_axis_inplace(ndarray::Axis(0), |before, share| *share += before);
    let mut report = Report::new(session.json);
    let figures = [("variance", &variances), ("share", &shares), ("cumulative", &cumulative)];
    summarize(
        &mut report,
        "Principal components",
        &data,
        pca.method(),
        pca.components(),
        &figures,
    )?;
    report.field("singular_values", pca.singular_values().to_vec());
    report.field("explained_variance", variances.to_vec());
    report.field("explained_variance_ratio", shares.to_vec());
    if let Some(path) = &shared.scores {
        data.save_rows(&pca.transform(data.matrix())?, "pc", path)?;
        report.section(format_args!("Wrote the scores to {}", path.display()));
    }
    shared.save_components(&mut report, &data, pca.components(), "pc")?;
    session.lap("save");
    Ok(report)
}

impl Shared {
    /// The data, and the number of components. The outputs are checked first.
    fn read(
        &self,
        session: &mut Session,
        dialect: &Dialect,
        left_vectors: Option<&Path>,
    ) -> Result<(DataMatrix, usize), Failure> {
        let by_row = self.scores.as_deref().into_iter().chain(left_vectors);
        let by_column = self.components.as_deref().map(|path| (path, &[][..]));
        let outputs = Vec::from_iter(by_row.map(|path| (path, &self.keep[..])).chain(by_column));
        for (at, &(path, keep)) in outputs.iter().enumerate() {
            check_output(path, [self.data.as_path()])?;
            DataMatrix::output_format(path, keep)
                .map_err(|error| Failure::Usage(error.to_string()))?;
            let whole = |path: &Path| std::path::absolute(path).ok();
            if outputs[..at].iter().any(|(earlier, _)| whole(earlier) == whole(path)) {
                return Err(Failure::Usage(format!("{} is named for two outputs", path.display())));
            }
        }

        let reading = dialect
            .options()
            .with(self.features.as_ref(), ReadOptions::columns)
            .ignore(&self.ignore);
        let data = DataMatrix::read_with(&session.context, &self.data, &reading, &self.keep)?;
        session.notify(data.notices());
        session.lap("read");
        let (height, width) = data.matrix().shape()?;
        Ok((data, self.k.unwrap_or(height.min(width.min(DEFAULT_K) as u64) as usize)))
    }

    fn save_components(
        &self,
        report: &mut Report,
        data: &DataMatrix,
        components: &Array2<f64>,
        prefix: &str,
    ) -> Result<(), Failure> {
        if let Some(path) = &self.components {
            data.save_columns(components, prefix, path)?;
            report.section(format_args!("Wrote the components to {}", path.display()));
        }
        Ok(())
    }
}

/// A line for each component, with its `figures` and the columns that weigh most in it.
fn summarize(
    report: &mut Report,
    title: &str,
    data: &DataMatrix,
    method: SvdMethod,
    components: &Array2<f64>,
    figures: &[(&str, &Array1<f64>)],
) -> Result<(), Failure> {
    let (height, width) = data.matrix().shape()?;
    report.field("rows", height);
    report.field("feature_count", width);
    report.field("method", method.to_string().to_lowercase());
    if width <= JSON_COLUMNS {
        report.field("features", Value::from_iter((0..width).map(|col| data.column_name(col))));
        let each = components.columns().into_iter().map(|component| component.to_vec());
        report.field("components", Value::from_iter(each));
    }

    let mut text = format!("{title} of a {height} × {width} matrix, by the {method} method\n\n   ");
    text.extend(figures.iter().map(|(name, _)| format!("{name:>16}")));
    text.push_str("  largest weights");
    for (at, component) in components.columns().into_iter().enumerate() {
        text.push_str(&format!("\n{:3}", at + 1));
        text.extend(figures.iter().map(|(_, values)| format!("{:>16}", rounded(values[at]))));
        let mut weights = Vec::from_iter(component.iter().enumerate().filter(|(_, w)| **w != 0.0));
        weights.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let top = weights.iter().take(TOP_COLUMNS).map(|&(col, weight)| {
            format!("{} {weight:+.2}", data.column_name(col).replace(char::is_control, " "))
        });
        text.push_str(&format!("  {}", Vec::from_iter(top).join(", ")));
    }
    report.section(text);
    Ok(())
}

/// Six significant digits.
fn rounded(value: f64) -> String {
    let scientific = format!("{value:.5e}");
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        Some(exponent @ -4..6) => format!("{value:.*}", (5 - exponent) as usize),
        _ => scientific,
    }
}
