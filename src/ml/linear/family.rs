//! The families and links of generalized linear models.

use std::f64::consts::{PI, SQRT_2};
use std::fmt;
use std::str::FromStr;

use statrs::function::erf::erfc_inv;
use statrs::function::gamma::ln_gamma;

use crate::{Error, Result};

/// How a label varies about its mean μ.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Family {
    /// Any number, with constant variance. Default link: identity.
    #[default]
    Gaussian,
    /// A share of successes from 0 to 1, with the trials as its weight, or one of two classes that
    /// are text. Default link: logit.
    Binomial,
    /// A count, with variance μ. Default link: log.
    Poisson,
    /// A positive amount, with variance μ². Default link: inverse.
    Gamma,
    /// An amount with variance μᵖ, for this power p, which is 0 or at least 1. Default link: the
    /// power 1 − p.
    Tweedie(f64),
}

/// The function of the mean μ that is linear in the features.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Link {
    /// μ
    Identity,
    /// ln μ
    Log,
    /// 1/μ
    Inverse,
    /// √μ
    Sqrt,
    /// ln(μ/(1 − μ)), for the binomial family.
    Logit,
    /// The normal quantile of μ, for the binomial family.
    Probit,
    /// ln(−ln(1 − μ)), for the binomial family.
    Cloglog,
    /// μ to this power. 0 stands for the logarithm.
    Power(f64),
}

/// In the order of their tags in a model file.
pub(super) const NAMED_LINKS: [(Link, &str); 7] = [
    (Link::Identity, "identity"),
    (Link::Log, "log"),
    (Link::Inverse, "inverse"),
    (Link::Sqrt, "sqrt"),
    (Link::Logit, "logit"),
    (Link::Probit, "probit"),
    (Link::Cloglog, "cloglog"),
];

impl Family {
    /// The link with which the expected curvature of the loss is the actual one.
    pub(super) fn canonical_link(self) -> Link {
        self.power().map_or(Link::Logit, |power| Link::Power(1.0 - power).simplified())
    }

    /// Checks the family, and returns the link to use with it.
    pub(super) fn choose_link(self, link: Option<Link>) -> Result<Link> {
        if let Self::Tweedie(power) = self
            && !(power == 0.0 || (1.0..f64::INFINITY).contains(&power))
        {
            return Err(Error::parameter("variance_power", "0, or at least 1", power));
        }
        let link = link.map_or(self.canonical_link(), Link::simplified);
        let is_for_shares = matches!(link, Link::Logit | Link::Probit | Link::Cloglog);
        let rule = match (self, link) {
            (Self::Binomial, _) if is_for_shares => return Ok(link),
            (Self::Binomial, _) => "logit, probit or cloglog",
            (_, Link::Power(power)) if !power.is_finite() => "a finite power",
            _ if is_for_shares => "identity, log, inverse, sqrt or a power",
            _ => return Ok(link),
        };
        Err(Error::parameter("link", format!("{rule} for the {self} family"), link))
    }

    /// The power of the mean that is the variance. `None` for the binomial family.
    pub(super) fn power(self) -> Option<f64> {
        match self {
            Self::Gaussian => Some(0.0),
            Self::Binomial => None,
            Self::Poisson => Some(1.0),
            Self::Gamma => Some(2.0),
            Self::Tweedie(power) => Some(power),
        }
    }

    /// The least and the greatest label, and the same in words.
    pub(super) fn labels(self) -> (std::ops::RangeInclusive<f64>, &'static str) {
        match self.power() {
            None => (0.0..=1.0, "from 0 to 1"),
            Some(0.0) => (f64::MIN..=f64::MAX, "that are finite"),
            Some(..2.0) => (0.0..=f64::MAX, "of 0 or more"),
            Some(_) => (f64::MIN_POSITIVE..=f64::MAX, "above 0"),
        }
    }

    /// Whether the variance is known from the mean alone, with no factor to estimate.
    pub(super) fn has_unit_dispersion(self) -> bool {
        matches!(self, Self::Binomial | Self::Poisson)
    }

    /// A row's share of the part of the log-likelihood that does not depend on the fit.
    pub(super) fn likelihood_term(self, label: f64, weight: f64) -> f64 {
        // ln(k!) − k·ln k + k
        let excess = |k: f64| if k > 0.0 { ln_gamma(k + 1.0) - k * k.ln() + k } else { 0.0 };
        match self {
            Self::Gaussian if weight != 1.0 => weight.ln(),
            Self::Binomial if label > 0.0 && label < 1.0 => {
                excess(weight) - excess(weight * label) - excess(weight * (1.0 - label))
            }
            Self::Poisson => -weight * excess(label),
            Self::Gamma => weight * label.ln(),
            _ => 0.0,
        }
    }

    /// Akaike's criterion as R defines it, given the sum of the [`likelihood_term`]s.
    ///
    /// [`likelihood_term`]: Self::likelihood_term
    pub(super) fn aic(
        self,
        deviance: f64,
        terms: f64,
        rows: f64,
        weight: f64,
        rank: usize,
    ) -> Option<f64> {
        let misfit = match self {
            Self::Gaussian => rows * ((2.0 * PI * deviance / rows).ln() + 1.0) + 2.0 - terms,
            Self::Binomial | Self::Poisson => deviance - 2.0 * terms,
            Self::Gamma => {
                let shape = weight / deviance;
                let per_weight = shape * shape.ln() - ln_gamma(shape) - shape - 0.5;
                2.0 - 2.0 * (weight * per_weight - terms)
            }
            Self::Tweedie(_) => return None,
        };
        Some(misfit + 2.0 * rank as f64).filter(|aic| aic.is_finite())
    }
}

impl Link {
    fn simplified(self) -> Self {
        match self {
            Self::Power(1.0) => Self::Identity,
            Self::Power(0.0) => Self::Log,
            Self::Power(-1.0) => Self::Inverse,
            Self::Power(0.5) => Self::Sqrt,
            other => other,
        }
    }

    /// The margin that gives `mean`. It is not finite if there is none.
    pub(super) fn margin(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Log => mean.ln(),
            Self::Inverse => mean.recip(),
            Self::Sqrt => mean.sqrt(),
            Self::Logit => (mean / (1.0 - mean)).ln(),
            Self::Probit => -SQRT_2 * erfc_inv(2.0 * mean),
            Self::Cloglog => (-(-mean).ln_1p()).ln(),
            Self::Power(power) => mean.powf(power),
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gaussian => "gaussian",
            Self::Binomial => "binomial",
            Self::Poisson => "poisson",
            Self::Gamma => "gamma",
            Self::Tweedie(_) => "tweedie",
        })
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Power(power) => write!(f, "power {power}"),
            _ => NAMED_LINKS
                .iter()
                .filter(|(link, _)| link == self)
                .try_for_each(|(_, name)| f.write_str(name)),
        }
    }
}

impl FromStr for Link {
    type Err = Error;

    /// A link's name in lower case, or a number for a power.
    fn from_str(text: &str) -> Result<Self> {
        let named = NAMED_LINKS.iter().find(|(_, name)| *name == text).map(|&(link, _)| link);
        named.or_else(|| text.parse().ok().map(Self::Power)).ok_or_else(|| {
            let names = NAMED_LINKS.map(|(_, name)| name).join(", ");
            Error::parameter("link", format!("one of {names}, or a power"), text)
        })
    }
}
