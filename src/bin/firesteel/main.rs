//! The `firesteel` command: arguments and printing. The work is all the library's.

mod args;
mod coefficients;
mod decompose;
mod describe;
mod evaluate;
mod failure;
mod inspect;
mod predict;
mod report;
mod session;
mod train;

use std::process::ExitCode;

use clap::Parser;

use args::{Cli, Command};
use failure::Failure;
use session::Session;

fn main() -> ExitCode {
    run(Cli::parse()).map_or_else(Failure::exit, |()| ExitCode::SUCCESS)
}

fn run(cli: Cli) -> Result<(), Failure> {
    let mut session = Session::start(&cli.common)?;
    let report = match &cli.command {
        Command::Train(args) => train::run(&mut session, args),
        Command::Predict(args) => predict::run(&mut session, args),
        Command::Evaluate(args) => evaluate::run(&mut session, args),
        Command::Inspect(args) => inspect::run(&mut session, args),
        Command::Describe(args) => describe::run(&mut session, args),
        Command::Svd(args) => decompose::svd(&mut session, args),
        Command::Pca(args) => decompose::pca(&mut session, args),
    }?;
    session.print(report)
}
