//! Model files: exact, checked, and as docs/model-format.md specifies.

use firesteel::prelude::*;

use crate::support::assert_error;
use crate::support::files::{TempFile, partitioned};
use crate::support::frames::{file_of, frames_of};

fn penguins() -> Table {
    partitioned(2).read_csv("examples/data/penguins.csv").unwrap()
}

fn saved(model: &LinearModel) -> Vec<u8> {
    let file = TempFile::new("some.model", "");
    model.save(&file).unwrap();
    std::fs::read(&file).unwrap()
}

fn loaded(bytes: &[u8]) -> firesteel::Result<LinearModel> {
    LinearModel::load(TempFile::new("some.model", bytes))
}

#[test]
fn a_file_written_from_the_specification_loads_and_saves_to_the_same_bits() {
    let (int, long, float) = (u32::to_le_bytes, u64::to_le_bytes, f64::to_le_bytes);
    let schema = [&int(6)[..], b"linear", &[1], &int(1), &[0], &int(0), &[0, 0, 0]].concat();
    // Poisson, square root, an intercept, no offset; the coefficients; no means, errors or hidden terms.
    let formula =
        [&[2, 3, 1, 0][..], &int(2), &float(0.5), &float(1.0), &int(0), &int(0), &int(0)].concat();
    let counts = [&[3, 1][..], &long(4), &long(9), &long(8), &[1], &long(2), &[0]].concat();
    let figures =
        [&[0.0, 0.0, 0.5, 9.0, 20.0].map(float).concat()[..], &[0, 1], &float(31.0), &[0, 0, 0]]
            .concat();
    let file =
        file_of(&[&int(1), &[schema, formula, counts, figures, [int(0); 3].concat()].concat()]);
    let model = loaded(&file).unwrap();
    assert_eq!(model.predict(&[4.0].into()).unwrap(), 9.0);
    assert_eq!(model.family(), Some((Family::Poisson, Link::Sqrt)));
    assert_eq!((model.summary().iterations, model.summary().aic), (4, Some(31.0)));
    assert_eq!(saved(&model), file);
}

#[test]
fn a_loaded_model_is_the_same_model() {
    let table = &penguins();
    let tweedie = GeneralizedLinearRegression::new().family(Family::Tweedie(1.25));
    for model in [
        LinearRegression::new().fit((table, "body_mass_g")),
        LinearRegression::new().huber(2.0).intercept(false).fit((table, "body_mass_g")),
        LogisticRegression::new().fit((table, "sex")),
        LogisticRegression::new().reg_param(0.01).elastic_net(1.0).fit((table, "species")),
        GeneralizedLinearRegression::new().family(Family::Binomial).fit((table, "sex")),
        tweedie.fit((table, "body_mass_g")),
        GeneralizedLinearRegression::new().offset("year").fit((table, "body_mass_g")),
    ] {
        let model = model.unwrap();
        let copy = loaded(&saved(&model)).unwrap();
        assert_eq!(
            (copy.summary(), copy.to_string(), copy.title()),
            (model.summary(), model.to_string(), model.title())
        );
        let [before, after] =
            [&model, &copy].map(|model| model.predict_table(table).unwrap().collect().unwrap());
        assert_eq!(before, after);
    }
}

#[test]
fn a_file_says_which_kind_it_holds() {
    let file = TempFile::new(
        "some.model",
        saved(&LinearRegression::new().fit((&penguins(), "year")).unwrap()),
    );
    assert!(matches!(Model::load(&file), Ok(Model::Linear(_))));
    assert_error(ForestModel::load(&file), "holds a model of kind \"linear\", not a forest");
    DecisionTreeRegressor::new().fit((&penguins(), "year")).unwrap().save(&file).unwrap();
    assert!(matches!(Model::load(&file), Ok(Model::Forest(_))));
    assert_error(LinearModel::load(&file), "holds a model of kind \"forest\", not a regression");
    assert_error(
        loaded(&file_of(&[&1_u32.to_le_bytes(), b"\x03\0\0\0new"])),
        "\"new\", which this firesteel does not know",
    );
}

#[test]
fn nonsense_behind_valid_checksums_is_refused_or_harmless() {
    let table = penguins();
    let data = TrainingSet::from_table(&table, "body_mass_g").features(["sex", "year"]);
    let [version, head] = &frames_of(&saved(&LinearRegression::new().fit(data).unwrap()))[..]
    else {
        panic!()
    };
    let mut refused = 0;
    for (place, change) in
        (0..head.len()).flat_map(|place| [1, 2, 64, 255].map(|change| (place, change)))
    {
        let mut head = head.clone();
        head[place] ^= change;
        match loaded(&file_of(&[version, &head])) {
            Ok(model) => {
                assert!(model.to_string().contains("Estimate"));
                assert!(model.predict(&[0.0, 1.0].into()).into_iter().all(f64::is_finite));
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 300);
}
