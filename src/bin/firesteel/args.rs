//! The commands, and the options that they share.

use clap::{Args, Parser, Subcommand, ValueEnum};
use firesteel::io::ReadOptions;
use firesteel::ml::Unseen;

use crate::{decompose, describe, evaluate, inspect, predict, train};

/// Trains forests and regressions on files, scores files with them, and decomposes matrices.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(
    after_help = "Example:\n  firesteel train forest penguins.csv --label species -o penguins.model"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a model on a file
    Train(Box<train::Options>),
    /// Write a model's predictions for a file, as CSV
    Predict(predict::Options),
    /// Compare a model's predictions with a file's labels
    Evaluate(evaluate::Options),
    /// Show what a model holds
    Inspect(inspect::Options),
    /// Summarize the columns of a table or a matrix
    Describe(describe::Options),
    /// Find the largest singular values and vectors of a file's numbers
    Svd(decompose::SvdOptions),
    /// Find the principal components of a file's numbers
    Pca(decompose::PcaOptions),
}

#[derive(Args)]
#[command(next_help_heading = "Everywhere")]
pub struct Common {
    /// Worker threads [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,
    /// Partitions to read the data into [default: by its size]
    #[arg(long, global = true, value_name = "N")]
    pub partitions: Option<usize>,
    /// Memory for cached data, such as 2GiB; the rest goes to disk [default: half of what there is]
    #[arg(long, global = true, value_name = "SIZE")]
    pub memory_limit: Option<bytesize::ByteSize>,
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress and no notices
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

/// Settles what a CSV file leaves ambiguous.
#[derive(Args)]
#[command(next_help_heading = "Reading CSV")]
pub struct Dialect {
    /// The character between fields, or "tab" [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<char>,
    /// Whether numbers are written like 1.234,5 [default: detected]
    #[arg(long, value_name = "true|false")]
    decimal_comma: Option<bool>,
    /// Whether the first row names the columns [default: detected]
    #[arg(long, value_name = "true|false")]
    header: Option<bool>,
}

impl Dialect {
    pub fn options(&self) -> ReadOptions {
        ReadOptions::new()
            .with(self.delimiter, ReadOptions::delimiter)
            .with(self.decimal_comma, ReadOptions::decimal_comma)
            .with(self.header, ReadOptions::header)
    }
}

fn parse_delimiter(text: &str) -> Result<char, std::char::ParseCharError> {
    if matches!(text, "tab" | "\\t") { Ok('\t') } else { text.parse() }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum UnseenRule {
    /// Treat it as a missing value, and count it in a notice
    Missing,
    /// Stop with an error
    Error,
}

impl From<UnseenRule> for Unseen {
    fn from(rule: UnseenRule) -> Self {
        match rule {
            UnseenRule::Missing => Self::Missing,
            UnseenRule::Error => Self::Error,
        }
    }
}

/// Passes optional arguments on to a builder.
pub trait With: Sized {
    fn with<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<B> With for B {}
