//! Host functions for encodings, hashes and URLs.

use std::rc::Rc;

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use rquickjs::{Ctx, Exception, IntoJs, Object, Result, TypedArray};
use sha2::Digest;
use url::{Url, quirks};

use crate::eval::Engine;
use crate::eval::convert::Text;
use crate::manifest::value::Value;

type Bytes<'js> = TypedArray<'js, u8>;

pub fn define<'js>(exports: &Object<'js>, engine: &Rc<Engine>) -> Result<()> {
    functions! { exports, engine, ctx;
        "textToBytes"(text: Text, encoding: String) => Bytes::new_copy(ctx.clone(), decode(&ctx, text.0, &encoding)?);
        "bytesToText"(bytes: Bytes<'js>, encoding: String) => encode(&ctx, &copy(&bytes), &encoding);
        "hash"(algorithm: String, data: Bytes<'js>) => Bytes::new_copy(ctx.clone(), hash(&ctx, &algorithm, &copy(&data))?);
        "parseUrl"(input: Text, base: Option<Text>) => url_parts(&ctx, match base {
            Some(base) => Url::parse(&base.0).and_then(|base| base.join(&input.0)).ok(),
            None => Url::parse(&input.0).ok(),
        });
        "setUrlPart"(href: Text, part: String, value: Text) => url_parts(&ctx, set_url_part(&href.0, &part, &value.0));
    }
    Ok(())
}

fn copy(bytes: &Bytes) -> Vec<u8> {
    // SAFETY: no JavaScript runs while the slice is borrowed.
    unsafe { bytes.as_bytes() }.unwrap_or_default().to_vec()
}

fn unsupported(ctx: &Ctx, what: &str) -> rquickjs::Error {
    Exception::throw_type(ctx, &format!("\"{what}\" is unsupported in konfig"))
}

/// Decodes as leniently as Node does: base64 skips stray characters and ends at padding, and hex ends at the first bad
/// pair.
fn decode(ctx: &Ctx, text: String, encoding: &str) -> Result<Vec<u8>> {
    const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    match encoding {
        "utf8" => Ok(text.into_bytes()),
        "hex" => Ok(text.as_bytes().chunks_exact(2).map_while(|pair| hex::decode(pair).ok()).flatten().collect()),
        "base64" | "base64url" => {
            let standard = text.split('=').next().unwrap_or_default().replace('-', "+").replace('_', "/");
            let mut digits: Vec<_> =
                standard.bytes().filter(|b| b.is_ascii_alphanumeric() || b"+/".contains(b)).collect();
            // A single digit at the end holds only six bits, which is no whole byte.
            if digits.len() % 4 == 1 {
                digits.pop();
            }
            Ok(GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT).decode(digits).unwrap_or_default())
        }
        _ => Err(unsupported(ctx, encoding)),
    }
}

fn encode(ctx: &Ctx, bytes: &[u8], encoding: &str) -> Result<String> {
    match encoding {
        "utf8" => Ok(String::from_utf8_lossy(bytes).into_owned()),
        "hex" => Ok(hex::encode(bytes)),
        "base64" => Ok(BASE64_STANDARD.encode(bytes)),
        "base64url" => Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes)),
        _ => Err(unsupported(ctx, encoding)),
    }
}

fn hash(ctx: &Ctx, algorithm: &str, data: &[u8]) -> Result<Vec<u8>> {
    match algorithm {
        "sha256" => Ok(sha2::Sha256::digest(data).to_vec()),
        "sha512" => Ok(sha2::Sha512::digest(data).to_vec()),
        "sha1" => Ok(sha1::Sha1::digest(data).to_vec()),
        "md5" => Ok(md5::Md5::digest(data).to_vec()),
        _ => Err(unsupported(ctx, algorithm)),
    }
}

/// A setter that is given a bad value changes nothing, as in browsers.
fn set_url_part(href: &str, part: &str, value: &str) -> Option<Url> {
    let mut url = Url::parse(if part == "href" { value } else { href }).ok()?;
    match part {
        "protocol" => _ = quirks::set_protocol(&mut url, value),
        "username" => _ = quirks::set_username(&mut url, value),
        "password" => _ = quirks::set_password(&mut url, value),
        "host" => _ = quirks::set_host(&mut url, value),
        "hostname" => _ = quirks::set_hostname(&mut url, value),
        "port" => _ = quirks::set_port(&mut url, value),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => {}
    }
    Some(url)
}

fn url_parts<'js>(ctx: &Ctx<'js>, url: Option<Url>) -> Result<rquickjs::Value<'js>> {
    let Some(url) = url else { return ().into_js(ctx) };
    let origin = quirks::origin(&url);
    let parts = [
        ("href", quirks::href(&url)),
        ("origin", &origin),
        ("protocol", quirks::protocol(&url)),
        ("username", quirks::username(&url)),
        ("password", quirks::password(&url)),
        ("host", quirks::host(&url)),
        ("hostname", quirks::hostname(&url)),
        ("port", quirks::port(&url)),
        ("pathname", quirks::pathname(&url)),
        ("search", quirks::search(&url)),
        ("hash", quirks::hash(&url)),
    ];
    let object: Value = parts.into_iter().map(|(name, text)| (name, text.into())).collect();
    (&object).into_js(ctx)
}
