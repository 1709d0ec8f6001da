//! Exact weighted quantiles, in linear time.

/// The least value at which the weight so far reaches `share` of the whole. If it is met exactly,
/// the midpoint to the next value, which gives the usual median. So a weight acts as repeats do.
///
/// `pairs` are values with weights above zero, and are reordered. Without any, the result is 0.
pub(super) fn quantile(mut pairs: &mut [(f64, f64)], share: f64) -> f64 {
    let weight = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let mut wanted = share * weight(pairs);
    // The least value above those that remain.
    let mut next = None;
    // With equal weights, this first guess is right.
    let mut guess = ((share * pairs.len() as f64).ceil() as usize).max(1) - 1;
    while !pairs.is_empty() {
        let (lower, &mut (value, own), upper) =
            pairs.select_nth_unstable_by(guess, |a, b| a.0.total_cmp(&b.0));
        let below = weight(lower);
        let reached = below + own;
        if wanted <= below && !lower.is_empty() {
            (pairs, next) = (lower, Some(value));
        } else if wanted > reached && !upper.is_empty() {
            (pairs, wanted) = (upper, wanted - reached);
        } else if wanted == reached {
            let next = upper.iter().map(|pair| pair.0).reduce(f64::min).or(next);
            return value.midpoint(next.unwrap_or(value));
        } else {
            return value;
        }
        guess = pairs.len() / 2;
    }
    0.0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::config(500))]

        #[test]
        fn weights_act_as_repeats(
            counts in prop::collection::vec((-9..9_i32, 1..5_usize), 1..30),
            eighths in 1..=8_usize,
        ) {
            let mut all: Vec<_> = counts.iter().flat_map(|&(value, n)| vec![f64::from(value); n]).collect();
            all.sort_by(f64::total_cmp);
            let place = eighths * all.len();
            let expected = (all[place.div_ceil(8) - 1] + all[(place / 8).min(all.len() - 1)]) / 2.0;
            let mut pairs: Vec<_> = counts.iter().map(|&(value, n)| (value.into(), n as f64)).collect();
            prop_assert_eq!(quantile(&mut pairs, eighths as f64 / 8.0), expected);
        }
    }
}
