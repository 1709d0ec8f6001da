//! Prints the ten commonest words of a file, a folder or a glob.
//!
//! Run from the repository's root: `cargo run --release --example word_count [PATH]`

use firesteel::prelude::*;

fn main() -> firesteel::Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or_else(|| "README.md".into());
    let ctx = Context::new()?;
    let counts = ctx
        .text_file(path)?
        .flat_map(|line| words(&line))
        .map(|word| (word, 1_u64))
        .reduce_by_key(|a, b| a + b);

    for (word, count) in counts.top_by(10, |(_, count)| *count)? {
        println!("{count:>8} {word}");
    }
    // This job reuses the first one's shuffle, so the text is read only once.
    println!("{:>8} different words", counts.count()?);
    Ok(())
}

fn words(line: &str) -> Vec<String> {
    let pieces = line.split(|c: char| !c.is_alphanumeric());
    pieces.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
