//! How to read a file so that it matches a model's schema.

use std::path::Path;

use super::{Column, Columns, Levels, Schema};
use crate::io::{LibsvmFile, LibsvmOptions, ReadOptions};
use crate::ml::counted;
use crate::table::ColumnKind;
use crate::{Error, Result};

impl Schema {
    /// `options`, extended to read the features with the types that they had in training.
    pub fn read_options(&self, options: ReadOptions) -> ReadOptions {
        (0..self.columns.width()).fold(options, |options, index| {
            let column = match &self.columns {
                Columns::Named(columns) => columns[index].clone(),
                numbered => Column { name: numbered.name(index).into(), kind: ColumnKind::Number },
            };
            column.read_with(options, self.categories.get(&index))
        })
    }

    pub fn libsvm_options(&self, path: &Path) -> Result<LibsvmOptions> {
        let Columns::Numbered { width, index_base } = self.columns else {
            return Err(Error::file(
                path,
                "the model needs named columns, which a LIBSVM file does not have",
            ));
        };
        Ok(LibsvmOptions::new().width(width).index_base(index_base.unwrap_or(1).into()))
    }
}

impl Column {
    /// `options`, extended to read this column.
    pub fn read_with(&self, options: ReadOptions, levels: Option<&Levels>) -> ReadOptions {
        let options = options.columns([&self.name]);
        // If training took NA for a name (Namibia, sodium), so must scoring, whatever else it sees.
        if self.kind == ColumnKind::Text && levels.is_some_and(|l| l.code_of_text("NA").is_some()) {
            return options.verbatim([&self.name]);
        }
        options.kinds([(&self.name, self.kind)])
    }
}

pub(crate) fn ignored_entries_notice(file: &LibsvmFile) -> Option<String> {
    let (count, last) =
        (file.ignored_entries(), (file.width() + file.index_base() as usize).saturating_sub(1));
    (count > 0).then(|| {
        format!("ignored {} past index {last}, which training never saw", counted(count, "value"))
    })
}
