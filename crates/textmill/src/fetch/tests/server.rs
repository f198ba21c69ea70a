//! A web server that can misbehave.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone)]
pub struct Request {
    /// How many requests came before this one.
    pub number: usize,
    pub target: String,
    head: String,
}

impl Request {
    pub fn is_head(&self) -> bool {
        self.head.starts_with("HEAD")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub struct Reply {
    head: String,
    body: Vec<u8>,
    stalls: bool,
    tunnel: Option<String>,
}

impl Reply {
    pub fn new(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self::raw(&format!("HTTP/1.1 {status} \r\n"), &body).with("content-length", body.as_ref().len())
    }

    pub fn raw(head: &str, body: impl AsRef<[u8]>) -> Self {
        Self { head: head.into(), body: body.as_ref().into(), stalls: false, tunnel: None }
    }

    /// `body`, or the part of it that `request` asks for.
    pub fn file(request: &Request, body: impl AsRef<[u8]>, tag: &str) -> Self {
        let (body, tag) = (body.as_ref(), format!("\"{tag}\""));
        let range =
            request.header("range").filter(|_| request.header("if-range").is_none_or(|old| old == tag));
        let reply = match range.map(|range| range[6..range.len() - 1].parse::<usize>().unwrap()) {
            _ if request.header("if-none-match") == Some(&tag) => Self::new(304, ""),
            Some(start) => Self::new(206, &body[start..])
                .with("content-range", format!("bytes {start}-{}/{}", body.len() - 1, body.len())),
            None => Self::new(200, body),
        };
        reply.with("etag", tag)
    }

    /// A proxy's answer to CONNECT.
    pub fn tunnel(to: &str) -> Self {
        Self { tunnel: Some(to.into()), ..Self::raw("HTTP/1.1 200 \r\n", "") }
    }

    pub fn with(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }

    pub fn cut(mut self, len: usize) -> Self {
        self.body.truncate(len);
        self
    }

    pub fn stall(self, len: usize) -> Self {
        Self { stalls: true, ..self.cut(len) }
    }
}

pub struct Server {
    base: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(None, answer)
    }

    /// A server of `files`, by name.
    pub fn folder(files: super::Files) -> Self {
        let files: Vec<_> = files.iter().map(|(name, bytes)| (format!("/{name}"), bytes.to_vec())).collect();
        Self::new(move |request| match files.iter().find(|(name, _)| *name == request.target) {
            Some((_, bytes)) => Reply::new(200, bytes),
            None => Reply::new(404, ""),
        })
    }

    /// A server with a new certificate of its own, and that certificate.
    pub fn tls(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let config =
            rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(vec![made.cert.der().clone()], made.signing_key.into());
        (Self::start(Some(config.unwrap().into()), answer), made.cert.pem())
    }

    fn start(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base =
            format!("http{}://{}", if tls.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        let answer = Arc::new(move |head: String| {
            let mut log = log.lock().unwrap();
            let request = Request { number: log.len(), target: head.split(' ').nth(1).unwrap().into(), head };
            log.push(request.clone());
            let reply = answer(&request);
            if request.is_head() { reply.cut(0) } else { reply }
        });
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (answer, tls) = (answer.clone(), tls.clone());
                thread::spawn(move || {
                    match tls.map(|config| rustls::ServerConnection::new(config).unwrap()) {
                        Some(session) => serve(rustls::StreamOwned::new(session, &socket), &socket, &*answer),
                        None => serve(&socket, &socket, &*answer),
                    }
                });
            }
        });
        Self { base, requests }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.base)
    }

    pub fn targets(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|request| request.target.clone()).collect()
    }

    /// The header `name` of each request so far, or nothing where it had none.
    pub fn headers(&self, name: &str) -> Vec<String> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .map(|request| request.header(name).unwrap_or("").into())
            .collect()
    }
}

fn serve(
    mut stream: impl Read + Write,
    mut socket: &TcpStream,
    answer: &dyn Fn(String) -> Reply,
) -> io::Result<()> {
    let lines =
        BufReader::new(&mut stream).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let reply = answer(lines.collect::<io::Result<Vec<_>>>()?.join("\n"));
    if !reply.head.is_empty() {
        stream.write_all(&[reply.head.as_bytes(), b"connection: close\r\n\r\n", &reply.body].concat())?;
        stream.flush()?;
    }
    if let Some(to) = reply.tunnel {
        let mut far = TcpStream::connect(to)?;
        let (mut from, mut to) = (socket.try_clone()?, far.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut far, &mut socket)?;
    } else if reply.stalls {
        io::copy(&mut stream, &mut io::sink())?;
    }
    Ok(())
}
