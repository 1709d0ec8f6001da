//! The frames of a forest or a boosted model in a model file. docs/model-format.md is their specification.

use std::path::Path;

use super::ensemble::{Ensemble, Total};
use super::link::ScoreLink;
use super::model::Facts;
use super::tree::{Input, NodeView, Rule, Share, Tree, TreeBuilder};
use super::{BoostedModel, ForestModel, TreeEnsemble};
use crate::Result;
use crate::ml::Model;
use crate::ml::data::Schema;
use crate::ml::model_file::{FrameReader, Reader, Writer, malformed, write_frames};

// The tags of nodes. A split adds `MISSING_RIGHT` to its tag if missing values go right.
const VALUE: u8 = 0;
const SHARES: u8 = 1;
const ABOVE: u8 = 2;
const AMONG: u8 = 4;
const MISSING_RIGHT: u8 = 1;
const PURE: u8 = 6;

impl ForestModel {
    pub(in crate::ml) const KIND: &str = "forest";

    /// Writes the model to a file. An existing file is replaced whole, or left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), Self::KIND, |head| {
            head.option(self.out_of_bag_score, Writer::f64)
        })
    }

    /// Reads a model that [`save`](Self::save) wrote. It predicts the same, to the last bit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        match Model::load(&path)? {
            Model::Forest(model) => Ok(model),
            other => Err(other.is_not("a forest", path.as_ref())),
        }
    }
}

impl BoostedModel {
    pub(in crate::ml) const KIND: &str = "boosting";

    /// Writes the model to a file. An existing file is replaced whole, or left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (base, link) = self.parts();
        self.write(path.as_ref(), Self::KIND, |head| {
            head.u8(link as u8);
            head.list(base.iter().copied(), Writer::f64);
        })
    }

    /// Reads a model that [`save`](Self::save) wrote. It predicts the same, to the last bit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        match Model::load(&path)? {
            Model::Boosted(model) => Ok(model),
            other => Err(other.is_not("boosted trees", path.as_ref())),
        }
    }
}

impl TreeEnsemble {
    /// `own` writes the part of the head that only this `kind` of model has.
    fn write(&self, path: &Path, kind: &str, own: impl FnOnce(&mut Writer)) -> Result<()> {
        let mut head = Writer::default();
        head.text(kind);
        head.schema(&self.schema);
        head.u64(self.facts.rows);
        own(&mut head);
        head.list(&self.facts.importances, |out, &(column, share)| {
            out.u32(column);
            out.f64(share);
        });
        head.list(self.ensemble.inputs(), |out, input| out.u32(input.column));
        head.u32(self.num_trees() as u32);
        let trees = self.ensemble.trees().iter().map(write_tree);
        write_frames(path, std::iter::once(head.0).chain(trees))
    }
}

fn write_tree(tree: &Tree) -> Vec<u8> {
    let mut out = Writer(Vec::with_capacity(12 * tree.len()));
    for (_, node) in tree.preorder() {
        match node {
            NodeView::Value(value) => {
                out.u8(VALUE);
                out.f64(value);
            }
            NodeView::Shares(&[Share { class, share: 1.0 }]) => {
                out.u8(PURE);
                out.u16(class);
            }
            NodeView::Shares(shares) => {
                out.u8(SHARES);
                out.list(shares, |out, share| {
                    out.u16(share.class);
                    out.f64(share.share);
                });
            }
            NodeView::Split { feature, rule, missing_right } => {
                let tag = if matches!(rule, Rule::Above(_)) { ABOVE } else { AMONG };
                out.u8(tag + MISSING_RIGHT * u8::from(missing_right));
                out.u32(feature);
                match rule {
                    Rule::Above(threshold) => out.f64(threshold),
                    Rule::Among(codes) => out.list(codes.iter().copied(), Writer::u16),
                }
            }
        }
    }
    out.0
}

/// Reads the rest of the head, and the trees.
pub(in crate::ml) fn read_forest(
    schema: Schema,
    mut head: Reader<'_>,
    frames: &mut FrameReader<'_>,
) -> Result<ForestModel> {
    let (rows, out_of_bag_score) = (head.u64()?, head.option(Reader::f64)?);
    let trees = read_trees(schema, rows, Total::Mean, head, frames)?;
    Ok(ForestModel { trees, out_of_bag_score, summary: None })
}

