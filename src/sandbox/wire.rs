//! Frames on the child's standard input and output: a length, then MessagePack.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt};

const HEADER: usize = size_of::<u64>();

pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; HEADER];
    rmp_serde::encode::write_named(&mut frame, value).map_err(io::Error::other)?;
    let length = (frame.len() - HEADER) as u64;
    frame[..HEADER].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

pub fn read<T: DeserializeOwned>(from: &mut impl Read) -> io::Result<T> {
    let mut header = [0; HEADER];
    from.read_exact(&mut header)?;
    let mut body = Vec::new();
    from.take(u64::from_be_bytes(header)).read_to_end(&mut body)?;
    decode(&body)
}

/// Fails with `FileTooLarge`, before reading it, for a frame longer than `limit`.
pub async fn receive<T: DeserializeOwned>(from: &mut (impl AsyncRead + Unpin), limit: u64) -> io::Result<T> {
    let length = from.read_u64().await?;
    if length > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut body = vec![0; length as usize];
    from.read_exact(&mut body).await?;
    decode(&body)
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    rmp_serde::from_slice(body).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_frame_past_the_limit_is_refused_by_its_length_alone() {
        let frame = encode(&"four").unwrap();
        assert_eq!(receive::<String>(&mut &frame[..], 5).await.unwrap(), "four");
        let refusal = receive::<String>(&mut &frame[..HEADER], 4).await.unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::FileTooLarge);
    }
}
