//! The element of a table's `Rdd`.

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::engine::serialize_or_measure;
use crate::{Error, Result};

/// The size that batches aim for.
const BATCH_BYTES: usize = 1 << 20;

/// However wide the table, a batch should have enough rows to outweigh the cost of its arrays.
const MIN_ROWS: usize = 256;

/// Consecutive rows of a table. Cloning shares the storage. It is serialized as Arrow IPC.
#[derive(Clone, Debug)]
pub(crate) struct TableBatch(pub(crate) RecordBatch);

impl TableBatch {
    /// How many rows make a full batch of the given number of columns.
    pub(crate) fn rows_for(columns: usize) -> usize {
        (BATCH_BYTES / size_of::<f64>() / columns.max(1)).max(MIN_ROWS)
    }

    /// The fewest rows that are worth a partition, those of a small one, and the most.
    pub(crate) fn partition_rows(columns: usize) -> [u64; 3] {
        let full = Self::rows_for(columns) as u64;
        [full / 4, 8 * full, 16 * full]
    }

    pub(crate) fn height(&self) -> usize {
        self.0.num_rows()
    }

    pub(super) fn filter(&self, keep: Vec<bool>) -> Result<Self> {
        let kept = arrow_select::filter::filter_record_batch(&self.0, &BooleanArray::from(keep));
        kept.map(Self).map_err(arrow_error)
    }

    fn to_ipc(&self) -> Result<Vec<u8>, ArrowError> {
        let mut writer = StreamWriter::try_new(Vec::new(), self.0.schema_ref())?;
        writer.write(&self.0)?;
        writer.into_inner()
    }

    fn from_ipc(bytes: &[u8]) -> Result<Self, ArrowError> {
        let batch = StreamReader::try_new(bytes, None)?.next();
        batch.ok_or_else(|| ArrowError::IpcError("the stream holds no batch".into()))?.map(Self)
    }
}

impl Serialize for TableBatch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A slice counts for its own rows, not for the whole buffers that it shares.
        let size = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0);
        serialize_or_measure(
            serializer,
            || self.0.columns().iter().map(size).sum(),
            |serializer| serializer.serialize_bytes(&self.to_ipc().map_err(ser::Error::custom)?),
        )
    }
}

impl<'de> Deserialize<'de> for TableBatch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes: Vec<u8> = serde_bytes::deserialize(deserializer)?;
        Self::from_ipc(&bytes).map_err(de::Error::custom)
    }
}

pub(crate) fn arrow_error(error: ArrowError) -> Error {
    Error::data(error.to_string())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Int32DictionaryArray, Int64Array};

    use super::*;

    #[test]
    fn a_batch_survives_serialization() {
        let numbers: ArrayRef = Arc::new(Int64Array::from(vec![Some(1), None]));
        let texts: ArrayRef = Arc::new(Int32DictionaryArray::from_iter(["x", "y"]));
        let batch = RecordBatch::try_from_iter([("a", numbers), ("b", texts)]).unwrap();
        let json = serde_json::to_string(&TableBatch(batch.clone())).unwrap();
        assert_eq!(serde_json::from_str::<TableBatch>(&json).unwrap().0, batch);
    }
}
