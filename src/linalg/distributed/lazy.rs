//! A value that takes a job to work out.

use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::engine::with_stack;

type Make<T> = Box<dyn Fn() -> Result<T> + Send + Sync>;

/// Cloning shares the outcome. A failure is not kept, so the next call tries again.
pub(super) struct Lazy<T>(Arc<Shared<T>>);

struct Shared<T> {
    value: OnceLock<T>,
    make: Option<Make<T>>,
}

impl<T: Send + Sync + 'static> Lazy<T> {
    pub fn new(make: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { value: OnceLock::new(), make: Some(Box::new(make)) }))
    }

    pub fn ready(value: T) -> Self {
        Self(Arc::new(Shared { value: value.into(), make: None }))
    }

    /// What `f` makes of this value, when that is needed.
    pub fn then<U>(&self, f: impl Fn(&T) -> Result<U> + Send + Sync + 'static) -> Lazy<U>
    where
        U: Send + Sync + 'static,
    {
        let source = self.clone();
        Lazy::new(move || f(source.get()?))
    }

    /// Threads that race here both do the work, since waiting could deadlock the pool.
    pub fn get(&self) -> Result<&T> {
        if let Some(value) = self.0.value.get() {
            return Ok(value);
        }
        let value = with_stack(self.0.make.as_ref().expect("it is ready or can be made"))?;
        Ok(self.0.value.get_or_init(|| value))
    }
}

impl<T> Clone for Lazy<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.value.get() {
            Some(value) => value.fmt(f),
            None => f.write_str("not yet scanned"),
        }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        // It may hold the last handle on a long chain of others.
        with_stack(|| self.make = None);
    }
}
