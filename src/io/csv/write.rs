//! Spells the fields of CSV output.

/// `text`, quoted if RFC 4180 requires it. What a spreadsheet would run as a formula follows an
/// apostrophe.
pub(crate) fn csv_field(text: &str) -> Vec<u8> {
    let start = text.trim_start();
    let is_number = || start.replace(',', ".").parse::<f64>().is_ok();
    let is_formula = start.len() > 1 && start.starts_with(['=', '+', '-', '@']) && !is_number();
    let guard = if is_formula { "'" } else { "" };
    if text.contains([',', '"', '\r', '\n']) {
        return format!("\"{guard}{}\"", text.replace('"', "\"\"")).into();
    }
    [guard, text].concat().into()
}
