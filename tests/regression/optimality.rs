//! Every solver reaches a point at which the plain objective has no downward slope.

use firesteel::ml::{Method, Solver};
use firesteel::prelude::*;
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::sample::select;

use crate::rows::*;
use crate::support::files::partitioned;
use crate::support::seeded;
use crate::twin::{Loss, Twin, margins};

const POISSON: Loss = Loss::Glm(Family::Poisson, Link::Log);
/// Any margin has a mean under the first seven. The others need an intercept.
const LOSSES: [Loss; 15] = [
    Loss::Squared,
    Loss::Huber,
    Loss::Classes(2),
    Loss::Classes(4),
    POISSON,
    Loss::Glm(Family::Gamma, Link::Log),
    Loss::Glm(Family::Binomial, Link::Cloglog),
    Loss::Glm(Family::Gaussian, Link::Log),
    Loss::Glm(Family::Gaussian, Link::Inverse),
    Loss::Glm(Family::Poisson, Link::Identity),
    Loss::Glm(Family::Poisson, Link::Sqrt),
    Loss::Glm(Family::Gamma, Link::Inverse),
    Loss::Glm(Family::Gamma, Link::Identity),
    Loss::Glm(Family::Tweedie(1.3), Link::Log),
    Loss::Glm(Family::Tweedie(3.0), Link::Power(-2.0)),
];

