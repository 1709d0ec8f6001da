//! Prints a tree for people to read.

use std::fmt;

use super::ensemble::{Ensemble, Total};
use super::tree::{NodeView, Rule, Share, Tree};
use crate::ml::data::Schema;

/// Deeper levels show their depth as a number, so that a deep tree's text grows only with its nodes.
const MAX_INDENT: usize = 32;
/// How many categories of a split are named.
const NAMED_CATEGORIES: usize = 12;

/// One tree of a [`TreeEnsemble`](super::TreeEnsemble), to be printed.
///
/// Each split is an `if` and an `else`. Missing values follow the branch marked `(or missing)`.
/// A boosted tree's leaves say what they add to a score.
/// Numbers print in full unless a precision is given: `{:.4}` shows four significant digits.
///
/// ```text
/// if flipper_length_mm <= 206.5 (or missing)
///   if island not in {Dream} (or missing)
///     predict Adelie
///   else
///     predict Chinstrap (Adelie 0.25, Chinstrap 0.75)
/// else
///   predict Gentoo
/// ```
#[derive(Clone, Copy)]
pub struct TreeText<'a> {
    tree: &'a Tree,
    index: usize,
    ensemble: &'a Ensemble,
    schema: &'a Schema,
    max_depth: usize,
}

impl<'a> TreeText<'a> {
    pub(super) fn new(
        tree: &'a Tree,
        index: usize,
        ensemble: &'a Ensemble,
        schema: &'a Schema,
    ) -> Self {
        Self { tree, index, ensemble, schema, max_depth: usize::MAX }
    }

    /// Prints `…` in place of the splits from this depth on.
    #[must_use]
    pub fn max_depth(self, max_depth: usize) -> Self {
        Self { max_depth, ..self }
    }

    /// The test that the left child's values pass.
    fn condition(&self, feature: u32, rule: &Rule<'_>, number: impl Fn(f64) -> f64) -> String {
        let column = self.ensemble.inputs()[feature as usize].column as usize;
        let name = self.schema.columns.name(column);
        match *rule {
            Rule::Above(f64::INFINITY) => format!("{name} is present"),
            Rule::Above(f64::NEG_INFINITY) => format!("{name} is absent"),
            Rule::Above(threshold) => format!("{name} <= {:?}", number(threshold)),
            Rule::Among(ref codes) if codes.is_empty() => format!("{name} is present"),
            Rule::Among(ref codes) => {
                let all = self.schema.categories[&column].names();
                let named = codes
                    .iter()
                    .take(NAMED_CATEGORIES)
                    .map(|&code| all[usize::from(code)].as_str());
                let mut list = Vec::from_iter(named).join(", ");
                if codes.len() > NAMED_CATEGORIES {
                    list += &format!(", and {} more", codes.len() - NAMED_CATEGORIES);
                }
                format!("{name} not in {{{list}}}")
            }
        }
    }

    fn vote(&self, classes: &[String], shares: &[Share], number: impl Fn(f64) -> f64) -> String {
        let name = |share: &Share| &classes[usize::from(share.class)];
        let present: Vec<_> = shares.iter().filter(|share| share.share > 0.0).collect();
        let winner = present
            .iter()
            .copied()
            .reduce(|best, next| if next.share > best.share { next } else { best });
        let winner = winner.map_or("", |share| name(share));
        if present.len() <= 1 {
            return format!("predict {winner}");
        }
        let all: Vec<_> =
            present.iter().map(|s| format!("{} {}", name(s), number(s.share))).collect();
        format!("predict {winner} ({})", all.join(", "))
    }
}

impl fmt::Display for TreeText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision();
        let number = |value: f64| match digits {
            Some(digits) => {
                format!("{value:.*e}", digits.saturating_sub(1)).parse().unwrap_or(value)
            }
            None => value,
        };
        let mut line = |depth: usize, text: &str| {
            let level = if depth > MAX_INDENT { format!("[{depth}] ") } else { String::new() };
            writeln!(f, "{:indent$}{level}{text}", "", indent = 2 * depth.min(MAX_INDENT))
        };
        // The `else` line of each split whose left branch is still being printed.
        let mut open: Vec<(usize, &str)> = Vec::new();
        let mut is_left = true;
        for (depth, node) in self.tree.preorder().filter(|&(depth, _)| depth <= self.max_depth) {
            if !is_left && let Some((depth, text)) = open.pop() {
                line(depth, text)?;
            }
            is_left = false;
            let text = match (node, self.schema.class_names()) {
                (NodeView::Split { .. }, _) if depth == self.max_depth => "…".into(),
                (NodeView::Split { feature, rule, missing_right }, _) => {
                    is_left = true;
                    let condition = self.condition(feature, &rule, number);
                    open.push((depth, if missing_right { "else (or missing)" } else { "else" }));
                    format!("if {condition}{}", if missing_right { "" } else { " (or missing)" })
                }
                (NodeView::Value(value), _)
                    if let Total::Sum { base, .. } = self.ensemble.total() =>
                {
                    let class = self.schema.class_names().filter(|_| base.len() > 1);
                    let to = class.map(|names| format!(" to {}", names[self.index % base.len()]));
                    format!("add {:?}{}", number(value), to.unwrap_or_default())
                }
                (NodeView::Value(value), None) => format!("predict {:?}", number(value)),
                (NodeView::Value(second), Some(classes)) => {
                    let shares = [
                        Share { class: 0, share: 1.0 - second },
                        Share { class: 1, share: second },
                    ];
                    self.vote(classes, &shares, number)
                }
                (NodeView::Shares(shares), classes) => {
                    self.vote(classes.unwrap_or_default(), shares, number)
                }
            };
            line(depth, &text)?;
        }
        Ok(())
    }
}
