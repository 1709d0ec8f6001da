//! The `firesteel` command, run as a user would.

#[path = "command/analysis.rs"]
mod analysis;
#[path = "command/boosting.rs"]
mod boosting;
#[path = "command/regression.rs"]
mod regression;

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A scratch folder that holds `penguins.csv`.
struct Folder(TempDir);

struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
            .with("penguins.csv", include_str!("../examples/data/penguins.csv"))
    }

    fn with(self, name: &str, contents: &str) -> Self {
        std::fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firesteel"));
        command.args(line.split(' ')).current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Run {
        let run = self.run(line);
        assert_eq!(run.code, 0, "{line}: {}", run.err);
        run
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).out).unwrap()
    }

    #[track_caller]
    fn fails(&self, line: &str, code: i32, parts: &[&str]) {
        let run = self.run(line);
        assert_eq!((run.code, run.out.as_str()), (code, ""), "{line}: {}", run.err);
        assert_has(&run.err, parts);
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}\nlacks one of {parts:?}");
}

const TRAIN: &str = "train forest penguins.csv --label species -o m";

#[test]
fn the_main_job_trains_and_the_other_commands_use_its_model() {
    let folder = Folder::new();
    let run = folder.ok(TRAIN);
    assert_has(
        &run.out,
        &[
            "Out-of-bag score",
            "Chinstrap",
            "Most important features",
            "bill_length_mm",
            "Saved to m",
        ],
    );
    assert_eq!(run.err, "");

    let predictions = folder.ok("predict m penguins.csv --keep species").out;
    let (header, rows) = predictions.split_once('\n').unwrap();
    assert_eq!(
        header,
        "species,prediction,probability_Adelie,probability_Chinstrap,probability_Gentoo"
    );
    let right =
        rows.lines().filter(|line| line.split(',').next() == line.split(',').nth(1)).count();
    let evaluation = folder.json("evaluate m penguins.csv");
    assert_eq!(
        (&evaluation["rows"], &evaluation["metrics"]["accuracy"]),
        (&json!(344), &json!(right as f64 / 344.0))
    );
    assert!(right >= 342);

    assert_has(
        &folder.ok("inspect m").out,
        &["100 trees", "Out-of-bag accuracy", "category: Biscoe, Dream, Torgersen"],
    );
    assert_has(&folder.ok("inspect m --tree 3").out, &["Tree 3", "if ", "predict Gentoo"]);
    assert_has(&folder.ok("describe penguins.csv").out, &["344", "body_mass_g", "Adelie"]);
}

#[test]
fn json_has_rows_phases_and_metrics() {
    let folder = Folder::new();
    let report = folder.json(TRAIN);
    assert_eq!((&report["rows"], &report["measured_on"]), (&json!(344), &json!("out_of_bag")));
    assert!(
        ["read", "fit", "save"]
            .iter()
            .all(|phase| report["seconds"][phase].as_f64().unwrap() > 0.0)
    );
    assert!(report["metrics"]["accuracy"].as_f64().unwrap() > 0.96);
    assert_eq!(folder.json("inspect m")["out_of_bag_score"], report["metrics"]["accuracy"]);

    let report =
        folder.json("train tree penguins.csv --label body_mass_g --holdout 0.25 --min-leaf 10");
    assert_eq!(report["rows"].as_u64().unwrap() + report["metrics"]["rows"].as_u64().unwrap(), 342);
    assert!(report["metrics"]["r2"].as_f64().unwrap() > 0.7);
}

#[test]
fn threads_and_partitions_change_no_byte_of_model_or_predictions() {
    let folder = Folder::new();
    let outputs = |settings: &str| {
        folder.ok(&format!("train forest penguins.csv --label bill_depth_mm -o m {settings}"));
        (folder.read("m"), folder.ok(&format!("predict m penguins.csv {settings}")).out)
    };
    let expected = outputs("--threads 1 --partitions 1");
    assert!(
        ["--threads 2 --partitions 4", "--memory-limit 1KiB", "--threads 8 --partitions 997"]
            .map(outputs)
            .iter()
            .all(|found| *found == expected)
    );
}