/// Reads the rest of the head, and the trees.
pub(in crate::ml) fn read_boosted(
    schema: Schema,
    mut head: Reader<'_>,
    frames: &mut FrameReader<'_>,
) -> Result<BoostedModel> {
    let (rows, tag, base) = (head.u64()?, head.u8()?, head.list(Reader::f64)?);
    let classes = schema.class_names().map(<[_]>::len);
    let link = ScoreLink::ALL
        .get(usize::from(tag))
        .filter(|link| link.scores(classes) == Some(base.len()));
    let &link = link.ok_or_else(|| malformed("its link does not suit its label or its scores"))?;
    let trees = read_trees(schema, rows, Total::Sum { base, link }, head, frames)?;
    Ok(BoostedModel { trees, summary: None })
}

fn read_trees(
    schema: Schema,
    rows: u64,
    total: Total,
    mut head: Reader<'_>,
    frames: &mut FrameReader<'_>,
) -> Result<TreeEnsemble> {
    let column = |head: &mut Reader<'_>| match head.u32()? {
        column if (column as usize) < schema.columns.width() => Ok(column),
        _ => Err(malformed("a column is out of range")),
    };
    let importances = head.list(|head| Ok((column(head)?, head.f64()?)))?;
    let input =
        |column| Input { column, categorical: schema.categories.contains_key(&(column as usize)) };
    let inputs = head.list(|head| column(head).map(input))?;
    let count = head.u32()? as usize;
    let has_whole_rounds = count > 0 && count.is_multiple_of(total.trees_per_round());
    if !has_whole_rounds || !head.is_empty() || !inputs.is_sorted_by(|a, b| a.column < b.column) {
        return Err(malformed("its description of the trees is not valid"));
    }
    let has_shares = matches!(total, Total::Mean) && schema.outputs() > 2;
    let read = |_| read_tree(frames.next_frame()?, &schema, &inputs, has_shares);
    let trees = (0..count).map(read).collect::<Result<_>>()?;
    let ensemble = Ensemble::new(trees, inputs, schema.outputs(), total);
    Ok(TreeEnsemble::new(schema.into(), ensemble, Facts { rows, importances }))
}

fn read_tree(
    mut frame: Reader<'_>,
    schema: &Schema,
    inputs: &[Input],
    has_shares: bool,
) -> Result<Tree> {
    let mut builder = TreeBuilder::new();
    let class = |frame: &mut Reader<'_>| match frame.u16()? {
        class if usize::from(class) < schema.outputs() => Ok(class),
        _ => Err(malformed("a class is out of range")),
    };
    while !frame.is_empty() {
        match frame.u8()? {
            VALUE if !has_shares => builder.push(NodeView::Value(frame.f64()?)),
            PURE if has_shares => {
                builder.push(NodeView::Shares(&[Share { class: class(&mut frame)?, share: 1.0 }]))
            }
            SHARES if has_shares => {
                let shares =
                    frame.list(|frame| Ok(Share { class: class(frame)?, share: frame.f64()? }))?;
                if shares.is_empty() || !shares.is_sorted_by(|a, b| a.class < b.class) {
                    return Err(malformed("a leaf's classes are not in order"));
                }
                builder.push(NodeView::Shares(&shares));
            }
            tag => {
                let feature = frame.u32()?;
                let input = inputs
                    .get(feature as usize)
                    .ok_or_else(|| malformed("a feature is out of range"))?;
                let rule = match (tag & !MISSING_RIGHT, input.categorical) {
                    (ABOVE, false) => Rule::Above(frame.f64()?),
                    (AMONG, true) => {
                        let codes = frame.list(Reader::u16)?;
                        let known = schema.categories[&(input.column as usize)].len();
                        if !codes.is_sorted_by(|a, b| a < b)
                            || codes.iter().any(|&c| usize::from(c) >= known)
                        {
                            return Err(malformed("a split's categories are not valid"));
                        }
                        Rule::Among(codes.into())
                    }
                    _ => return Err(malformed("a node does not suit its model or its feature")),
                };
                builder.push(NodeView::Split {
                    feature,
                    rule,
                    missing_right: tag & MISSING_RIGHT != 0,
                });
            }
        }
    }
    builder.finish()
}
