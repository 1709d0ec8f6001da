//! A regression as text, laid out as R's `summary` is.

use std::fmt::{self, Display, Formatter};

use super::{LinearModel, Method, Term};
use crate::ml::linear::loss::Loss;
use crate::ml::metrics::{align, significant};
use crate::ml::{Family, counted};

/// With more coefficients than this, the zeros are left out, and then the last.
const MOST_LISTED: usize = 500;

impl LinearModel {
    /// The kind of regression, as a phrase such as "A logistic regression".
    pub fn title(&self) -> String {
        match self.formula.loss {
            loss if loss == Loss::SQUARED => "A linear regression".into(),
            Loss::Huber(threshold) => format!("A Huber regression (threshold {threshold})"),
            Loss::Logistic => "A logistic regression".into(),
            Loss::Softmax(_) => "A multinomial logistic regression".into(),
            Loss::Glm(Family::Tweedie(power), link) => {
                format!("A generalized linear model (tweedie {power}, {link} link)")
            }
            Loss::Glm(family, link) => {
                format!("A generalized linear model ({family}, {link} link)")
            }
        }
    }

    fn write_coefficients(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let count = self.listed().count() * self.formula.loss.outputs();
        let mut terms = Vec::from_iter(self.intercept_terms());
        let intercepts = terms.len();
        terms.extend(
            self.terms()
                .filter(|term| count <= MOST_LISTED || term.estimate != 0.0)
                .take(MOST_LISTED),
        );
        terms.sort_by_cached_key(|term| {
            self.classes().iter().position(|class| Some(class) == term.class.as_ref())
        });

        let mut header = vec![String::new(), "Estimate".into()];
        let has_tests = terms.iter().any(|term| term.inference.is_some());
        if has_tests {
            let name = if self.tests().freedom.is_some() { 't' } else { 'z' };
            header.extend(["Std. Error".into(), format!("{name} value"), format!("Pr(>|{name}|)")]);
            header.extend(["", "2.5%", "97.5%"].map(String::from));
        }
        let rows = Vec::from_iter([header].into_iter().chain(terms.iter().map(cells)));
        match (self.formula.loss, self.classes()) {
            (Loss::Logistic, [other, class]) => {
                writeln!(f, "Coefficients (log odds of {class} against {other}):")
            }
            _ => writeln!(f, "Coefficients:"),
        }?;
        writeln!(f, "{}", align(&rows, 1))?;
        if let left_out @ 1.. = count + intercepts - terms.len() {
            let zeros = self.coefficients().iter().filter(|&&value| value == 0.0).count();
            let zeros =
                if zeros > 0 { format!(", of which {zeros} are zero") } else { String::new() };
            writeln!(f, "and {left_out} more{zeros}")?;
        }
        if has_tests {
            writeln!(f, "Signif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1")?;
        }
        let terms = &self.formula.terms;
        let references = Vec::from_iter(
            terms.factors.iter().filter(|f| f.has_reference).map(|f| terms.name(f.first)),
        );
        if !references.is_empty() {
            writeln!(f, "Reference levels: {}", references.join(", "))?;
        }
        self.offset().map_or(Ok(()), |offset| writeln!(f, "Offset: {offset}"))
    }

    fn write_statistics(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let summary = self.summary();
        let on = |freedom: Option<u64>| {
            freedom.map(|n| format!(" on {} of freedom", counted(n, "degree"))).unwrap_or_default()
        };
        if let Some(scale) = summary.scale {
            writeln!(f, "Scale of the errors: {}", significant(scale))?;
        } else if self.formula.loss != Loss::SQUARED {
            writeln!(
                f,
                "Null deviance: {}{}",
                significant(summary.null_deviance),
                on(Some(summary.null_freedom))
            )?;
            writeln!(
                f,
                "Residual deviance: {}{}",
                significant(summary.deviance),
                on(summary.residual_freedom)
            )?;
            summary
                .dispersion
                .iter()
                .filter(|&&value| value != 1.0)
                .try_for_each(|&value| writeln!(f, "Dispersion: {}", significant(value)))?;
        } else if let Some(variance) = summary.dispersion {
            writeln!(
                f,
                "Residual standard error: {}{}",
                significant(variance.sqrt()),
                on(summary.residual_freedom)
            )?;
        }
        if let Some(r2) = summary.r2 {
            let adjusted =
                summary.adjusted_r2.map(|r2| format!(", adjusted: {r2:.4}")).unwrap_or_default();
            writeln!(f, "R²: {r2:.4}{adjusted}")?;
        }
        if let (Some((statistic, p)), Some(freedom)) = (summary.f_test(), summary.residual_freedom)
        {
            let (statistic, terms) = (significant(statistic), summary.null_freedom - freedom);
            writeln!(
                f,
                "F statistic: {statistic} on {terms} and {freedom} degrees of freedom, p-value: {}",
                p_value(p)
            )?;
        }
        summary.aic.iter().try_for_each(|&aic| writeln!(f, "AIC: {}", significant(aic)))?;
        if summary.reg_param > 0.0 {
            writeln!(
                f,
                "Penalty: λ = {}, α = {}. A penalized fit has no p-values",
                summary.reg_param, summary.elastic_net
            )?;
        }
        for (title, names) in [("Collinear", &summary.collinear), ("Separated", &summary.separated)]
        {
            if !names.is_empty() {
                let more = if names.len() > 20 { ", …" } else { "" };
                writeln!(f, "{title}: {}{more}", names[..names.len().min(20)].join(", "))?;
            }
        }
        let (method, steps) = (summary.method, counted(summary.iterations as u64, "iteration"));
        match method {
            Method::Gramian | Method::Qr if summary.iterations == 0 => {
                write!(f, "Solved by {method}")
            }
            Method::Gramian | Method::Qr => {
                write!(f, "Solved by {method}, and refined in extended precision")
            }
            _ if summary.converged => write!(f, "Converged in {steps} of {method}"),
            _ => write!(f, "Did not converge in {steps} of {method}"),
        }
    }
}

impl Display for LinearModel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_coefficients(f)?;
        writeln!(f)?;
        self.write_statistics(f)
    }
}

fn cells(term: &Term) -> Vec<String> {
    let name = term
        .class
        .as_ref()
        .map_or_else(|| term.name.clone(), |class| format!("{class}: {}", term.name));
    let mut cells = vec![name, significant(term.estimate)];
    if let Some(test) = term.inference {
        let levels = [(0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")];
        let stars =
            levels.iter().find(|&&(level, _)| test.p_value < level).map_or("", |level| level.1);
        let statistic = if test.statistic.abs() < 1e6 {
            format!("{:.2}", test.statistic)
        } else {
            significant(test.statistic)
        };
        cells.extend([
            significant(test.std_error),
            statistic,
            p_value(test.p_value),
            format!("{stars:3}"),
        ]);
        cells.extend([test.interval.0, test.interval.1].map(significant));
    }
    cells
}

fn p_value(p: f64) -> String {
    match p {
        ..2e-16 => "<2e-16".into(),
        ..1e-4 => format!("{p:.1e}"),
        _ => format!("{p:.4}"),
    }
}
