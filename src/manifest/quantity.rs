//! Kubernetes quantities: `100m`, `1.5Gi`, `1e3`.

use super::value::Value;

/// The amount that `value` stands for. `None` if the API server would not accept it as a quantity.
pub fn amount(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => number.is_finite().then_some(*number),
        Value::BigInt(digits) => digits.parse().ok(),
        Value::String(text) if !text.trim().is_empty() => parse(text.trim()),
        _ => None,
    }
}

/// The amount that `text` spells, such as 1024 for `1Ki`.
pub fn parse(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (digits, suffix) = unsigned.split_at(end);
    // The API server reads missing digits as 0, so `.5` and even `Mi` are quantities.
    let number: f64 = format!("0{digits}").parse().ok()?;
    Some(sign * number * multiplier(suffix)?)
}

/// The factor that a suffix stands for. The suffix is binary (`Ki`), decimal (`m`, `k`) or an exponent (`e3`).
fn multiplier(suffix: &str) -> Option<f64> {
    const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some(power) = BINARY.iter().position(|unit| *unit == suffix) {
        return Some(1024f64.powi(power as i32));
    }
    if let Some(index) = DECIMAL.iter().position(|unit| *unit == suffix) {
        // The list starts at nano, which is 1000 to the power of -3.
        return Some(1000f64.powi(index as i32 - 3));
    }
    let exponent = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some(10f64.powi(exponent))
}
