//! The metrics as text for a terminal. None of it ends in a line break.

use std::fmt::{self, Display, Formatter};

use super::{ClassScores, ClassificationMetrics, ConfusionMatrix, RegressionMetrics};

/// With more classes than this, tables give way to lists of what matters most.
const MOST_CLASSES_IN_FULL: usize = 30;
const LIST_LEN: usize = 15;

type Row = Vec<String>;

impl Display for RegressionMetrics {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rows = [
            vec!["RMSE".into(), significant(self.rmse())],
            vec!["MAE".into(), significant(self.mae())],
            vec!["R²".into(), fixed(self.r2())],
        ];
        f.write_str(&align(&rows, 2))
    }
}

impl Display for ClassificationMetrics {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut scores = vec![("accuracy", self.accuracy()), ("log loss", self.log_loss())];
        if let Ok((roc, pr)) = self.areas() {
            scores.extend([("ROC area", roc), ("PR area", pr)]);
        }
        let line = |(name, score): (&str, f64)| vec![name.to_owned(), fixed(score)];
        let summary = align(&Vec::from_iter(scores.into_iter().map(line)), 1);
        write!(f, "{summary}\n\n{}\n\n{}", class_table(self.confusion()), self.confusion())
    }
}

impl Display for ConfusionMatrix {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let in_full = self.class_names().len() <= MOST_CLASSES_IN_FULL;
        f.write_str(&if in_full { grid(self) } else { commonest_confusions(self) })
    }
}

fn grid(matrix: &ConfusionMatrix) -> String {
    let unseen = matrix.class_names().len();
    let predicts_unseen = matrix.cells().any(|(_, predicted, _)| predicted == unseen);
    let columns = 0..unseen + usize::from(predicts_unseen);
    let mut rows = vec![row("actual \\ predicted", columns.clone().map(|c| name(matrix, c)))];
    for actual in shown_classes(matrix) {
        let cells = columns.clone().map(|predicted| amount(matrix.get(actual, predicted)));
        rows.push(row(&name(matrix, actual), cells));
    }
    align(&rows, 1)
}

fn commonest_confusions(matrix: &ConfusionMatrix) -> String {
    let mut confusions = Vec::from_iter(matrix.cells().filter(|(from, to, _)| from != to));
    if confusions.is_empty() {
        return "no class was taken for another".into();
    }
    confusions.sort_by(|a, b| b.2.total_cmp(&a.2));
    let note = shorten(&mut confusions, "rarer confusions");
    let mut rows = vec![row("actual", ["predicted", "rows"].map(String::from))];
    for (actual, predicted, weight) in confusions {
        rows.push(vec![name(matrix, actual), name(matrix, predicted), amount(weight)]);
    }
    align(&rows, 2) + &note
}

fn class_table(matrix: &ConfusionMatrix) -> String {
    const SCORES: [fn(ClassScores) -> f64; 3] =
        [ClassScores::precision, ClassScores::recall, ClassScores::f1];

    let mut classes = Vec::from_iter(shown_classes(matrix).map(|c| (c, matrix.class(c))));
    let mut note = String::new();
    if matrix.class_names().len() > MOST_CLASSES_IN_FULL {
        classes.sort_by(|a, b| b.1.support().total_cmp(&a.1.support()));
        note = shorten(&mut classes, "smaller classes, which the averages include");
    }
    let mut rows = vec![row("class", ["precision", "recall", "F1", "support"].map(String::from))];
    for (class, scores) in classes {
        let cells = SCORES.map(|score| fixed(score(scores)));
        rows.push(row(&name(matrix, class), cells.into_iter().chain([amount(scores.support())])));
    }
    rows.push(row("macro average", SCORES.map(|score| fixed(matrix.macro_average(score)))));
    rows.push(row("weighted average", SCORES.map(|score| fixed(matrix.weighted_average(score)))));
    align(&rows, 1) + &note
}

/// Every named class, and the unseen one if it occurs.
fn shown_classes(matrix: &ConfusionMatrix) -> std::ops::Range<usize> {
    let unseen = matrix.class_names().len();
    0..unseen + usize::from(matrix.class(unseen).occurs())
}

fn name(matrix: &ConfusionMatrix, class: usize) -> String {
    matrix.class_names().get(class).map_or("(unseen)", String::as_str).to_owned()
}

/// Cuts a list to its first items, and returns a line that owns up to the rest, if any.
fn shorten<T>(items: &mut Vec<T>, what: &str) -> String {
    let left_out = items.len().saturating_sub(LIST_LEN);
    items.truncate(LIST_LEN);
    if left_out == 0 { String::new() } else { format!("\nand {left_out} {what}") }
}

fn row(head: &str, cells: impl IntoIterator<Item = String>) -> Row {
    std::iter::once(head.to_owned()).chain(cells).collect()
}

/// Lines up cells: the first `text_columns` to the left, and the others to the right.
pub(crate) fn align(rows: &[Row], text_columns: usize) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
        let padding = " ".repeat(width - cell.chars().count());
        if column < text_columns { format!("{cell}{padding}") } else { padding + cell }
    };
    let line = |row: &Row| {
        let cells = Vec::from_iter(row.iter().zip(&widths).enumerate().map(pad));
        cells.join("  ").trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}

fn fixed(score: f64) -> String {
    format!("{score:.4}")
}

/// A sum of weights, which is most often a count.
fn amount(weight: f64) -> String {
    if weight.fract() == 0.0 { weight.to_string() } else { significant(weight) }
}

/// At least five significant digits, whatever the unit of the label.
pub(crate) fn significant(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    if !(1e-4..1e12).contains(&value.abs()) {
        return format!("{value:.4e}");
    }
    let decimals = (4.0 - value.abs().log10().floor()).max(0.0) as usize;
    format!("{value:.decimals$}")
}
