//! Decides which columns of a training set are features, and which of those are categorical.

use std::collections::{BTreeMap, BTreeSet};

use super::census::Census;
use super::levels::{LevelCounts, MAX_LEVELS};
use super::schema::numbered;
use super::training_set::Source;
use super::{Column, Columns, Levels, TrainingSet};
use crate::Result;
use crate::table::{ColumnKind, Table};

/// A column of the source that may become a feature.
pub(super) struct Planned {
    pub index: usize,
    /// `None` in a vector, where only categorical columns are planned.
    column: Option<Column>,
    pub categorical: bool,
    asked_for: bool,
}

impl TrainingSet {
    pub(super) fn plan_table(
        &self,
        table: &Table,
        label: &str,
        notices: &mut Vec<String>,
    ) -> Result<Vec<Planned>> {
        let find = |names: &[String]| {
            names.iter().map(|name| table.column_index(name)).collect::<Result<BTreeSet<_>>>()
        };
        let (ignored, categorical) = (find(&self.ignored)?, find(&self.categorical)?);
        let chosen = self.features.as_deref().map(find).transpose()?;
        let (label, weight) = (table.column_index(label)?, self.weight_index()?);
        if chosen.as_ref().is_some_and(|chosen| chosen.contains(&label)) {
            return Err(self.error(format!("{} cannot also be a feature", self.label_phrase())));
        }

        let mut plan = Vec::new();
        for index in 0..table.schema().fields().len() {
            let by_default = index != label && Some(index) != weight;
            if ignored.contains(&index)
                || !chosen.as_ref().map_or(by_default, |c| c.contains(&index))
            {
                continue;
            }
            let asked_for = chosen.is_some() || categorical.contains(&index);
            match self.column(table, index) {
                Ok(column) => {
                    let categorical =
                        column.kind == ColumnKind::Text || categorical.contains(&index);
                    plan.push(Planned { index, column: Some(column), categorical, asked_for });
                }
                Err(error) if asked_for => return Err(error),
                Err(_) => {
                    let field = table.schema().field(index).clone();
                    notices.push(format!(
                        "left out column \"{}\": models cannot use the type {}",
                        field.name(),
                        field.data_type()
                    ));
                }
            }
        }
        Ok(plan)
    }

    pub(super) fn plan_vectors(&self) -> Result<Vec<Planned>> {
        if self.features.is_some() || !self.ignored.is_empty() {
            return Err(self.error("only a table's columns can be chosen or ignored"));
        }
        let plan = |name: &String| {
            let index = numbered(name, self.index_base()).ok_or_else(|| {
                self.error(format!("there is no column \"{name}\"; these columns are numbered"))
            })?;
            Ok(Planned { index, column: None, categorical: true, asked_for: true })
        };
        self.categorical.iter().map(plan).collect()
    }

    pub(super) fn choose_columns(
        &self,
        plan: Vec<Planned>,
        census: &mut Census,
        notices: &mut Vec<String>,
    ) -> Result<(Columns, BTreeMap<usize, Levels>)> {
        let mut counts = std::mem::take(&mut census.columns).into_iter();
        let mut categories = BTreeMap::new();
        let mut columns = match &self.source {
            Source::Rows { .. } => Columns::Numbered {
                width: census.width.unwrap_or(0),
                index_base: self.index_base(),
            },
            Source::Table { .. } => Columns::Named(Vec::new()),
        };
        for Planned { index, column, categorical, asked_for } in plan {
            let counts = if categorical { counts.next() } else { None };
            let feature = if let (Columns::Named(named), Some(column)) = (&mut columns, column) {
                if !asked_for && counts.as_ref().is_some_and(LevelCounts::looks_like_ids) {
                    notices.push(format!(
                        "left out column \"{}\": nearly all its values differ, as ids do",
                        column.name
                    ));
                    continue;
                }
                named.push(column);
                named.len() - 1
            } else {
                index
            };
            if feature >= columns.width() {
                let (name, width) = (columns.name(feature), columns.width());
                return Err(self.error(format!("there is no column \"{name}\" among the {width}")));
            }
            if let Some(counts) = counts {
                if counts.distinct() > MAX_LEVELS {
                    let (name, rare) = (columns.name(feature), counts.distinct() - MAX_LEVELS);
                    notices.push(format!("column \"{name}\": treated its {rare} rarest categories as missing, to keep {MAX_LEVELS}"));
                }
                categories.insert(feature, counts.into_commonest());
            }
        }
        if columns.width() == 0 {
            let reasons: String = notices.iter().map(|notice| format!("; {notice}")).collect();
            return Err(self.error(format!("there are no features to learn from{reasons}")));
        }
        Ok((columns, categories))
    }
}
