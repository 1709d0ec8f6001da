//! Reads the lines of a Matrix Market file in parallel, and checks them against its header.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::MatrixMarketFile;
use super::header::{Header, Layout, Symmetry};
use super::lines::{Lines, PADDING};
use crate::io::input::Input;
use crate::io::streaming::Streaming;
use crate::io::stretches::Stretches;
use crate::{Context, Error, Result};

/// What the first pass finds in one partition.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Survey {
    count: u64,
    below: bool,
    above: bool,
    has_non_finite: bool,
    /// Empty when streaming.
    kept: Vec<Lines>,
}

pub(in crate::io) fn read(
    context: &Context,
    input: Input,
    streaming: Streaming,
) -> Result<MatrixMarketFile> {
    input.check_is_text()?;
    let header = Header::read(&input).map_err(|fault| input.locate(fault))?;
    let line_bytes = if header.layout == Layout::Array { 8 } else { 24 };
    let is_streamed = streaming.applies(context, header.count.saturating_mul(line_bytes));
    let origin = Arc::from(input.path());
    let file = Stretches::new(context, input, header.start, streaming);

    let mut surveys = context.run_tasks("read_matrix_market", file.partitions, |partition| {
        let mut survey = Survey::default();
        for lines in parse(&file, header, partition, 0) {
            let lines = lines?;
            survey.count += lines.values.len() as u64;
            survey.has_non_finite |= lines.values.iter().any(|value| !value.is_finite());
            if header.symmetry != Symmetry::General {
                let [below, above] = lines.triangles();
                (survey.below, survey.above) = (survey.below | below, survey.above | above);
            }
            survey.kept.extend((!is_streamed).then_some(lines));
        }
        Ok(survey)
    })?;
    check(&header, &surveys).map_err(|message| Error::file(&origin, message))?;

    let is_finite = !surveys.iter().any(|survey| survey.has_non_finite);
    let (mut starts, mut position) = (Vec::new(), 0);
    for survey in &mut surveys {
        starts.push(position);
        survey.kept.iter_mut().for_each(|lines| lines.position += position);
        position += survey.count;
    }
    let lines = match is_streamed {
        true => context.generate("read_matrix_market", file.partitions, move |partition| {
            Ok(parse(&file, header, partition, starts[partition]))
        }),
        false => context.hold("read_matrix_market", surveys.into_iter().map(|s| s.kept).collect()),
    };
    Ok(MatrixMarketFile { header, lines, origin, is_finite, is_streamed })
}

/// The lines of one partition, numbered from `position`.
fn parse(
    file: &Stretches,
    header: Header,
    partition: usize,
    mut position: u64,
) -> impl Iterator<Item = Result<Lines>> + use<> {
    let (file, mut text) = (file.clone(), Vec::new());
    file.shares(partition).map(move |share| {
        let lines = file.read(share, &mut text).and_then(|offset| {
            text.extend(PADDING);
            Lines::parse(&header, &text, offset)
        });
        let mut lines = lines.map_err(|fault| file.input.locate(fault))?;
        lines.position = position;
        position += lines.values.len() as u64;
        Ok(lines)
    })
}

fn check(header: &Header, surveys: &[Survey]) -> Result<(), String> {
    let (promised, found) = (header.count, surveys.iter().map(|survey| survey.count).sum::<u64>());
    if found != promised {
        let hint = if found < promised { "; it may be truncated" } else { "" };
        return Err(format!(
            "the header promises {promised} entries, but the file has {found}{hint}"
        ));
    }
    // Mirroring a matrix that is written out in full would double it.
    if surveys.iter().any(|survey| survey.below) && surveys.iter().any(|survey| survey.above) {
        return Err("a symmetric file must list one triangle, but this has entries in both; \
                    if it lists the whole matrix, its banner should say general"
            .into());
    }
    Ok(())
}
