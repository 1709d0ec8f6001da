//! Reads delimited text.

use super::{Input, ReadOptions};
use crate::table::Table;
use crate::{Context, Error, Result};

pub(super) fn column_names(input: &Input, _: &ReadOptions) -> Result<Vec<String>> {
    Err(Error::file(input.path(), "CSV is not supported"))
}

pub(super) fn read(_: &Context, input: Input, _: &ReadOptions) -> Result<Table> {
    Err(Error::file(input.path(), "CSV is not supported"))
}
