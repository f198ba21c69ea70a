//! Bare addresses as sources.

use super::*;

fn read(url: &str, home: &Home) -> Result<String> {
    Ok(fs_err::read_to_string(address(url, &home.context)?).unwrap())
}

#[test]
fn a_tag_spares_the_download_until_the_file_changes() {
    let server = Server::new(|request| match request.number {
        0 | 1 => Reply::file(request, "old\n", "v1"),
        2 => Reply::file(request, "new\n", "v2"),
        _ => Reply::new(404, ""),
    });
    let (mut home, url) = (Home::new(), server.url("a.txt"));
    assert_eq!([(); 3].map(|()| read(&url, &home).unwrap()), ["old\n", "old\n", "new\n"]);
    assert_eq!(server.headers("if-none-match"), ["", "\"v1\"", "\"v1\""]);
    assert_says(read(&url, &home), &["HTTP 404", "TEXTMILL_OFFLINE=1 uses the copy"]);
    home.context.offline = true;
    assert_eq!(read(&url, &home).unwrap(), "new\n");
    assert_says(read(&server.url("b.txt"), &home), &["TEXTMILL_OFFLINE forbids"]);
    assert_eq!(server.targets().len(), 4);
}

#[test]
fn only_a_settled_and_equal_date_spares_the_download() {
    let date = |second| format!("Sat, 02 Jan 2021 00:00:0{second} GMT");
    // The second at which the file was modified, for each of two answers that are sent at second 5.
    for (seconds, expected) in [([3, 3], "0"), ([3, 2], "1"), ([3, 4], "1"), ([5, 5], "1")] {
        let server = Server::new(move |request| {
            let reply = Reply::new(200, request.number.to_string());
            reply.with("last-modified", date(seconds[request.number])).with("date", date(5))
        });
        let home = Home::new();
        assert_eq!([(); 2].map(|()| read(&server.url("a.txt"), &home).unwrap()), ["0", expected]);
    }
}

#[test]
fn the_same_bytes_again_leave_the_cached_file_in_place() {
    let server = Server::folder(&[("a.txt", b"same\n")]);
    let home = Home::new();
    let path = address(&server.url("a.txt"), &home.context).unwrap();
    std::fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(address(&server.url("a.txt"), &home.context).unwrap(), path);
    assert_eq!(
        (server.targets().len(), path.metadata().unwrap().modified().unwrap()),
        (2, std::time::UNIX_EPOCH)
    );
}

#[test]
fn two_versions_are_never_joined() {
    let tagged = Server::new(|request| match request.number {
        0 => Reply::file(request, [b'x'; 1000], "v1").cut(400),
        _ => Reply::file(request, text(), "v2"),
    });
    let untagged = Server::new(|request| match request.number {
        0 => Reply::raw("HTTP/1.1 200 \r\ntransfer-encoding: chunked\r\n", "3\r\nxxx\r\n"),
        _ => Reply::file(request, text(), "v2"),
    });
    for (server, range) in [(tagged, "bytes=400-"), (untagged, "")] {
        assert_eq!(read(&server.url("a.txt"), &Home::new()).unwrap(), text());
        assert_eq!(server.headers("range"), ["", range]);
    }
}

#[test]
fn the_answer_must_be_what_the_name_promises() {
    let server = Server::new(|request| match &request.target[1..2] {
        "p" => Reply::new(200, PAGE),
        "l" => Reply::new(200, POINTER),
        _ => Reply::new(200, "not found"),
    });
    let home = Home::new();
    for (name, cause) in
        [("p.txt", "error page"), ("l.xml", "LFS"), ("n.zip", "not a zip"), ("n.gz", "not compressed")]
    {
        assert_says(read(&server.url(name), &home), &[cause]);
    }
    assert_eq!(home.buckets(), []);
    assert_eq!(read(&server.url("p.html"), &home).unwrap(), PAGE);
}

#[test]
fn the_file_has_a_safe_form_of_the_last_segment_as_its_name() {
    let server = Server::new(|_| Reply::new(200, "text"));
    let home = Home::new();
    let long = "é".repeat(300) + ".txt";
    for (path, name) in [
        ("a/train.jsonl?x=1#top", "train.jsonl"),
        ("my bücher.txt", "my_bücher.txt"),
        ("..%2F..%2F.label.json", "label.json"),
        ("a%5Cb%1B.txt", "a_b_.txt"),
        ("%2E%2E", "download"),
        ("", "download"),
        (&long, &long[404..]),
    ] {
        assert_eq!(address(&server.url(path), &home.context).unwrap().file_name().unwrap(), name);
    }
}

#[test]
fn secrets_reach_the_server_and_nothing_else() {
    let server = Server::new(|request| match &request.target[..2] {
        "/a" => Reply::file(request, text(), "v1"),
        "/c" => Reply::new(200, text()).with("etag", "\"v1\"").cut(400),
        _ => Reply::new(302, "").with("location", "http://[?hunter2"),
    });
    let home = Home::new();
    let secret = |path| server.url(path).replace("//", "//me:hunter2@") + "?signature=hunter2";
    let mut told = address(&secret("a.txt"), &home.context).unwrap().display().to_string();
    assert_eq!(server.headers("authorization"), ["Basic bWU6aHVudGVyMg=="]);
    assert_eq!(server.targets(), ["/a.txt?signature=hunter2"]);
    let slashed = secret("a.txt").replace("me:hunter2", "me:hunter2/x");
    for url in [secret("cut.txt"), secret("redirected.txt"), slashed] {
        told += &read(&url, &home).unwrap_err().to_string();
        told += &home.read(&home.single(&[url])).unwrap_err().to_string();
    }
    for entry in walkdir::WalkDir::new(&home.context.cache_dir).into_iter().flatten() {
        told += &format!("{entry:?}{}", fs_err::read_to_string(entry.path()).unwrap_or_default());
    }
    assert!(told.contains("/cut.txt?…") && !told.contains("hunter2"), "{told}");
}
