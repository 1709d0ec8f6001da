//! Text and other categorical columns, and classes with names.

use firesteel::ml::{Metrics, Unseen};
use firesteel::prelude::*;
use firesteel::table::arrow_array::cast::AsArray;
use firesteel::table::arrow_array::types::Float64Type;
use rand::RngExt;

use crate::support::*;

fn predictions(model: &ForestModel, table: &Table) -> firesteel::Result<Vec<f64>> {
    let batches = model.predict_table(table)?.select(["prediction"])?.collect()?;
    Ok(batches
        .iter()
        .flat_map(|b| b.column(0).as_primitive::<Float64Type>().values().to_vec())
        .collect())
}

fn abc_model(ctx: &Context) -> ForestModel {
    let data = table(
        ctx,
        [("x", texts(["a", "b", "b", "b", "c"])), ("y", numbers([0.0, 1.0, 1.0, 1.0, 2.0]))],
    );
    DecisionTreeClassifier::new().fit((&data, "y")).unwrap()
}

#[test]
fn f9_the_dictionary_is_part_of_the_model() {
    let ctx = context();
    let model = loaded(&saved(&abc_model(&ctx))).unwrap();
    assert_eq!(predictions(&model, &table(&ctx, [("x", texts(["c"]))])).unwrap(), [2.0]);
}

#[test]
fn f10_an_unseen_category_is_missing_and_counted_or_an_error_if_asked() {
    let ctx = context();
    let model = abc_model(&ctx);
    let unseen = table(&ctx, [("x", texts(["d", "a", "e"])), ("y", numbers([1.0, 0.0, 1.0]))]);
    let as_missing = model.predict(&Vector::dense([f64::NAN])).unwrap();
    assert_eq!((as_missing, predictions(&model, &unseen).unwrap()), (1.0, vec![1.0, 0.0, 1.0]));
    let notices = model.evaluate((&unseen, "y")).unwrap().notices;
    assert!(
        matches!(&notices[..], [notice] if notice.contains("\"x\": treated 2 values as missing"))
    );
    assert_eq!(model.count_unseen(&unseen).unwrap(), [("x".into(), 2)]);
    assert_eq!(model.predict_matrix(&ctx, column(&[0.0, 9.0])).unwrap().notices.len(), 1);
    assert_fails(predictions(&model.on_unseen(Unseen::Error), &unseen), &["\"x\"", "never saw"]);
}

#[test]
fn f11_a_thousand_categories_fit_with_default_settings() {
    let codes: Vec<_> = (0..5000).map(|row| f64::from(row % 1000)).collect();
    let y: Vec<_> = codes.iter().map(|code| code % 2.0).collect();
    let tree = on_layouts(&column(&codes), &y, |data| {
        DecisionTreeClassifier::new().fit(data.categorical([0]))
    });
    assert_eq!((predict(&tree, &column(&codes)) == y, tree.num_nodes()), (true, 3));

    let ctx = context();
    let data = table(
        &ctx,
        [("x", texts(codes.iter().map(|code| format!("c{code}")))), ("y", numbers(y.clone()))],
    );
    let forest = RandomForestClassifier::new().fit((&data, "y")).unwrap();
    assert!(predictions(&forest, &data).unwrap() == y);
}

#[test]
fn many_categories_and_many_classes_fit() {
    let codes: Vec<_> = (0..3000).map(|row| f64::from(row % 300)).collect();
    let y: Vec<_> = codes.iter().map(|code| (code * 7.0) % 11.0).collect();
    let model =
        DecisionTreeClassifier::new().fit(matrix(&column(&codes), &y).categorical(["x0"])).unwrap();
    assert!(predict(&model, &column(&codes)) == y);
    // Categories of one class are never parted, so each class takes one leaf.
    assert_eq!(model.num_nodes(), 21);
}

#[test]
fn thousands_of_meaningless_categories_do_not_crowd_out_a_real_feature() {
    let (mut x, mut rng) = (normal_matrix(12_000, 2, 1), rng(2));
    x.column_mut(1).map_inplace(|code| *code = f64::from(rng.random_range(0..4000)));
    let y: Vec<_> = x.column(0).iter().map(|x| 0.3 * x + normal(&mut rng)).collect();
    let forest = RandomForestRegressor::new().trees(10).max_depth(1).max_features(MaxFeatures::All);
    // By raw gain, the 4,000 categories would win every root several times over.
    assert_eq!(forest.fit(matrix(&x, &y).categorical([1])).unwrap().importances(), [1.0, 0.0]);
}

#[test]
fn missing_is_a_category_of_its_own() {
    let (x, y) = (column(&[7.0, 7.0, 7.0, 9.0, f64::NAN]), [0.0, 0.0, 0.0, 0.0, 1.0]);
    let model = on_layouts(&x, &y, |data| DecisionTreeClassifier::new().fit(data.categorical([0])));
    assert_eq!(predict(&model, &x), y);
    assert_eq!(text(&model), "if x0 is present\n  predict 0\nelse (or missing)\n  predict 1\n");
}

#[test]
fn l13_classes_are_sorted_whatever_their_order_or_frequency() {
    let ctx = context();
    for (labels, no) in [(["yes", "no", "no"], 2.0), (["no", "yes", "yes"], 1.0)] {
        let data = table(&ctx, [("x", numbers([0.0; 3])), ("y", texts(labels))]);
        let model = DecisionTreeClassifier::new().fit((&data, "y")).unwrap();
        assert_eq!(model.classes(), ["no", "yes"]);
        assert_close(&probabilities(&model, &[0.0]), &[no / 3.0, 1.0 - no / 3.0]);
        let Metrics::Classification(metrics) = model.evaluate((&data, "y")).unwrap().metrics else {
            panic!()
        };
        assert_eq!(metrics.confusion().class_names(), ["no", "yes"]);
        assert_eq!(metrics.confusion().class(0).support(), no);
    }
}

#[test]
fn numeric_classes_are_sorted_as_numbers() {
    assert_eq!(
        classifier(&column(&[1.0, 2.0, 3.0]), &[10.0, -1.0, 9.0]).classes(),
        ["-1", "9", "10"]
    );
}

#[test]
fn ids_and_rows_without_a_label_are_left_out_with_a_notice() {
    let ctx = context();
    let rows = |keep: fn(&i32) -> bool| {
        let rows = || (0..60).filter(keep);
        let label = |row: i32| if row % 10 == 3 { f64::NAN } else { f64::from(row % 7) };
        table(
            &ctx,
            [
                ("id", texts(rows().map(|row| format!("r{row}")))),
                ("x", numbers(rows().map(f64::from))),
                ("y", numbers(rows().map(label))),
            ],
        )
    };
    let forest = RandomForestRegressor::new().trees(5);
    let model = forest.fit((&rows(|_| true), "y")).unwrap();
    let notices = &model.summary().unwrap().notices;
    assert!(notices[0].contains("dropped 6 rows") && notices[1].contains("\"id\""), "{notices:?}");
    assert!(saved(&model) == saved(&forest.fit((&rows(|row| row % 10 != 3), "y")).unwrap()));

    let asked_for = TrainingSet::from_table(&rows(|_| true), "y").categorical(["id"]);
    assert_eq!(forest.fit(asked_for).unwrap().num_features(), 2);
}
