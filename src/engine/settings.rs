//! The settings of a context, from the program or the environment.

use std::path::PathBuf;
use std::str::FromStr;

use bytesize::ByteSize;

use super::{Context, Listener};
use crate::{Error, Result};

const MAX_THREADS: usize = 4096;
pub(crate) const MAX_PARTITIONS: usize = 1 << 24;

/// The settings of a [`Context`].
///
/// One that the program leaves unset is taken from the environment variable named with its method.
#[derive(Default)]
#[must_use]
pub struct ContextBuilder {
    name: Option<String>,
    threads: Option<usize>,
    partitions: Option<usize>,
    memory_limit: Option<u64>,
    scratch: Option<PathBuf>,
    task_retries: Option<u32>,
    listeners: Vec<Box<dyn Listener>>,
}

pub(super) struct Settings {
    pub name: String,
    pub threads: usize,
    pub partitions: Option<usize>,
    pub memory_limit: Option<u64>,
    pub scratch: PathBuf,
    pub task_retries: u32,
    pub listeners: Vec<Box<dyn Listener>>,
}

impl ContextBuilder {
    /// A name for logs (`FIRESTEEL_NAME`). Default: `firesteel`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The number of worker threads (`FIRESTEEL_THREADS`). It never changes a result. Default: the
    /// available cores.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The number of partitions that sources and readers make. Default: chosen by the data's size.
    pub fn partitions(self, partitions: usize) -> Self {
        Self { partitions: Some(partitions), ..self }
    }

    /// The bytes that caches and shuffles may keep in memory (`FIRESTEEL_MEMORY_LIMIT`, such as
    /// `2GiB`). It never changes a result. Default: half of what the process may use, going by the
    /// machine and its control group.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// The folder for what does not fit in memory (`FIRESTEEL_SCRATCH`). Default: the system's
    /// temporary folder.
    pub fn scratch(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch: Some(folder.into()), ..self }
    }

    /// How many more times to try a task whose closure or file fails (`FIRESTEEL_TASK_RETRIES`).
    /// Default: 0.
    pub fn task_retries(self, retries: u32) -> Self {
        Self { task_retries: Some(retries), ..self }
    }

    /// Adds a listener for the events of all jobs.
    pub fn listener(mut self, listener: impl Listener) -> Self {
        self.listeners.push(Box::new(listener));
        self
    }

    /// Checks the settings and starts the threads.
    pub fn build(self) -> Result<Context> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = or_variable(self.threads, "FIRESTEEL_THREADS", "a whole number")?;
        let memory_limit = self.memory_limit.map(ByteSize);
        let memory_limit =
            or_variable(memory_limit, "FIRESTEEL_MEMORY_LIMIT", "a size such as 2GiB")?;
        let scratch = or_variable(self.scratch, "FIRESTEEL_SCRATCH", "a folder")?;
        if let Some(folder) = scratch.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::parameter("scratch", "an existing folder", folder.display()));
        }
        Context::start(Settings {
            name: or_variable(self.name, "FIRESTEEL_NAME", "text")?
                .unwrap_or_else(|| "firesteel".into()),
            threads: check_count("threads", threads.unwrap_or_else(cores), MAX_THREADS)?,
            partitions: self.partitions.map(check_partitions).transpose()?,
            memory_limit: memory_limit.map(|size| size.0),
            scratch: scratch.unwrap_or_else(std::env::temp_dir),
            task_retries: or_variable(
                self.task_retries,
                "FIRESTEEL_TASK_RETRIES",
                "a whole number",
            )?
            .unwrap_or(0),
            listeners: self.listeners,
        })
    }

    /// The context that the whole process shares. The first call builds it; later calls return it,
    /// whatever their settings.
    pub fn get_or_create(self) -> Result<Context> {
        static SHARED: std::sync::OnceLock<Context> = std::sync::OnceLock::new();
        if let Some(context) = SHARED.get() {
            return Ok(context.clone());
        }
        let context = self.build()?;
        Ok(SHARED.get_or_init(|| context).clone())
    }
}

fn or_variable<T: FromStr>(
    setting: Option<T>,
    name: &'static str,
    rule: &str,
) -> Result<Option<T>> {
    match std::env::var_os(name).filter(|value| setting.is_none() && !value.is_empty()) {
        None => Ok(setting),
        Some(value) => match value.to_str().and_then(|text| text.parse().ok()) {
            None => Err(Error::parameter(name, rule, value.display())),
            parsed => Ok(parsed),
        },
    }
}

pub(super) fn check_partitions(count: usize) -> Result<usize> {
    check_count("partitions", count, MAX_PARTITIONS)
}

pub(crate) fn check_count(name: &'static str, count: usize, most: usize) -> Result<usize> {
    if !(1..=most).contains(&count) {
        return Err(Error::parameter(name, format!("between 1 and {most}"), count));
    }
    Ok(count)
}