#[track_caller]
fn assert_optimal(twin: &Twin, rows: &Rows, model: &LinearModel, tolerance: f64) {
    let violation = twin.violation(rows, model);
    assert!(
        model.summary().converged && violation < tolerance,
        "{violation:e} for {twin:?}\n{model}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, max_shrink_iters: 0, ..seeded() })]

    #[test]
    fn random_problems(
        (loss, seed, width, form) in (0..LOSSES.len(), any::<u64>(), 1..12_usize, select(&FORMS)),
        (reg_param, elastic_net) in (select(&[0.0, 1e-4, 0.03]), select(&[0.0, 0.5, 1.0])),
        (intercept, standardize, weighted, repeated) in any::<(bool, bool, bool, bool)>(),
    ) {
        let twin = Twin { loss: LOSSES[loss], reg_param, elastic_net, intercept: intercept || loss >= 7, standardize };
        let mut rows = twin.draw(seed, 300, width, form != Form::Dense);
        rows.weights = weighted.then(|| (0..300).map(|row| f64::from(row % 4) / 2.0).collect());
        if repeated {
            rows.x.iter_mut().for_each(|row| row.push(3.0 * row[0]));
        }
        let set = rows.set(&partitioned(3), form);
        assert_optimal(&twin, &rows, &twin.fit(set.clone(), Solver::Auto), 1e-7);
        assert_optimal(&twin, &rows, &twin.fit(set, Solver::Lbfgs), 1e-3);
    }
}

#[test]
fn a_link_that_cannot_take_zero_needs_no_intercept() {
    let twin = Twin { intercept: false, ..Twin::plain(Loss::Glm(Family::Gamma, Link::Inverse)) };
    let mut rows = twin.draw(1, 200, 3, false);
    rows.x.iter_mut().for_each(|row| row.push(1.0));
    assert_optimal(&twin, &rows, &twin.fit(rows.dense(), Solver::Auto), 1e-7);
}

/// Enough rows for a sample to be fitted first. It may miss a rare column, or see it separated.
#[test]
fn a_sample_that_misleads_does_not_change_the_optimum() {
    for (loss, reg_param) in [
        (Loss::Classes(2), 0.0),
        (Loss::Classes(2), 1e-5),
        (Loss::Classes(3), 0.0),
        (POISSON, 0.0),
        (Loss::Huber, 0.0),
    ] {
        let twin = Twin { reg_param, elastic_net: 1.0, ..Twin::plain(loss) };
        let mut rows = twin.draw(5, 100_000, 3, false);
        assert_optimal(&twin, &rows, &twin.fit(rows.dense(), Solver::Auto), 1e-7);
        let rare = |index: usize| {
            [100_000 / 12, 100_000 / 20, 100_000 / 30].map(|every| f64::from(index % every == 7))
        };
        rows.x.iter_mut().enumerate().for_each(|(index, row)| row.extend(rare(index)));
        assert_optimal(&twin, &rows, &twin.fit(rows.dense(), Solver::Auto), 1e-7);
    }
}

#[test]
fn rows_that_start_far_from_their_mean_lose_no_digits() {
    let twin = Twin::plain(Loss::Squared);
    let mut rows = twin.draw(2, 120_000, 3, false);
    rows.x[0][0] = 1e9;
    rows.weights = Some((0..120_000).map(|row| if row < 2000 { 1e-30 } else { 1.0 }).collect());
    rows.x[..2000].iter_mut().for_each(|row| row[1] = 1e8);
    assert_optimal(&twin, &rows, &twin.fit(rows.dense(), Solver::Auto), 1e-12);
}

#[test]
fn a_path_starts_at_zero_and_each_of_its_models_is_optimal() {
    for loss in [Loss::Squared, Loss::Classes(2), Loss::Classes(3)] {
        let twin = Twin { elastic_net: 0.7, ..Twin::plain(loss) };
        let rows = twin.draw(3, 3000, 20, false);
        let path = match loss {
            Loss::Squared => LinearRegression::new().elastic_net(0.7).fit_path(rows.dense(), 20),
            _ => LogisticRegression::new().elastic_net(0.7).fit_path(rows.dense(), 20),
        };
        let path = path.unwrap();
        let is_null = |index: usize| path[index].coefficients().iter().all(|&value| value == 0.0);
        assert_eq!((path.len(), is_null(0), is_null(1)), (20, true, false));
        for model in &path {
            assert_optimal(
                &Twin { reg_param: model.summary().reg_param, ..twin },
                &rows,
                model,
                1e-7,
            );
        }
    }
}

#[test]
fn sgd_comes_near_the_optimum() {
    for loss in [Loss::Squared, Loss::Classes(3), POISSON] {
        let twin = Twin { reg_param: 0.01, elastic_net: 0.5, ..Twin::plain(loss) };
        let rows = twin.draw(4, 5000, 8, false);
        let solver = Solver::Sgd { step_size: 1.0, batch_fraction: 0.1, seed: 1 };
        let [best, near] = [Solver::Auto, solver].map(|solver| twin.fit(rows.dense(), solver));
        assert_eq!(near.summary().method, Method::Sgd);
        assert_close(&[near.summary().objective], &[best.summary().objective], 5e-3);
        assert_close(
            &solution(&twin.fit(rows.set(&partitioned(5), Form::Table), solver)),
            &solution(&near),
            1e-9,
        );
    }
}

#[test]
fn standard_errors_of_several_classes_come_from_the_pseudo_inverse() {
    let twin = Twin::plain(Loss::Classes(3));
    let rows = twin.draw(6, 400, 2, true);
    for model in rows.layouts().map(|set| twin.fit(set, Solver::Auto)) {
        let mut information = DMatrix::zeros(9, 9);
        for row in &rows.x {
            let p = DVector::from(twin.slopes(
                &margins(&model.coefficients(), model.intercepts(), row),
                -1.0,
                1.0,
            ));
            let x = DVector::from(vec![row[0], row[1], 1.0]);
            information +=
                (DMatrix::from_diagonal(&p) - &p * p.transpose()).kronecker(&(&x * x.transpose()));
        }
        let covariance = information.pseudo_inverse(1e-7).unwrap();
        let expected = [0, 1, 3, 4, 6, 7, 2, 5, 8].map(|at| covariance[(at, at)].sqrt());
        assert_close(&tested(&model, |test| test.std_error), &expected, 1e-6);
        assert_eq!((model.summary().rank, model.summary().collinear.len()), (Some(6), 0));
    }
}

#[test]
fn a_million_sparse_features_are_never_made_dense() {
    let ctx = partitioned(4);
    let point = |row: u64| {
        let features = Vector::sparse(1_000_000, [(row as usize % 500 * 2000, 1.0)]).unwrap();
        LabeledPoint::new(f64::from(row / 500 <= 2 * (row % 2)), features)
    };
    let points = ctx.range(0..2000).map(point);
    let model = LogisticRegression::new().intercept(false).fit(&points).unwrap();
    let coefficients = model.coefficients();
    assert_close(
        &[coefficients[0], coefficients[1], coefficients[2000]],
        &[-3_f64.ln(), 0.0, 3_f64.ln()],
        1e-5,
    );
    assert_eq!(model.summary().method, Method::Lbfgs);
}

#[test]
fn threads_and_the_memory_limit_change_no_bit() {
    for loss in [Loss::Squared, Loss::Classes(2)] {
        let twin = Twin::plain(loss);
        let rows = twin.draw(8, 90_000, 4, false);
        let fit = |threads, limit| {
            let ctx = Context::builder().threads(threads).memory_limit(limit).build().unwrap();
            let model = twin.fit(rows.set(&ctx, Form::Dense), Solver::Auto);
            (solution(&model), model.summary().clone())
        };
        assert_eq!(fit(1, 1 << 30), fit(5, 1 << 20));
    }
}
