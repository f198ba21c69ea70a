//! A web server on loopback, and a recipe that points at it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

/// Put before a command that may reach the server.
pub const ONLINE: &str = "TEXTMILL_OFFLINE=0";

/// Serves the files of `folder` until the tests end, and returns its address.
pub fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let file = request.split([' ', '?']).nth(1).unwrap_or_default().trim_start_matches('/');
            let (status, body) =
                fs_err::read(folder.join(file)).map_or(("404 Not Found", vec![]), |body| ("200 OK", body));
            let head =
                format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

/// A recipe of one file, `tale.txt`, which holds `text`.
pub fn recipe(text: &str, urls: &[String]) -> String {
    let (size, digest) = (text.len(), crate::sandbox::sha256(text.as_bytes()));
    format!(
        "name = 'tale'\nlicence = 'CC0'\n\
         [[files]]\nname = 'tale.txt'\nsize = {size}\nsha256 = '{digest}'\nurls = {urls:?}\n\
         [[splits]]\nname = 'train'\nfiles = ['tale.txt']\n"
    )
}
