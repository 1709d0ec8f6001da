//! A regression's frame in a model file. docs/model-format.md is its specification.

use std::path::Path;

use super::summary::METHODS;
use super::{Estimates, Formula, LinearModel, RegressionSummary};
use crate::Result;
use crate::ml::data::Schema;
use crate::ml::linear::data::Terms;
use crate::ml::linear::family::NAMED_LINKS;
use crate::ml::linear::loss::Loss;
use crate::ml::model_file::{Reader, Writer, malformed, write_frames};
use crate::ml::{Family, Link, Model};

/// In the order of their tags. Tweedie's comes next, and then the other losses.
const FAMILIES: [Family; 4] = [Family::Gaussian, Family::Binomial, Family::Poisson, Family::Gamma];
const BINOMIAL: u8 = 1;
const TWEEDIE: u8 = 4;
const HUBER: u8 = 5;
const CLASSES: u8 = 6;

impl LinearModel {
    pub(in crate::ml) const KIND: &str = "linear";

    /// Writes the model to a file. An existing file is replaced whole, or left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (formula, estimates, mut head) = (&self.formula, &self.estimates, Writer::default());
        head.text(Self::KIND);
        head.schema(&self.schema);
        write_loss(&mut head, formula.loss);
        head.u8(formula.has_intercept.into());
        head.option(formula.offset.map(|term| term as u32), Writer::u32);
        for values in [&formula.coefficients, &formula.means, &estimates.errors] {
            head.list(values.iter().copied(), Writer::f64);
        }
        head.list(estimates.hidden.iter().copied(), Writer::u32);
        write_summary(&mut head, &estimates.summary);
        write_frames(path.as_ref(), std::iter::once(head.0))
    }

    /// Reads a model that [`save`](Self::save) wrote. It predicts the same, to the last bit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        match Model::load(&path)? {
            Model::Linear(model) => Ok(model),
            other => Err(other.is_not("a regression", path.as_ref())),
        }
    }
}

/// Reads the rest of the head.
pub(in crate::ml) fn read_linear(schema: Schema, mut head: Reader<'_>) -> Result<LinearModel> {
    let loss = read_loss(&mut head, schema.outputs())?;
    let has_intercept = head.u8()? != 0;
    let offset = head.option(Reader::u32)?.map(|term| term as usize);
    let (coefficients, means) = (head.list(Reader::f64)?, head.list(Reader::f64)?);
    let (errors, hidden) = (head.list(Reader::f64)?, head.list(Reader::u32)?);
    let summary = read_summary(&mut head)?;
    let terms = Terms::new(schema.into(), has_intercept);
    let is_consistent = head.is_empty()
        && coefficients.len() == (terms.len() + 1) * loss.outputs()
        && [0, terms.len()].contains(&means.len())
        && [0, coefficients.len()].contains(&errors.len())
        && offset.is_none_or(|term| term < terms.len())
        && hidden.is_sorted();
    if !is_consistent {
        return Err(malformed("its coefficients do not match its columns"));
    }
    let formula = Formula { terms, loss, has_intercept, offset, coefficients, means };
    Ok(LinearModel::new(formula, Estimates { hidden, errors, summary }))
}

fn write_loss(out: &mut Writer, loss: Loss) {
    match loss {
        Loss::Logistic | Loss::Softmax(_) => out.u8(CLASSES),
        Loss::Huber(threshold) => {
            out.u8(HUBER);
            out.f64(threshold);
        }
        Loss::Glm(family, link) => {
            out.u8(FAMILIES.iter().take_while(|&&other| other != family).count() as u8);
            if let Family::Tweedie(power) = family {
                out.f64(power);
            }
            out.u8(NAMED_LINKS.iter().take_while(|&&(other, _)| other != link).count() as u8);
            if let Link::Power(power) = link {
                out.f64(power);
            }
        }
    }
}

fn read_loss(input: &mut Reader<'_>, outputs: usize) -> Result<Loss> {
    let family = match (input.u8()?, outputs) {
        (CLASSES, 2) => return Ok(Loss::Logistic),
        (CLASSES, 3..) => return Ok(Loss::Softmax(outputs)),
        (HUBER, 1) => return input.f64().map(Loss::Huber),
        (TWEEDIE, 1) => Family::Tweedie(input.f64()?),
        (tag @ ..TWEEDIE, 1) | (tag @ BINOMIAL, 2) => FAMILIES[usize::from(tag)],
        _ => return Err(malformed("its loss does not suit its label")),
    };
    let link = match usize::from(input.u8()?) {
        tag if tag == NAMED_LINKS.len() => Link::Power(input.f64()?),
        tag => NAMED_LINKS.get(tag).ok_or_else(|| malformed("its link is unknown"))?.0,
    };
    Ok(Loss::Glm(family, link))
}

fn write_summary(out: &mut Writer, summary: &RegressionSummary) {
    out.u8(METHODS.iter().take_while(|(method, _)| *method != summary.method).count() as u8);
    out.u8(summary.converged.into());
    for count in [summary.iterations as u64, summary.rows, summary.null_freedom] {
        out.u64(count);
    }
    for count in [summary.rank.map(|rank| rank as u64), summary.residual_freedom] {
        out.option(count, Writer::u64);
    }
    for value in [
        summary.reg_param,
        summary.elastic_net,
        summary.objective,
        summary.deviance,
        summary.null_deviance,
    ] {
        out.f64(value);
    }
    for value in [summary.dispersion, summary.aic, summary.r2, summary.adjusted_r2, summary.scale] {
        out.option(value, Writer::f64);
    }
    for texts in [&summary.collinear, &summary.separated, &summary.notices] {
        out.list(texts, |out, text| out.text(text));
    }
}

fn read_summary(input: &mut Reader<'_>) -> Result<RegressionSummary> {
    Ok(RegressionSummary {
        method: METHODS
            .get(usize::from(input.u8()?))
            .ok_or_else(|| malformed("its method is unknown"))?
            .0,
        converged: input.u8()? != 0,
        iterations: input.u64()? as usize,
        rows: input.u64()?,
        null_freedom: input.u64()?,
        rank: input.option(Reader::u64)?.map(|rank| rank as usize),
        residual_freedom: input.option(Reader::u64)?,
        reg_param: input.f64()?,
        elastic_net: input.f64()?,
        objective: input.f64()?,
        deviance: input.f64()?,
        null_deviance: input.f64()?,
        dispersion: input.option(Reader::f64)?,
        aic: input.option(Reader::f64)?,
        r2: input.option(Reader::f64)?,
        adjusted_r2: input.option(Reader::f64)?,
        scale: input.option(Reader::f64)?,
        collinear: input.list(Reader::text)?,
        separated: input.list(Reader::text)?,
        notices: input.list(Reader::text)?,
    })
}
