//! Chooses the edges of a column's bins.

/// A distinct value, and how many rows it stands for.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub value: f64,
    pub mass: f64,
}

/// With fewer bins than this, all go to quantiles; there are none to spare for the tails.
const MIN_BINS_FOR_TAILS: usize = 64;

/// The cuts, from −∞ to +∞, of at most `bins` bins over `levels`, which are in ascending order.
///
/// With few levels, each gets a bin. Otherwise every gap between neighbours earns credit, and a cut
/// falls wherever a whole credit has built up. Half of the credit goes by mass, which gives
/// quantiles. Half goes by width and mass together, which keeps a long tail from ending up in one
/// bin. No gap earns more than one cut, so ties and outliers pass their share on to the rest.
pub(super) fn place_cuts(levels: &[Level], bins: usize) -> Box<[f64]> {
    let credits = if levels.len() > bins { credits(levels, bins) } else { vec![1.0; levels.len()] };
    let mut cuts = vec![f64::NEG_INFINITY];
    let mut earned = 0.0;
    for ([low, high], &[credit, next]) in levels.array_windows().zip(credits.array_windows()) {
        earned += credit;
        let is_nearest = earned + next / 2.0 >= 1.0 && earned >= 0.5;
        if (credit == 1.0 || is_nearest) && cuts.len() < bins {
            earned -= 1.0;
            cuts.push(between(low.value, high.value));
        }
    }
    cuts.push(f64::INFINITY);
    cuts.into()
}

/// The credit of the gap after each level.
fn credits(levels: &[Level], bins: usize) -> Vec<f64> {
    let budget = bins as f64;
    let bin_mass = levels.iter().map(|level| level.mass).sum::<f64>() / budget;
    let gaps = || levels.iter().zip(levels[1..].iter().chain(levels.last()));
    // A tie that fills a bin is fenced off on both sides.
    let by_mass =
        |(low, high): (&Level, &Level)| if high.mass >= bin_mass { high.mass } else { low.mass };
    let mut credits: Vec<_> = gaps().map(by_mass).collect();
    if bins >= MIN_BINS_FOR_TAILS {
        // width^¾ · mass^¼, near the exponents that minimize squared error, by exact roots.
        let by_width = |(low, high): (&Level, &Level)| {
            let root = (high.value / 2.0 - low.value / 2.0).sqrt();
            root * (root * low.mass.min(high.mass).sqrt()).sqrt()
        };
        let mut more: Vec<_> = gaps().map(by_width).collect();
        share_out(&mut more, budget / 2.0);
        share_out(&mut credits, budget / 2.0);
        credits.iter_mut().zip(more).for_each(|(credit, more)| *credit += more);
    }
    share_out(&mut credits, budget);
    credits
}

/// Scales `credits` to add up to `budget`, with none above 1.
fn share_out(credits: &mut [f64], budget: f64) {
    // Credits of `limit` or more get a whole cut. Each round lowers the limit and frees more for the
    // rest. Stopping early, on credits that span hundreds of magnitudes, only leaves bins unused.
    let (mut limit, mut capped) = (f64::INFINITY, usize::MAX);
    for _ in 0..32 {
        let (above, rest) = credits.iter().fold((0, 0.0), |(above, rest), &credit| {
            if credit >= limit { (above + 1, rest) } else { (above, rest + credit) }
        });
        if above == capped || rest == 0.0 || above as f64 >= budget {
            break;
        }
        (limit, capped) = (rest / (budget - above as f64), above);
    }
    credits.iter_mut().for_each(|credit| *credit = (*credit / limit).min(1.0));
}

/// A threshold with `low <= threshold < high`, even for neighbouring floats.
fn between(low: f64, high: f64) -> f64 {
    let middle = low.midpoint(high);
    if middle < high { middle } else { low }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn levels(values: impl IntoIterator<Item = (f64, f64)>) -> Vec<Level> {
        values.into_iter().map(|(value, mass)| Level { value, mass }).collect()
    }

    #[test]
    fn a_heavy_tie_gets_one_bin_and_leaves_the_others_to_the_rest() {
        let tied = levels((0..2000).map(|i| (f64::from(i), if i == 700 { 1e6 } else { 1.0 })));
        let cuts = place_cuts(&tied, 255);
        assert_eq!(cuts.len(), 256);
        assert!(cuts.contains(&699.5) && cuts.contains(&700.5));
    }

    proptest! {
        #![proptest_config(crate::testing::config(64))]

        #[test]
        fn cuts_ascend_and_respect_the_limit(
            mut values in prop::collection::vec(prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL, 1..600),
            bins in 2_usize..300,
        ) {
            values.sort_by(f64::total_cmp);
            values.dedup();
            let cuts = place_cuts(&levels(values.iter().map(|&value| (value, 1.0))), bins);
            prop_assert!(cuts.is_sorted_by(|a, b| a < b));
            prop_assert!(cuts.len() <= bins + 1);
            prop_assert!(values.len() > bins || cuts.len() == values.len() + 1);
        }
    }
}
