//! Stops jobs from another thread.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local! {
    /// The tokens whose scopes this thread is in.
    static SCOPES: RefCell<Vec<CancelToken>> = const { RefCell::new(Vec::new()) };
}

/// Cancels the jobs that run in its [`scope`](Self::scope). Clones are the same token.
///
/// Tasks notice between batches, and their action returns [`Error::Cancelled`](crate::Error).
///
/// ```
/// use firesteel::{Context, Error, engine::CancelToken};
///
/// let (ctx, token) = (Context::new()?, CancelToken::new());
/// let remote = token.clone();
/// std::thread::spawn(move || remote.cancel());
/// let endless = token.scope(|| ctx.range(0..u64::MAX).count());
/// assert!(matches!(endless, Err(Error::Cancelled)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the jobs in this token's scopes, now and later.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Runs `work`. The jobs that it starts on this thread, and those that their tasks start, obey
    /// this token.
    pub fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        let mut tokens = Self::in_force();
        tokens.push(self.clone());
        Self::under(tokens, work)
    }

    pub(super) fn in_force() -> Vec<Self> {
        SCOPES.with_borrow(Clone::clone)
    }

    /// Runs `work` with exactly `tokens` in force.
    pub(super) fn under<R>(tokens: Vec<Self>, work: impl FnOnce() -> R) -> R {
        let _restore = scopeguard::guard(SCOPES.replace(tokens), |outer| SCOPES.set(outer));
        work()
    }
}
