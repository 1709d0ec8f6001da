//! A progress bar for the terminal.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressDrawTarget, ProgressStyle};

use crate::engine::{Event, Listener};

/// A stage that ends sooner than this shows nothing, so that quick jobs do not flicker.
const PATIENCE: Duration = Duration::from_millis(100);

/// Draws the tasks of the running stage on standard error, if that is a terminal.
///
/// ```
/// use firesteel::{Context, ui::ProgressBar};
///
/// let ctx = Context::builder().listener(ProgressBar::new()).build()?;
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Default)]
pub struct ProgressBar(Mutex<Option<Shown>>);

/// Of stages that overlap, only the first is shown.
struct Shown {
    stage: u64,
    started: Instant,
    bar: indicatif::ProgressBar,
    visible: bool,
}

impl ProgressBar {
    /// A bar that is hidden until a stage runs.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Listener for ProgressBar {
    fn on_event(&self, event: &Event) {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match (event, &mut *current) {
            (&Event::StageStarted { stage, name, tasks, .. }, None) => {
                let bar = indicatif::ProgressBar::with_draw_target(
                    Some(tasks as u64),
                    ProgressDrawTarget::hidden(),
                );
                *current = Some(Shown {
                    stage,
                    started: Instant::now(),
                    bar: bar.with_message(name),
                    visible: false,
                });
            }
            (Event::TaskFinished { stage, .. }, Some(shown)) if *stage == shown.stage => {
                if !shown.visible && shown.started.elapsed() > PATIENCE {
                    let style =
                        ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left");
                    shown.bar.set_style(style.expect("the template is valid"));
                    shown.bar.set_draw_target(ProgressDrawTarget::stderr());
                    shown.visible = true;
                }
                shown.bar.inc(1);
            }
            (Event::StageFinished { stage, .. }, Some(shown)) if *stage == shown.stage => {
                shown.bar.finish_and_clear();
                *current = None;
            }
            _ => {}
        }
    }
}
