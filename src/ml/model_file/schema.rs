//! The part of a model file that describes its data.

use super::{Reader, Writer, malformed};
use crate::Result;
use crate::linalg::MAX_SIZE;
use crate::ml::data::{Column, Columns, Levels, MAX_LEVELS, Schema};
use crate::table::ColumnKind;

/// In the order of their tags.
const KINDS: [ColumnKind; 3] = [ColumnKind::Number, ColumnKind::Boolean, ColumnKind::Text];

impl Writer {
    pub fn schema(&mut self, schema: &Schema) {
        match &schema.columns {
            Columns::Named(columns) => {
                self.u8(0);
                self.list(columns, Self::column);
            }
            Columns::Numbered { width, index_base } => {
                self.u8(1);
                self.u32(*width as u32);
                self.option(*index_base, Self::u8);
            }
        }
        self.list(&schema.categories, |out, (&column, levels)| {
            out.u32(column as u32);
            out.levels(levels);
        });
        self.u8(schema.decimal_comma.into());
        self.option(schema.label.as_ref(), Self::column);
        self.option(schema.classes.as_ref(), Self::levels);
    }

    fn column(&mut self, column: &Column) {
        self.text(&column.name);
        self.u8(
            KINDS.iter().position(|&kind| kind == column.kind).expect("every kind has a tag") as u8
        );
    }

    fn levels(&mut self, levels: &Levels) {
        self.u8(levels.numbers().is_some().into());
        match levels.numbers() {
            Some(values) => self.list(values.iter().copied(), Self::f64),
            None => self.list(levels.names(), |out, name| out.text(name)),
        }
    }
}

impl Reader<'_> {
    pub fn schema(&mut self) -> Result<Schema> {
        let columns = match self.u8()? {
            0 => Columns::Named(self.list(Self::column)?),
            1 => Columns::Numbered {
                width: self.u32()? as usize,
                index_base: self.option(Self::u8)?,
            },
            _ => return Err(malformed("its columns have an unknown tag")),
        };
        let categories = self.list(|input| Ok((input.u32()? as usize, input.levels()?)))?;
        let decimal_comma = self.u8()? != 0;
        let (label, classes) = (self.option(Self::column)?, self.option(Self::levels)?);
        if columns.width() > MAX_SIZE
            || categories.iter().any(|&(column, _)| column >= columns.width())
        {
            return Err(malformed("a column is out of range"));
        }
        if classes.as_ref().is_some_and(|classes| classes.len() < 2) {
            return Err(malformed("it has fewer than two classes"));
        }
        Ok(Schema {
            columns,
            categories: categories.into_iter().collect(),
            decimal_comma,
            label,
            classes,
        })
    }

    fn column(&mut self) -> Result<Column> {
        let (name, tag) = (self.text()?, self.u8()?);
        let kind = *KINDS
            .get(usize::from(tag))
            .ok_or_else(|| malformed("a column has an unknown type"))?;
        Ok(Column { name, kind })
    }

    fn levels(&mut self) -> Result<Levels> {
        let levels = match self.u8()? {
            0 => Levels::of_texts(self.list(Self::text)?),
            1 => Levels::of_numbers(self.list(Self::f64)?),
            _ => return Err(malformed("a list of levels has an unknown tag")),
        };
        if levels.len() > MAX_LEVELS {
            return Err(malformed("a list of levels is too long"));
        }
        Ok(levels)
    }
}