#[test]
fn settings_come_from_the_environment_unless_they_are_given() {
    let folder = Folder::new();
    let run = |line, name, value| {
        let output = folder.command(line).env(name, value).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let expected = "error: FIRESTEEL_MEMORY_LIMIT must be a size such as 2GiB, but is lots\n";
    assert_eq!(
        run("describe penguins.csv", "FIRESTEEL_MEMORY_LIMIT", "lots"),
        (2, expected.into())
    );
    assert_eq!(run("describe penguins.csv", "FIRESTEEL_THREADS", "0").0, 2);
    assert_eq!(run("describe penguins.csv --threads 1", "FIRESTEEL_THREADS", "0").0, 0);
    assert_has(&run("describe penguins.csv", "FIRESTEEL_SCRATCH", "nowhere").1, &["nowhere"]);
}

#[test]
fn i10_columns_are_matched_by_name() {
    let folder = Folder::new()
        .with("train.csv", "a,b,y\n1,0,no\n0,1,yes\n2,0,no\n0,2,yes\n0,0,no\n")
        .with("mixed.csv", "b,extra,a\n0,x,1\n1,007,0\n")
        .with("short.csv", "a\n1\n")
        .with("twice.csv", "a,b,a\n1,2,3\n");
    folder.ok("train tree train.csv --label y -o m");
    let expected =
        "extra,prediction,probability_no,probability_yes\nx,no,1.0,0.0\n007,yes,0.0,1.0\n";
    assert_eq!(folder.ok("predict m mixed.csv --keep extra").out, expected);
    folder.fails("predict m short.csv", 1, &["short.csv", "\"b\""]);
    folder.fails("predict m twice.csv", 1, &["twice.csv", "\"a\""]);
}

#[test]
fn scoring_parses_columns_with_the_models_types() {
    let folder = Folder::new()
        .with("train.csv", "zip,land,y\n01,NA,1.5\n1,US,2.5\nA1,DE,3.5\nB2,FR,4.5\nC3,GB,5.5\n")
        .with("new.csv", "zip,land\n01,NA\n1,NA\n77,NA\n");
    folder.ok("train tree train.csv --label y --features zip --categorical zip -o zip");
    let run = folder.ok("predict zip new.csv");
    assert!(run.out.starts_with("prediction\n1.5\n2.5\n"));
    assert_has(&run.err, &["\"zip\": treated 1 value as missing"]);
    assert_eq!(folder.ok("predict zip new.csv --quiet").err, "");
    folder.fails("predict zip new.csv --unseen error", 1, &["new.csv", "\"zip\""]);

    folder.ok("train tree train.csv --label y --ignore zip -o land");
    assert_eq!(folder.ok("predict land new.csv").out, "prediction\n1.5\n1.5\n1.5\n");
}

#[test]
fn every_row_gets_a_prediction_even_if_all_its_values_are_missing() {
    let folder = Folder::new()
        .with("train.csv", "a,b,y\n1,1,1.5\n2,2,2.5\n3,3,2.5\n4,4,3.5\n")
        .with("new.csv", "a,b\n1,1\nNA,NA\n4,4\n");
    folder.ok("train tree train.csv --label y -o m");
    assert_eq!(folder.ok("predict m new.csv").out.lines().count(), 4);
}

#[test]
fn a_kept_feature_comes_back_as_it_was_written() {
    let folder =
        Folder::new().with("train.csv", "id,y\n1234567890123456789,1.5\n00001,2.5\n7.50,3.5\n");
    folder.ok("train tree train.csv --label y -o m");
    assert_eq!(
        folder.ok("predict m train.csv --keep id").out,
        "id,prediction\n1234567890123456789,1.5\n00001,2.5\n7.50,3.5\n"
    );
}

#[test]
fn scoring_reads_values_as_training_did_however_they_are_spelled() {
    let predicts = |train: &str, options: &str, new: &str, expected: &str| {
        let folder = Folder::new().with("train.csv", train).with("new.csv", new);
        folder.ok(&format!("train tree train.csv --label y -o m {options}"));
        let run = folder.ok("predict m new.csv");
        let found: Vec<_> =
            run.out.lines().skip(1).filter_map(|line| line.split(',').next()).collect();
        assert_eq!((found.join(" ").as_str(), run.err.as_str()), (expected, ""));
    };
    predicts("x\ty\n2,5\tlo\n2.500,5\thi\n", "--quiet", "x\ty\n2.500\t?\n", "hi");
    predicts("x,y\n1,a\n2,b\n2,b\n", "--categorical x", "x\n1.0\n2.0\n", "a b");
    predicts("x,y\ntrue,a\nfalse,b\n", "--quiet", "x\n1\n0\n", "a b");
    predicts("x,y\n\"N/A\",a\nred,b\nred,b\n", "--quiet", "x\nN/A\nred\n", "a b");
}

#[test]
fn a_label_of_ids_is_refused() {
    let rows: String =
        (0..50).map(|row| format!("{row},r{row},{}\n", (1_u64 << 60) + row % 2 * 999)).collect();
    let folder = Folder::new().with("train.csv", &format!("x,name,long\n{rows}"));
    folder.fails("train forest train.csv --label name", 1, &["\"name\"", "as ids do"]);
    folder.fails("train forest train.csv --label long", 1, &["\"long\"", "too long"]);
    assert_eq!(
        folder.json("train forest train.csv --label long --categorical long")["classes"][1],
        "1152921504606847975"
    );
}

#[test]
fn ids_and_classes_that_look_like_formulas_stay_text() {
    let folder = Folder::new().with("train.csv", "id,x,y\n=1+1,1,@a\n-5,2,b\n");
    folder.ok("train tree train.csv --label y --ignore id -o m");
    assert_eq!(
        folder.ok("predict m train.csv --keep id").out,
        "id,prediction,probability_@a,probability_b\n'=1+1,'@a,1.0,0.0\n-5,b,0.0,1.0\n"
    );
}

#[test]
fn names_that_need_quotes_come_back_unchanged() {
    let folder =
        Folder::new().with("train.csv", "id,x,y\n\"a,1\",1,\"say \"\"hi\"\"\"\n\"b\n2\",2,plain\n");
    folder.ok("train tree train.csv --label y --ignore id -o m");
    let out = folder.ok("predict m train.csv --keep id").out;
    let mut reader = csv::Reader::from_reader(out.as_bytes());
    assert_eq!(&reader.headers().unwrap()[3], "probability_say \"hi\"");
    let rows: Vec<_> = reader
        .records()
        .map(|row| row.unwrap().iter().take(2).collect::<Vec<_>>().join("|"))
        .collect();
    assert_eq!(rows, ["a,1|say \"hi\"", "b\n2|plain"]);
}

#[test]
fn i1_the_index_base_is_kept_with_the_model() {
    let folder = Folder::new()
        .with("zero.libsvm", "1 0:1 1:7 2:5\n0 0:1 2:5\n")
        .with("one.libsvm", "1 1:7\n0 2:1\n")
        .with("test.libsvm", "1 1:7\n");
    folder.ok("train tree zero.libsvm -o zero");
    assert_eq!(
        folder.ok("predict zero test.libsvm").out,
        "prediction,probability_0,probability_1\n1,0.0,1.0\n"
    );
    folder.ok("train tree one.libsvm -o one");
    folder.fails("predict one zero.libsvm", 1, &["zero.libsvm, line 1", "index 0"]);
}

#[test]
fn i2_a_test_file_may_be_narrower_or_wider() {
    let folder = Folder::new()
        .with("train.libsvm", "1 1:1 5:2\n0 2:1\n")
        .with("narrow.libsvm", "0 2:1\n")
        .with("wide.libsvm", "0 9:1\n");
    assert_eq!(
        folder.json("train tree train.libsvm --test narrow.libsvm -o m")["metrics"]["accuracy"],
        1.0
    );
    for command in ["predict", "evaluate"] {
        assert_eq!(folder.ok(&format!("{command} m narrow.libsvm")).err, "");
        assert_has(
            &folder.ok(&format!("{command} m wide.libsvm")).err,
            &["ignored 1 value past index 5"],
        );
    }
}

#[test]
fn bad_input_is_named_and_leaves_the_model_file_untouched() {
    let folder = Folder::new()
        .with("m", "precious")
        .with("ragged.csv", "a,y\n1,p\n2\n")
        .with("header.csv", "a,y\n")
        .with("same.csv", "a,y\n1,p\n2,p\n")
        .with("infinite.csv", "a,y\n1,p\ninf,q\n");
    let fails = |arguments: &str, code, parts: &[&str]| {
        folder.fails(&format!("train forest {arguments} -o m"), code, parts)
    };
    fails("penguins.csv --label kind", 1, &["penguins.csv", "\"kind\"", "species"]);
    fails("absent.csv --label y", 1, &["absent.csv"]);
    fails("ragged.csv --label y", 1, &["ragged.csv, line 3"]);
    fails("header.csv --label y", 1, &["header.csv", "no rows"]);
    fails("same.csv --label y", 1, &["same.csv", "\"y\"", "one class"]);
    fails("infinite.csv --label y", 1, &["infinite.csv", "row 1", "\"a\""]);
    fails("penguins.csv --label species --test header.csv", 1, &["header.csv", "\"island\""]);
    fails("penguins.csv --label species --task regress", 1, &["\"species\"", "text"]);
    fails("penguins.csv", 2, &["--label", "species"]);
    fails("penguins.csv --label year", 2, &["\"year\"", "--task"]);
    fails("penguins.csv --label species --trees 0", 2, &["--trees", "0"]);
    fails("penguins.csv --label species --holdout 1", 2, &["--holdout", "below 1"]);
    fails("penguins.csv --label species --max-features half", 2, &["--max-features", "half"]);
    fails("penguins.csv --label species --threads 0", 2, &["--threads"]);
    assert_eq!(folder.read("m"), b"precious");
    folder.fails("inspect m", 1, &["m: this is not a firesteel model"]);
}

#[test]
fn an_output_never_replaces_an_input_and_is_never_half_written() {
    let bad_row = "a,y\n".to_owned() + &"1,p\n2,q\n".repeat(200_000) + "oops,p\n";
    let folder = Folder::new()
        .with("train.csv", "a,y\n1,p\n2,q\n")
        .with("bad.csv", &bad_row)
        .with("out.csv", "precious");
    folder.fails("train tree train.csv --label y -o ./train.csv", 2, &["also an input"]);
    folder.ok("train tree train.csv --label y -o m");
    folder.fails("predict m train.csv -o m", 2, &["also an input"]);
    folder.fails("predict m bad.csv -o out.csv", 1, &["bad.csv, line 400002", "oops"]);
    assert_eq!(folder.read("out.csv"), b"precious");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder =
        Folder::new().with("big.csv", &("a,y\n".to_owned() + &"1,p\n2,q\n".repeat(100_000)));
    folder.ok("train tree big.csv --label y -o m");
    let mut child = folder
        .command("predict m big.csv")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
#[ignore = "needs ../shared/data"]
fn a9a_trains_from_sparse_files() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let copy = |folder: Folder, name| {
        folder.with(name, &std::fs::read_to_string(data.join(name)).unwrap())
    };
    let folder = ["a9a.train.libsvm", "a9a.test.libsvm"].into_iter().fold(Folder::new(), copy);
    let report = folder.json("train forest a9a.train.libsvm --test a9a.test.libsvm");
    // oneDAL's default forest scores 0.833.
    assert!(report["metrics"]["accuracy"].as_f64().unwrap() > 0.828);
}
