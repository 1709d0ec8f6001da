//! Scores files, reading them with the types and shape that the model was trained on.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Predictor;
use crate::io::{Format, ReadFiles, ReadOptions};
use crate::ml::data::{UnseenCounts, ignored_entries_notice};
use crate::ml::{TrainingSet, Written};
use crate::table::column::texts;
use crate::{Context, Error, Rdd, Result};

/// The predictions of one block, as lines of CSV.
#[derive(Clone, Serialize, Deserialize)]
struct Lines {
    text: Vec<u8>,
    rows: u64,
    unseen: UnseenCounts,
}

impl Predictor {
    /// Reads a labelled file for [`evaluate`](Self::evaluate), as the training file was read: the
    /// same columns with the same types, or for LIBSVM the same width and index base.
    ///
    /// `options` may set the dialect, and name further columns to read, such as one of weights.
    pub fn read_labelled(
        &self,
        context: &Context,
        path: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<TrainingSet> {
        let path = path.as_ref();
        if Format::of(path)? == Format::Libsvm {
            return Ok(
                (&context.read_libsvm_with(path, &self.schema.libsvm_options(path)?)?).into()
            );
        }
        let label = self.schema.label.as_ref().ok_or_else(|| {
            Error::file(path, "the model was not trained on a table, so it names no label column; use a LIBSVM file")
        })?;
        let options = self.schema.read_options(context, path, options.clone())?;
        let options = label.read_with(options, self.schema.classes.as_ref());
        Ok(TrainingSet::from_table(&context.read_table_with(path, &options)?, &label.name))
    }

    /// Scores a CSV, Parquet or LIBSVM file of any size in flat memory, and writes CSV to `out`, in
    /// the order of the input: the `keep` columns, `prediction`, then each `probability_<class>`.
    pub fn write_predictions(
        &self,
        context: &Context,
        path: impl AsRef<Path>,
        options: &ReadOptions,
        keep: &[String],
        out: &mut dyn Write,
    ) -> Result<Written> {
        let (path, model, threads) = (path.as_ref(), self.clone(), context.clone());
        let format = Format::of(path)?;
        if format == Format::Libsvm {
            if let [name, ..] = keep {
                return Err(Error::file(
                    path,
                    format!("a LIBSVM file has no column \"{name}\" to keep"),
                ));
            }
            let file =
                context.read_libsvm_with(path, &self.schema.libsvm_options(path)?.piecemeal())?;
            let lines = file.blocks().try_map_ref("predict", move |block| {
                let mut unseen = UnseenCounts::default();
                let outputs = model.outputs_of_rows(&threads, &block.rows, &mut unseen)?;
                Ok(Lines {
                    text: model.schema.csv_lines(&[], &outputs),
                    rows: block.labels.len() as u64,
                    unseen,
                })
            });
            let mut written =
                self.write_lines(&lines, keep, out).map_err(|error| error.in_file(Some(path)))?;
            written.notices.extend(ignored_entries_notice(&file));
            return Ok(written);
        }

        // A kept column may also be a feature, and must not come out as a float would print.
        let (mut options, is_text) = (options.clone().piecemeal(), format == Format::Csv);
        if is_text {
            options.copies = keep.to_vec();
        } else {
            options = options.columns(keep);
        }
        let table =
            context.read_table_with(path, &self.schema.read_options(context, path, options)?)?;
        let (bound, width) = (self.schema.bind(&table)?, table.schema().fields().len());
        let kept: Vec<_> = match is_text {
            true => (width - keep.len()..width).collect(),
            false => keep.iter().map(|name| table.column_index(name)).collect::<Result<_>>()?,
        };
        let lines = table.batches().try_map_ref("predict", move |batch| {
            let mut unseen = UnseenCounts::default();
            let outputs = model.outputs_of_batch(&threads, &bound, &batch.0, &mut unseen)?;
            let kept = kept
                .iter()
                .map(|&index| texts(batch.0.column(index)))
                .collect::<Result<Vec<_>>>()?;
            Ok(Lines {
                text: model.schema.csv_lines(&kept, &outputs),
                rows: batch.height() as u64,
                unseen,
            })
        });
        self.write_lines(&lines, keep, out).map_err(|error| error.in_file(Some(path)))
    }

    fn write_lines(
        &self,
        lines: &Rdd<Lines>,
        keep: &[String],
        out: &mut dyn Write,
    ) -> Result<Written> {
        let mut write = |bytes: &[u8]| out.write_all(bytes).map_err(Error::Output);
        // The header waits for the first rows, so that a file that fails at once prints nothing.
        let mut header = self.schema.csv_header(keep)?;
        let (mut rows, mut unseen) = (0, UnseenCounts::default());
        for lines in lines.to_local_iterator() {
            let lines = lines?;
            write(&std::mem::take(&mut header))?;
            write(&lines.text)?;
            rows += lines.rows;
            unseen.merge(lines.unseen);
        }
        write(&header)?;
        Ok(Written { rows, notices: unseen.notices(&self.schema).collect() })
    }
}
