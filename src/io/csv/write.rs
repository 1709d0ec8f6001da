//! Spells the fields of CSV output.

/// `text`, quoted if RFC 4180 requires it.
pub(crate) fn csv_field(text: &str) -> Vec<u8> {
    if text.contains([',', '"', '\r', '\n']) {
        return format!("\"{}\"", text.replace('"', "\"\"")).into();
    }
    text.into()
}

/// Like [`csv_field`], but what a spreadsheet would run as a formula follows an apostrophe.
pub(crate) fn inert_csv_field(text: &str) -> Vec<u8> {
    let start = text.trim_start();
    let is_number = || start.replace(',', ".").parse::<f64>().is_ok();
    let is_formula = start.len() > 1 && start.starts_with(['=', '+', '-', '@']) && !is_number();
    if is_formula { csv_field(&format!("'{text}")) } else { csv_field(text) }
}
