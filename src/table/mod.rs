//! Tables: Arrow record batches in an [`Rdd`](crate::Rdd), with a schema.
