//! A small blocking HTTP/1.1 server on loopback, with or without TLS.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use openssl::ssl::{SslAcceptor, SslMethod};

use super::certificates::Certificate;

pub struct Request {
    pub method: String,
    /// Path and query.
    pub target: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn read(stream: &mut impl BufRead) -> Option<Self> {
        let first = line(stream)?;
        let mut words = first.split(' ').map(str::to_owned);
        let mut request = Request { method: words.next()?, target: words.next()?, headers: vec![], body: vec![] };
        while let Some((name, value)) = line(stream)?.split_once(':') {
            request.headers.push((name.to_owned(), value.trim().to_owned()));
        }
        if request.header("Transfer-Encoding").is_none() {
            let length = request.header("Content-Length").map_or(Some(0), |length| length.parse().ok())?;
            stream.take(length).read_to_end(&mut request.body).ok()?;
            return Some(request);
        }
        loop {
            let length = u64::from_str_radix(&line(stream)?, 16).ok()?;
            stream.take(length).read_to_end(&mut request.body).ok()?;
            line(stream)?;
            if length == 0 {
                return Some(request);
            }
        }
    }
}

fn line(stream: &mut impl BufRead) -> Option<String> {
    let mut line = String::new();
    (stream.read_line(&mut line).ok()? > 0).then(|| line.trim_end().to_owned())
}

pub enum Response {
    Send {
        status: u16,
        headers: Vec<String>,
        body: Vec<u8>,
    },
    /// Close the connection with no answer.
    HangUp,
    /// Keep the connection open with no answer, until the client closes it; then run this.
    Silence(Box<dyn FnOnce() + Send>),
}

impl Response {
    pub fn new(status: u16, header: &str, body: impl Into<Vec<u8>>) -> Self {
        Response::Send { status, headers: vec![header.to_owned()], body: body.into() }
    }

    pub fn status(status: u16) -> Self {
        Self::new(status, "Content-Type: text/plain", "")
    }
}

/// Stops listening when dropped.
pub struct HttpServer {
    pub port: u16,
    /// For a TLS server, the last certificate of its chain.
    pub certificate: Option<String>,
    is_stopped: Arc<AtomicBool>,
}

impl HttpServer {
    pub fn start(tls: bool, handle: impl Fn(Request) -> Response + Send + Sync + 'static) -> Self {
        // The certificate is for the address 127.0.0.1, but not for the name `localhost`.
        Self::start_as(tls.then(|| Certificate::authority(None)).as_ref().as_slice(), handle)
    }

    /// A server that presents `chain`, whose first certificate is its own. With an empty chain it uses no TLS.
    pub fn start_as(chain: &[&Certificate], handle: impl Fn(Request) -> Response + Send + Sync + 'static) -> Self {
        let acceptor = chain.split_first().map(|(own, issuers)| acceptor(own, issuers));
        let mut server = Self::listen(move |stream| match &acceptor {
            Some(acceptor) => serve(acceptor.accept(stream).map_err(io::Error::other)?, &handle),
            None => serve(stream, &handle),
        });
        server.certificate = chain.last().map(|certificate| certificate.pem());
        server
    }

    /// Runs `connected` on a thread for each connection.
    pub fn listen(connected: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (port, is_stopped) = (listener.local_addr().unwrap().port(), Arc::new(AtomicBool::new(false)));
        let (connected, stop) = (Arc::new(connected), is_stopped.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stop.load(Ordering::SeqCst)) {
                let connected = connected.clone();
                thread::spawn(move || stream.set_nodelay(true).and_then(|()| connected(stream)));
            }
        });
        HttpServer { port, certificate: None, is_stopped }
    }

    pub fn url(&self) -> String {
        format!("{}://127.0.0.1:{}", if self.certificate.is_some() { "https" } else { "http" }, self.port)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

fn serve(stream: impl Read + Write, handle: &impl Fn(Request) -> Response) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(request) = Request::read(&mut stream) {
        match handle(request) {
            Response::Send { status, headers, body } => {
                let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
                let head = format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
                stream.get_mut().write_all(&[head.into_bytes(), body].concat())?;
            }
            Response::HangUp => break,
            Response::Silence(closed) => {
                let _ = io::copy(&mut stream, &mut io::sink());
                closed();
            }
        }
    }
    Ok(())
}

fn acceptor(own: &Certificate, issuers: &[&Certificate]) -> SslAcceptor {
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    acceptor.set_private_key(&own.key).unwrap();
    acceptor.set_certificate(&own.x509).unwrap();
    issuers.iter().for_each(|issuer| acceptor.add_extra_chain_cert(issuer.x509.clone()).unwrap());
    acceptor.build()
}
