//! Model files: exact, checked, and as docs/model-format.md specifies.

use firesteel::prelude::*;

use crate::frames::{file_of, frames_of};
use crate::support::*;

fn penguins() -> ForestModel {
    let table = context().read_csv("examples/data/penguins.csv").unwrap();
    RandomForestClassifier::new().trees(2).max_depth(3).fit((&table, "species")).unwrap()
}

#[test]
fn f18_a_file_written_from_the_specification_loads_and_saves_to_the_same_bits() {
    let (int, float) = (u32::to_le_bytes, f64::to_le_bytes);
    let head = [
        &int(6)[..],
        b"forest",
        &[1],
        &int(1),
        &[0], // one numbered column, without an index base
        &int(0),
        &[0, 0],
        &[0], // no categories, decimal commas, label or classes
        &7_u64.to_le_bytes(),
        &[1],
        &float(f64::NAN), // rows, and the out-of-bag score
        &int(1),
        &int(0),
        &float(1.0), // importances
        &int(1),
        &int(0),
        &int(1), // inputs, and the number of trees
    ];
    let tree = [
        &[3][..],
        &int(0),
        &float(f64::INFINITY), // missing values go right
        &[2],
        &int(0),
        &float(0.1 + 0.2),
        &[0],
        &float(-1.0),
        &[0],
        &float(1.0 / 3.0),
        &[0],
        &float(5.0),
    ];
    let file = file_of(&[&int(1), &head.concat(), &tree.concat()]);
    let model = loaded(&file).unwrap();
    let rows = column(&[0.1 + 0.2, (0.1_f64 + 0.2).next_up(), f64::NAN]);
    assert_eq!(predict(&model, &rows), [-1.0, 1.0 / 3.0, 5.0]);
    assert!(model.out_of_bag_score().unwrap().is_nan());
    assert_eq!(saved(&model), file);
}

#[test]
fn a_loaded_model_is_the_same_model() {
    let (model, table) = (penguins(), context().read_csv("examples/data/penguins.csv").unwrap());
    let again = loaded(&saved(&model)).unwrap();
    assert_eq!(saved(&again), saved(&model));
    let scored = |model: &ForestModel| model.predict_table(&table).unwrap().collect().unwrap();
    assert_eq!(scored(&again), scored(&model));
    assert_eq!(
        (again.importances(), again.out_of_bag_score()),
        (model.importances(), model.out_of_bag_score())
    );
}

#[test]
fn any_truncation_or_changed_byte_is_an_error() {
    let file = saved(&penguins());
    for len in 1..file.len() {
        assert_fails(loaded(&file[..len]), &["some.model", "truncated"]);
    }
    for place in 0..file.len() {
        let mut damaged = file.clone();
        damaged[place] ^= 1 << (place % 8);
        assert_fails(
            loaded(&damaged),
            &["some.model", if place < 12 { "not a firesteel model" } else { "corrupt" }],
        );
    }
    assert_fails(loaded(&[&file[..], b"x"].concat()), &["past its end"]);
    assert_fails(loaded(b""), &["not a firesteel model"]);
}

#[test]
fn a_newer_file_asks_for_an_upgrade() {
    assert_fails(loaded(&file_of(&[&2_u32.to_le_bytes(), b"anything"])), &["version 2", "upgrade"]);
}

#[test]
fn nonsense_behind_valid_checksums_is_refused_or_harmless() {
    let (ctx, frames) = (context(), frames_of(&saved(&penguins())));
    let mut refused = 0;
    for (frame, place) in (1..frames.len())
        .flat_map(|frame| (0..frames[frame].len()).map(move |place| (frame, place)))
    {
        for change in [1, 2, 255] {
            let mut frames = frames.clone();
            frames[frame][place] ^= change;
            let Ok(model) = loaded(&file_of(&Vec::from_iter(frames.iter().map(Vec::as_slice))))
            else {
                refused += 1;
                continue;
            };
            let rows =
                normal_matrix(9, model.num_features(), 1).mapv(|value| (2.0 * value).round());
            assert_eq!(model.predict_matrix(&ctx, &rows).unwrap().values.len(), 9);
            assert!(text(&model).contains("predict"));
        }
    }
    assert!(refused > 500);
}

#[test]
fn a_failed_save_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    assert_fails(penguins().save(folder.path().join("absent/m.model")), &["m.model"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
