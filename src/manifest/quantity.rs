//! Kubernetes quantities: `100m`, `1.5Gi`, `1e3`.

use super::value::Value;

/// The amount, if the API server would read `value` as a quantity.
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
    // The server takes missing digits for 0.
    let number: f64 = format!("0{digits}").parse().ok()?;
    Some(sign * number * multiplier(suffix)?)
}

fn multiplier(suffix: &str) -> Option<f64> {
    const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let rank = |units: &[&str]| units.iter().position(|unit| *unit == suffix).map(|rank| rank as i32);
    let exponent = || suffix.strip_prefix(['e', 'E'])?.parse().ok();
    rank(&BINARY)
        .map(|rank| 1024f64.powi(rank))
        .or_else(|| rank(&DECIMAL).map(|rank| 1000f64.powi(rank - 3)))
        .or_else(|| exponent().map(|power| 10f64.powi(power)))
}
