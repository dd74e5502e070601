//! JavaScript strings may hold lone surrogates, and Rust's may not. To reach the emitter, each is stored as two
//! characters: [`MARK`], a noncharacter that Unicode sets aside for internal use, and a private-use character that says
//! which surrogate it was.

pub(super) const MARK: char = '\u{FDD0}';
/// Added to a surrogate, this gives the private-use character that stands for it.
const SHIFT: u32 = 0xF_0000 - 0xD800;

/// Reads UTF-8 in which lone surrogates are encoded like any other code point.
pub fn from_wtf8(mut bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        bytes = match &bytes[chunk.valid().len()..] {
            [0xED, high @ 0xA0..=0xBF, low, rest @ ..] => {
                let unit = 0xD000 | u32::from(high & 0x3F) << 6 | u32::from(low & 0x3F);
                text.push(MARK);
                text.extend(char::from_u32(unit + SHIFT));
                rest
            }
            rest => rest.get(1..).unwrap_or_default(),
        };
    }
    text
}

/// The surrogate that `stand_in` means when it follows [`MARK`].
pub(super) fn unit(stand_in: char) -> Option<u32> {
    u32::from(stand_in).checked_sub(SHIFT).filter(|unit| (0xD800..=0xDFFF).contains(unit))
}

/// Whether `text` holds a lone surrogate in this encoding.
pub(super) fn occur_in(text: &str) -> bool {
    text.split(MARK).skip(1).any(|after| after.chars().next().and_then(unit).is_some())
}
