//! A command's results, as text and as JSON.

use std::fmt::Display;

use firesteel::ml::metrics::ClassificationMetrics;
use firesteel::ml::{BoostedModel, Metrics, Model, Task, TreeEnsemble};
use serde_json::{Map, Value, json};

/// How many features the text lists. JSON has all of them.
const TOP_FEATURES: usize = 10;
const BAR_WIDTH: f64 = 30.0;
/// With more classes, JSON lists the confusion matrix's cells that are not zero, instead of all.
const DENSE_CLASSES: usize = 1000;

/// Only the form that was asked for is worked out.
pub struct Report {
    pub json: bool,
    pub sections: Vec<String>,
    pub fields: Map<String, Value>,
}

impl Report {
    pub fn new(json: bool) -> Self {
        Self { json, sections: Vec::new(), fields: Map::new() }
    }

    pub fn section(&mut self, text: impl Display) {
        if !self.json {
            self.sections.push(text.to_string().trim_end().to_owned() + "\n");
        }
    }

    pub fn field(&mut self, name: &str, value: impl Into<Value>) {
        self.fields.insert(name.into(), value.into());
    }

    /// Adds the size and task of `model`, and returns them as a phrase.
    pub fn model(&mut self, model: &Model) -> String {
        self.field("rows", model.training_rows());
        self.field("label", model.label());
        let shape = match model {
            Model::Forest(tree) if tree.num_trees() == 1 => self.trees("A decision tree", tree),
            Model::Forest(forest) => {
                self.trees(&format!("A forest of {} trees", forest.num_trees()), forest)
            }
            Model::Boosted(boosted) => self.boosted(boosted),
            Model::Linear(linear) => linear.title(),
            _ => "A model".into(),
        };
        let target = match model.task() {
            Task::Classification => {
                self.field("task", "classify");
                self.field("classes", model.classes());
                format!("{} classes", model.classes().len())
            }
            Task::Regression => {
                self.field("task", "regress");
                "a number".into()
            }
        };
        let (label, rows, features) =
            (model.label().unwrap_or("the label"), model.training_rows(), model.num_features());
        format!(
            "{shape} that predicts {label}: {target}.\nTrained on {rows} rows of {features} feature{}",
            if features == 1 { "" } else { "s" }
        )
    }

    fn trees(&mut self, kind: &str, model: &TreeEnsemble) -> String {
        let (nodes, depth) = (model.num_nodes(), model.depth());
        self.field("trees", model.num_trees());
        self.field("nodes", nodes);
        self.field("depth", depth);
        format!("{kind} ({nodes} nodes, depth {depth})")
    }

    fn boosted(&mut self, model: &BoostedModel) -> String {
        self.field("rounds", model.rounds());
        self.field("link", model.link());
        self.field("base_scores", model.base_scores());
        let kind = match (model.num_trees(), model.base_scores().len()) {
            (1, _) => "A boosted model of 1 tree".into(),
            (trees, 1) => format!("A boosted model of {trees} trees"),
            (trees, _) => {
                format!("A boosted model of {trees} trees, {} for each class", model.rounds())
            }
        };
        self.trees(&kind, model)
    }

    /// Adds the losses of a model that was just trained.
    pub fn losses(&mut self, model: &BoostedModel) {
        let Some(summary) = model.summary() else { return };
        let (kept, run) = (model.rounds(), summary.training_loss.len());
        self.field("training_loss", &summary.training_loss[..]);
        let mut text =
            format!("Loss after round {kept}: {:.4} in training", summary.training_loss[kept - 1]);
        if let Some(loss) = summary.validation_loss.get(kept - 1) {
            self.field("validation_loss", &summary.validation_loss[..]);
            text += &format!(", {loss:.4} on the rows set aside.\n");
            text += &match kept < run {
                true => {
                    format!("That was the best of {run} rounds, so the later ones were dropped")
                }
                false => "It was still falling, so more --trees may help".into(),
            };
        }
        self.section(text + ".");
    }

    pub fn metrics(&mut self, field: &str, title: &str, metrics: &Metrics) {
        if !self.json {
            return self.section(format_args!("{title}\n{metrics}"));
        }
        let value = match metrics {
            Metrics::Classification(metrics) => classification(metrics),
            Metrics::Regression(m) => {
                json!({"rows": m.count(), "rmse": m.rmse(), "mae": m.mae(), "r2": m.r2()})
            }
        };
        self.field(field, value);
    }

    pub fn importances(&mut self, model: &TreeEnsemble) {
        let ranked = model.ranked_importances();
        let top = &ranked[..ranked.len().min(TOP_FEATURES)];
        if let [(_, largest), ..] = top {
            let width = top.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
            let line = |(name, share): &(String, f64)| {
                let bar = "#".repeat((share / largest * BAR_WIDTH).round() as usize);
                format!("\n  {name:width$}  {share:.4}  {bar}").trim_end().to_owned()
            };
            self.section(format_args!(
                "Most important features{}",
                String::from_iter(top.iter().map(line))
            ));
        }
        self.field("importances", Value::from_iter(ranked));
    }
}

fn classification(metrics: &ClassificationMetrics) -> Value {
    let confusion = metrics.confusion();
    let names = confusion.class_names();
    let mut value = json!({
        "rows": metrics.count(),
        "accuracy": metrics.accuracy(),
        "log_loss": metrics.log_loss(),
        "macro_f1": confusion.macro_average(|class| class.f1()),
        "weighted_f1": confusion.weighted_average(|class| class.f1()),
    });
    if let Ok((roc, pr)) = metrics.areas() {
        value["roc_auc"] = roc.into();
        value["pr_auc"] = pr.into();
    }
    let scores = |(index, name): (usize, &String)| {
        let c = confusion.class(index);
        let scores = json!({"precision": c.precision(), "recall": c.recall(), "f1": c.f1(), "support": c.support()});
        (name.clone(), scores)
    };
    value["per_class"] = names.iter().enumerate().map(scores).collect();
    if names.len() <= DENSE_CLASSES {
        let row = |actual| {
            Value::from_iter((0..names.len()).map(|predicted| confusion.get(actual, predicted)))
        };
        value["confusion_matrix"] = (0..names.len()).map(row).collect();
    } else {
        value["confusion_cells"] = confusion.cells().map(|cell| json!(cell)).collect();
    }
    value
}
