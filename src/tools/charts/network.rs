//! Requests. Each hop is held to `--allowed-hosts`, and is given a login for itself or none.
//!
//! A failure reaches project code, so it never quotes what a server said: that might repeat a credential.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, Read};
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;
use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{self, HeaderName};
use url::Url;

use super::failures;
use super::repository::{is_http, shown};
use super::transport::{Tls, Transport};
use crate::base::failure::{Failure, Result};
use crate::base::hosts;

const MAX_REDIRECTS: usize = 10;
/// How long a server may stay silent.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// How long one body may take, however steadily it trickles.
const LONGEST_TRANSFER: Duration = Duration::from_secs(600);

pub struct Network {
    transport: Transport,
    /// `None` allows any.
    allowed_hosts: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Options<'a> {
    pub accept: Option<&'a str>,
    /// Not for archives, which some servers label as gzip-encoded.
    pub takes_gzip: bool,
    /// Makes the request a POST, which is not redirected.
    pub form: Option<&'a str>,
}

/// What a request to one URL carries.
#[derive(Default)]
pub struct Hop {
    pub authorization: Option<String>,
    pub tls: Tls,
}

/// The answer at the end of the redirects, of any status.
pub struct Answer {
    pub url: Url,
    /// Whether the last request had a login or a token.
    pub was_authorized: bool,
    response: Response,
    is_gzip: bool,
}

impl Network {
    pub fn new(variables: BTreeMap<String, String>, allowed_hosts: Option<Vec<String>>, patience: Duration) -> Self {
        Network { transport: Transport::new(variables, patience), allowed_hosts }
    }

    pub fn check_host(&self, url: &Url) -> Result<()> {
        let host = url.host_str().unwrap_or_default();
        match &self.allowed_hosts {
            Some(allowed) if !hosts::is_allowed(allowed, host, url.port_or_known_default()) => {
                Err(failures::not_allowed(format!("the host {host} is not among --allowed-hosts"))
                    .field("url", shown(url)))
            }
            _ => Ok(()),
        }
    }

    pub fn fetch(&self, start: &Url, options: &Options, hop_to: &dyn Fn(&Url) -> Result<Hop>) -> Result<Answer> {
        let mut url = start.clone();
        for _ in 0..=MAX_REDIRECTS {
            if !is_http(&url) {
                return Err(failures::outage(format!("a repository leads to a URL of the scheme {}", url.scheme())));
            }
            self.check_host(&url)?;
            let answer = self.send(url, options, hop_to)?;
            let is_redirect = matches!(answer.status().as_u16(), 301..=303 | 307 | 308) && options.form.is_none();
            let location = answer.headers(header::LOCATION).next().filter(|_| is_redirect);
            match location.and_then(|location| answer.url.join(location).ok()) {
                Some(next) => url = next,
                None => return Ok(answer),
            }
        }
        Err(failures::outage(format!("{} redirects more than {MAX_REDIRECTS} times", shown(start))))
    }

    fn send(&self, url: Url, options: &Options, hop_to: &dyn Fn(&Url) -> Result<Hop>) -> Result<Answer> {
        let Hop { authorization, tls } = hop_to(&url)?;
        let client = self.transport.client(&url, &tls)?;
        let mut request = match options.form {
            None => client.get(url.clone()),
            Some(form) => client
                .post(url.clone())
                .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form.to_owned()),
        };
        // The client makes the header itself from a login in the URL.
        let has_own_login = !url.username().is_empty();
        let was_authorized = has_own_login || authorization.is_some() || options.form.is_some();
        for (name, value) in [
            (header::AUTHORIZATION, authorization.as_deref().filter(|_| !has_own_login)),
            (header::ACCEPT, options.accept),
            (header::ACCEPT_ENCODING, options.takes_gzip.then_some("gzip")),
        ] {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let response = request.send().map_err(|error| cannot_download(&url, &error.without_url()))?;
        let is_gzip =
            options.takes_gzip && response.headers().get(header::CONTENT_ENCODING).is_some_and(|it| it == "gzip");
        Ok(Answer { url, was_authorized, response, is_gzip })
    }
}

/// Of a chain of errors, the last one says what happened.
pub fn cannot_download(url: &Url, error: &(dyn Error + 'static)) -> Failure {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    failures::outage(format!("cannot download {}: {cause}", shown(url)))
}

impl Answer {
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self, name: HeaderName) -> impl Iterator<Item = &str> {
        self.response.headers().get_all(name).into_iter().flat_map(|value| value.to_str())
    }

    /// Fails unless the status is 200. `login_hint` is asked for if the server wants another login than it got.
    ///
    /// A 404 counts as an outage: proxies give it, and so does a repository that is half way through publishing. So does
    /// a 403 for a request with no login, which may be a rate limit.
    pub fn require_ok(self, login_hint: impl FnOnce(&Answer) -> String) -> Result<Self> {
        let message = format!("{} answered {}", shown(&self.url), self.status());
        match self.status() {
            StatusCode::OK => Ok(self),
            StatusCode::FORBIDDEN if !self.was_authorized => {
                Err(failures::outage(message).with_hint(login_hint(&self)))
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(failures::stall(message).with_hint(login_hint(&self)))
            }
            _ => Err(failures::outage(message)),
        }
    }

    /// The body, which fails once it has given more than `limit` bytes.
    pub fn stream(self, limit: u64) -> impl Read {
        let body: Box<dyn Read> =
            if self.is_gzip { Box::new(MultiGzDecoder::new(self.response)) } else { Box::new(self.response) };
        Limited { body, limit, count: 0, deadline: Instant::now() + LONGEST_TRANSFER }
    }

    pub fn bytes(self, limit: u64) -> Result<Vec<u8>> {
        let (url, mut bytes) = (self.url.clone(), Vec::new());
        self.stream(limit).read_to_end(&mut bytes).map_err(|error| cannot_download(&url, &error))?;
        Ok(bytes)
    }
}

struct Limited {
    body: Box<dyn Read>,
    limit: u64,
    count: u64,
    deadline: Instant,
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.body.read(buffer)?;
        self.count += length as u64;
        if self.count > self.limit {
            return Err(io::Error::other(format!("it is larger than the limit of {} MiB", self.limit >> 20)));
        }
        if Instant::now() > self.deadline {
            let limit = humantime::format_duration(LONGEST_TRANSFER);
            return Err(io::Error::other(format!("it took longer than the limit of {limit}")));
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;

    use super::*;
    use crate::base::failure::Kind;

    #[test]
    fn a_server_that_falls_silent_before_or_within_its_answer_is_an_outage() {
        for start in ["", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"] {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}/index.yaml", listener.local_addr().unwrap()).parse().unwrap();
            std::thread::spawn(move || {
                let (mut stream, _) = listener.accept()?;
                stream.read_exact(&mut [0])?;
                stream.write_all(start.as_bytes())?;
                io::copy(&mut stream, &mut io::sink())
            });
            let network = Network::new(BTreeMap::new(), None, Duration::from_millis(200));
            let answer = network.fetch(&url, &Options::default(), &|_| Ok(Hop::default()));
            let failure = answer.and_then(|answer| answer.bytes(100)).unwrap_err();
            assert!(failure.message.contains("timed out"), "{failure}");
            assert_eq!(failure.kind(), Kind::ChartDownloadFailed);
        }
    }
}
