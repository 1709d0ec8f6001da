//! Finds columns by name.

use arrow_schema::Schema;
use foldhash::HashMap;

use crate::{Error, Result};

/// How many names an error lists.
const LISTED: usize = 20;

/// The distinct names of a table's or a file's columns. A look-up takes constant time.
#[derive(Debug)]
pub(crate) struct ColumnNames {
    names: Vec<String>,
    exact: HashMap<String, usize>,
    /// `None` where several names fold to the same.
    folded: HashMap<String, Option<usize>>,
}

impl ColumnNames {
    /// A repeated name is an error.
    pub(crate) fn new(names: Vec<String>) -> Result<Self> {
        let (mut exact, mut folded) = (HashMap::default(), HashMap::default());
        for (index, name) in names.iter().enumerate() {
            if let Some(earlier) = exact.insert(name.clone(), index) {
                let (first, second) = (earlier + 1, index + 1);
                return Err(Error::data(format!(
                    "the column name {name:?} is repeated (columns {first} and {second})"
                )));
            }
            folded.entry(fold(name)).and_modify(|only| *only = None).or_insert(Some(index));
        }
        Ok(Self { names, exact, folded })
    }

    pub(crate) fn of(schema: &Schema) -> Result<Self> {
        Self::new(schema.fields().iter().map(|field| field.name().clone()).collect())
    }

    pub(crate) fn as_slice(&self) -> &[String] {
        &self.names
    }

    /// The position of the column with this name or, failing that, of the only one whose name
    /// differs from it just in letter case or surrounding spaces.
    pub(crate) fn get(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.folded.get(&fold(name))?)
    }

    /// Like [`get`](Self::get), with an error that lists the names or suggests the nearest.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        self.get(name).ok_or_else(|| {
            let hint = match self.nearest(name) {
                Some(nearest) => format!("did you mean {nearest:?}?"),
                None => self.listing(),
            };
            Error::data(format!("there is no column {name:?}; {hint}"))
        })
    }

    fn nearest(&self, name: &str) -> Option<&String> {
        let wanted = fold(name);
        let tolerance = (wanted.chars().count() / 3).min(3);
        let alike = self.names.iter().filter(|other| other.len().abs_diff(name.len()) <= 8);
        let scored = alike.map(|other| (strsim::osa_distance(&wanted, &fold(other)), other));
        let (distance, nearest) = scored.min_by_key(|&(distance, _)| distance)?;
        (distance <= tolerance).then_some(nearest)
    }

    fn listing(&self) -> String {
        let listed: Vec<_> = self.names.iter().take(LISTED).map(|n| format!("{n:?}")).collect();
        match self.names.len() - listed.len() {
            0 if listed.is_empty() => "there are no columns".into(),
            0 => format!("the columns are {}", listed.join(", ")),
            more => format!("the columns are {} and {more} more", listed.join(", ")),
        }
    }
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}
