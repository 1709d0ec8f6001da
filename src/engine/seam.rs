//! The one place where data moves between partitions.
//!
//! Both operations are collective: every process calls them in the same order, with what its own
//! tasks produced. Their bounds allow a transport to serialize. In one process, values just move.

use std::collections::BTreeMap;

use super::Portable;
use crate::Result;

/// Tags each collective, so that concurrent jobs cannot receive each other's data.
pub(super) type JobId = u64;

/// A value on its way from one partition to another.
pub(super) struct Parcel<T> {
    pub from: usize,
    pub to: usize,
    pub value: T,
}

/// How the partitions of a context reach each other.
pub(super) enum Seam {
    /// All partitions live in this process.
    Local,
}

impl Seam {
    /// Whether this process computes `partition`.
    pub fn owns(&self, _partition: usize) -> bool {
        match self {
            Self::Local => true,
        }
    }

    /// Gives every process the results of all partitions, in partition order.
    pub fn gather<T: Portable>(&self, _job: JobId, mut results: Vec<(usize, T)>) -> Result<Vec<T>> {
        results.sort_by_key(|&(partition, _)| partition);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Delivers parcels. Returns each receiving partition of this process with its values, in the
    /// order of their senders, so that the outcome never depends on who finished first.
    pub fn exchange<T: Portable>(
        &self,
        _job: JobId,
        parcels: impl IntoIterator<Item = Parcel<T>>,
    ) -> Result<Vec<(usize, Vec<T>)>> {
        let mut parcels = Vec::from_iter(parcels);
        parcels.sort_by_key(|parcel| parcel.from);
        let mut inboxes = BTreeMap::<usize, Vec<T>>::new();
        for parcel in parcels {
            inboxes.entry(parcel.to).or_default().push(parcel.value);
        }
        Ok(inboxes.into_iter().collect())
    }
}
