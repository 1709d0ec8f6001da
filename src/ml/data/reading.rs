//! How to read a file so that it matches a model's schema.

use std::path::Path;

use super::{Column, Columns, Levels, Schema};
use crate::io::{LibsvmFile, LibsvmOptions, ReadFiles, ReadOptions, is_missing_marker};
use crate::ml::counted;
use crate::table::ColumnKind;
use crate::{Context, Error, Result};

impl Schema {
    /// `options`, extended to read the features with the types that they had in training.
    pub fn read_options(
        &self,
        context: &Context,
        path: &Path,
        mut options: ReadOptions,
    ) -> Result<ReadOptions> {
        // A model of sparse data may have billions of columns, which no table can.
        if let Columns::Numbered { width, .. } = self.columns
            && let found = context.read_column_names(path, &options)?.len()
            && found < width
        {
            return Err(Error::file(
                path,
                format!(
                    "the model takes {width} numbered features, but the file has {found} columns"
                ),
            ));
        }
        options.assume_decimal_comma = self.decimal_comma;
        Ok((0..self.columns.width()).fold(options, |options, index| {
            let column = match &self.columns {
                Columns::Named(columns) => columns[index].clone(),
                numbered => Column { name: numbered.name(index).into(), kind: ColumnKind::Number },
            };
            column.read_with(options, self.categories.get(&index))
        }))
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
        let has_marker =
            levels.is_some_and(|levels| levels.names().iter().any(|name| is_missing_marker(name)));
        match self.kind {
            // If training took a marker for a name (NA for Namibia), so must scoring.
            ColumnKind::Text if has_marker => options.verbatim([&self.name]),
            // Either `true` or 1 will do.
            ColumnKind::Boolean => options,
            kind => options.kinds([(&self.name, kind)]),
        }
    }
}

pub(crate) fn ignored_entries_notice(file: &LibsvmFile) -> Option<String> {
    let (count, last) =
        (file.ignored_entries(), (file.width() + file.index_base() as usize).saturating_sub(1));
    (count > 0).then(|| {
        format!("ignored {} past index {last}, which training never saw", counted(count, "value"))
    })
}
