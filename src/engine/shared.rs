//! Values that all tasks share: broadcasts to read, accumulators to add to.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{AddAssign, Deref};
use std::sync::{Arc, Mutex};

use super::storage::lock;
use super::task::{Frame, Task};
use super::{Context, Portable};

/// A value that closures can read without each holding a copy. Cloning copies a handle.
#[derive(Debug)]
pub struct Broadcast<T>(Arc<T>);

impl<T> Clone for Broadcast<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Broadcast<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A total that tasks add to. Clones are the same accumulator.
///
/// Each partition of a transformation counts once, however often it is computed: by another action,
/// after an eviction, or in a retry. Each action counts afresh. A failed task adds nothing.
///
/// ```
/// # let ctx = firesteel::Context::new()?;
/// let skipped = ctx.accumulator(0_u64);
/// let counter = skipped.clone();
/// let numbers = ctx.parallelize(["1", "x", "3"]).flat_map(move |text| {
///     text.parse::<u32>().inspect_err(|_| counter.add(1)).ok()
/// });
/// assert_eq!((numbers.sum()?, numbers.count()?), (4, 2));
/// assert_eq!(skipped.value(), 1);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone)]
pub struct Accumulator<T>(Arc<Mutex<Ledger<T>>>);

struct Ledger<T> {
    /// The starting value, and what was added outside tasks.
    base: T,
    /// By operator and partition: how many additions there were, and their sum.
    parts: BTreeMap<(u64, usize), (u64, T)>,
}

impl Context {
    /// Shares `value` with the closures that capture the handle.
    pub fn broadcast<T: Portable>(&self, value: T) -> Broadcast<T> {
        Broadcast(Arc::new(value))
    }

    /// An accumulator that starts at `initial`.
    pub fn accumulator<T: Portable + AddAssign>(&self, initial: T) -> Accumulator<T> {
        Accumulator(Arc::new(Mutex::new(Ledger { base: initial, parts: BTreeMap::new() })))
    }
}

impl<T: Portable + AddAssign> Accumulator<T> {
    /// Adds `amount`. Within a task, it shows once the task has succeeded.
    pub fn add(&self, amount: T) {
        Task::with_current(|task| {
            let Some(task) = task else { return lock(&self.0).base += amount };
            let (frame, updates) = (task.frame(), &mut task.updates.borrow_mut().0);
            let same_run = updates.iter_mut().rev().find_map(|update| {
                let update = (&mut **update as &mut dyn Any).downcast_mut::<Update<T>>()?;
                (update.frame.run == frame.run && Arc::ptr_eq(&update.to.0, &self.0))
                    .then_some(update)
            });
            match same_run {
                Some(update) => {
                    update.additions += 1;
                    update.sum += amount;
                }
                None => updates.push(Box::new(Update {
                    to: self.clone(),
                    frame,
                    additions: 1,
                    sum: amount,
                })),
            }
        });
    }

    /// The total so far. Parts are added in a fixed order, so floats do not depend on the threads.
    pub fn value(&self) -> T {
        let ledger = lock(&self.0);
        let mut total = ledger.base.clone();
        ledger.parts.values().for_each(|(_, part)| total += part.clone());
        total
    }
}

impl<T: Portable + AddAssign + fmt::Debug> fmt::Debug for Accumulator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Accumulator").field(&self.value()).finish()
    }
}

/// What a running task has added to accumulators.
#[derive(Default)]
pub(super) struct Updates(Vec<Box<dyn Commit>>);

impl Updates {
    pub fn commit(self) {
        self.0.into_iter().for_each(Commit::commit);
    }
}

trait Commit: Any {
    fn commit(self: Box<Self>);
}

struct Update<T> {
    to: Accumulator<T>,
    frame: Frame,
    additions: u64,
    sum: T,
}

impl<T: 'static> Commit for Update<T> {
    fn commit(self: Box<Self>) {
        let (parts, key) = (&mut lock(&self.to.0).parts, (self.frame.owner, self.frame.partition));
        // `take` may stop partway through a partition, so the run that got furthest stands.
        if parts.get(&key).is_none_or(|&(additions, _)| additions < self.additions) {
            parts.insert(key, (self.additions, self.sum));
        }
    }
}
