//! Whether a reader holds a file's rows in memory, or parses them anew for each action.
//!
//! The choice moves no boundary between partitions or blocks, so it changes no bit of a result.

use crate::Context;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Streaming {
    #[default]
    IfLarge,
    Never,
    Always,
    /// Always, and in small partitions whatever the context asks for, as each will be held whole.
    Piecemeal,
}

impl Streaming {
    pub fn given(streaming: bool) -> Self {
        if streaming { Self::Always } else { Self::Never }
    }

    /// Whether to stream rows that would take about `bytes` of memory.
    pub fn applies(self, context: &Context, bytes: u64) -> bool {
        match self {
            // The other half is for whatever is made of them.
            Self::IfLarge => bytes > context.memory_limit() / 2,
            Self::Never => false,
            Self::Always | Self::Piecemeal => true,
        }
    }

    /// How many partitions to make of `size` units, when a partition takes from `least` to `most`
    /// of them, or a `piece`.
    pub fn partitions(self, context: &Context, size: u64, [least, piece, most]: [u64; 3]) -> usize {
        let fewest = if self == Self::Piecemeal { size.div_ceil(piece) as usize } else { 1 };
        context.partitions_for(size, least, most).max(fewest)
    }
}
