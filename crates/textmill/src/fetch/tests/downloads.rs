//! A recipe's files, from servers that fail in every way.

use super::*;
use crate::fetch::http::Miss;

#[test]
fn an_impostor_is_named_and_never_cached() {
    for (body, cause) in
        [(PAGE, "HTML error page (Quota exceeded)"), (POINTER, "Git LFS pointer"), ("", "is empty")]
    {
        let server = Server::new(move |request| {
            Reply::new(200, if request.number < 2 { body.into() } else { zip(PAIR) })
        });
        let home = Home::new();
        let pinned = home.pair(&[server.url("p.zip")]);
        let mut unpinned = pinned.clone();
        unpinned.files[0] =
            File { name: "p.zip".into(), urls: pinned.files[0].urls.clone(), ..File::default() };
        for recipe in [&pinned, &unpinned] {
            assert_eq!(assert_says(home.read(recipe), &[cause]).kind(), ErrorKind::Download);
            assert_eq!(home.buckets(), []);
        }
        for recipe in [&pinned, &unpinned, &pinned, &unpinned] {
            assert_eq!(home.read(recipe).unwrap(), PAIR_TEXT);
        }
        assert_eq!(server.targets().len(), 4);
    }
}

#[test]
fn a_download_resumes_after_each_cut_or_stall() {
    let server = Server::new(|request| {
        let reply = Reply::file(request, text(), "v1");
        if request.number == 0 { reply.stall(400) } else { reply.cut(100) }
    });
    let home = Home::new();
    assert_eq!(home.read(&home.single(&[server.url("a")])).unwrap(), [text()]);
    let ranges = (4..10).map(|hundreds| format!("bytes={hundreds}00-"));
    assert_eq!(server.headers("range")[1..], ranges.collect::<Vec<_>>());
    assert_eq!(server.headers("if-range")[1], "\"v1\"");
    assert_eq!(home.buckets(), [Bucket::Downloads]);
}

#[test]
fn a_download_restarts_where_resuming_goes_wrong() {
    let wrong: [fn() -> Reply; 4] = [
        || Reply::new(200, text()),
        || Reply::new(416, ""),
        || Reply::new(206, &text()[300..]).with("content-range", "bytes 300-999/1000"),
        || Reply::new(206, [b'x'; 600]).with("content-range", "bytes 400-999/1000"),
    ];
    for reply in wrong {
        let server = Server::new(move |request| match request.header("range") {
            Some(_) => reply(),
            None => Reply::new(200, text()).cut(if request.number == 0 { 400 } else { 1000 }),
        });
        let home = Home::new();
        assert_eq!(home.read(&home.single(&[server.url("a")])).unwrap(), [text()]);
        assert_eq!(server.headers("range")[1], "bytes=400-");
    }
}

#[test]
fn a_download_that_never_ends_whole_is_not_read() {
    let server = Server::new(|_| Reply::new(200, text()).cut(400));
    let home = Home::new();
    assert_says(home.read(&home.single(&[server.url("a")])), &["cut short after 400 of 1000 bytes"]);
    assert_eq!(home.buckets(), [Bucket::Partial]);
}

#[test]
fn a_repacked_archive_passes_by_its_members() {
    let changed = tgz(&[PAIR[0], ("p/two.txt", b"twO\n")]);
    let repacked = tgz(&[("elsewhere/2", PAIR[1].1), ("1.gz", &gzip(PAIR[0].1))]);
    let server = Server::new(move |request| match &*request.target {
        "/changed" => Reply::new(200, &changed),
        "/moved" => Reply::new(302, "").with("location", "/repacked"),
        "/repacked" => Reply::new(200, &repacked),
        _ => Reply::new(403, ""),
    });
    let home = Home::new();
    assert_eq!(home.read(&home.pair(&[server.url("gone"), server.url("moved")])).unwrap(), PAIR_TEXT);
    assert_eq!(server.targets(), ["/gone", "/moved", "/repacked"]);

    let home = Home::new();
    let causes =
        ["cannot get two.txt", "/gone: HTTP 403", "/changed: p.zip/p/two.txt has the SHA-256", "--from"];
    assert_says(home.read(&home.pair(&[server.url("gone"), server.url("changed")])), &causes);
}

#[test]
fn only_passing_failures_are_tried_again_and_after_the_mirrors() {
    let server = Server::new(|request| match &*request.target {
        "/busy" => Reply::new(503, ""),
        "/closed" => Reply::raw("", ""),
        "/later" => Reply::new(429, "").with("retry-after", 3600),
        _ => Reply::new(404, ""),
    });
    let home = Home::new();
    let recipe = home.single(&["busy", "gone", "later", "closed"].map(|path| server.url(path)));
    assert_says(home.read(&recipe), &["busy: HTTP 503", "gone: HTTP 404", "try again in 3600 s", "closed: "]);
    assert_eq!(server.targets().concat(), format!("/busy/gone/later/closed{}", "/busy/closed".repeat(3)));

    let unknown_host = ureq::Error::Io(std::io::Error::other("failed to lookup address information"));
    assert!(
        [unknown_host, ureq::Error::HostNotFound]
            .map(Miss::from)
            .iter()
            .all(|miss| matches!(miss, Miss::Lasting(_)))
    );
}

#[test]
fn a_server_that_asks_for_a_pause_gets_it() {
    let first = std::sync::OnceLock::new();
    let server = Server::new(move |_| match first.get_or_init(std::time::Instant::now).elapsed().as_secs() {
        0 => Reply::new(429, "").with("retry-after", 1),
        _ => Reply::new(200, text()),
    });
    let home = Home::new();
    assert_eq!(home.read(&home.single(&[server.url("a")])).unwrap(), [text()]);
    assert_eq!(server.targets().len(), 2);
}

#[test]
fn an_oversized_download_is_stopped() {
    let server = Server::new(|request| match &*request.target {
        "/stated" => Reply::raw("HTTP/1.1 200 \r\n", "").with("content-length", 1u64 << 40).stall(0),
        _ => Reply::raw("HTTP/1.1 200 \r\n", vec![b'x'; 2 << 20]),
    });
    let home = Home::new();
    let recipe = home.single(&[server.url("stated"), server.url("silent")]);
    assert_says(home.read(&recipe), &["stated: sends over", "silent: sends over"]);
    assert_eq!(home.buckets(), []);
}

#[test]
fn cancelling_ends_a_stall_before_or_after_the_headers() {
    for reply in [|| Reply::raw("", "").stall(0), || Reply::new(200, text()).stall(400)] {
        let mut home = Home::new();
        // Were the cancel missed, this test would not end.
        home.context.timeout = Duration::from_secs(86_400);
        let context = home.context.clone();
        let server = Server::new(move |_| {
            let context = context.clone();
            std::thread::spawn(move || (std::thread::sleep(Duration::from_millis(100)), context.cancel()));
            reply()
        });
        assert_eq!(home.read(&home.single(&[server.url("a")])).unwrap_err().kind(), ErrorKind::Interrupted);
        assert!(!home.buckets().contains(&Bucket::Downloads));
    }
}

#[test]
fn a_mirror_has_the_archive_or_its_members_and_offline_asks_no_one() {
    let origin = Server::folder(&[]);
    let loose = Server::folder(&[("one.txt", PAIR[0].1), ("two.txt", PAIR[1].1)]);
    for mirror in [&Server::folder(&[("p.zip", &zip(PAIR))]), &loose] {
        let mut home = Home::new();
        let recipe = home.pair(&[origin.url("p.zip")]);
        home.context.offline = true;
        assert_says(home.read(&recipe), &["TEXTMILL_OFFLINE", &origin.url("p.zip"), "--from"]);
        home.context.mirror = Some(mirror.url(""));
        assert_says(check_links(&recipe, &home.context), &["TEXTMILL_OFFLINE"]);
        assert!(
            home.read(&recipe).is_err() && !is_cached(&recipe, &home.context) && mirror.targets().is_empty()
        );

        home.context.offline = false;
        assert_eq!(obtain_split(&recipe, "test", &home.context).unwrap().paths().len(), 1);
        assert_eq!(home.read(&recipe).unwrap(), PAIR_TEXT);
        assert!(is_cached(&recipe, &home.context));
    }
    assert_eq!(loose.targets(), ["/two.txt", "/one.txt"]);
    assert!(origin.targets().is_empty());
}

#[test]
fn a_cached_file_takes_no_lock_and_a_shortened_one_is_fetched_again() {
    let server = Server::folder(&[("a", text().as_bytes())]);
    let home = Home::new();
    let recipe = home.single(&[server.url("a")]);
    let paths = obtain(&recipe, &home.context).unwrap().paths();
    let locks = home.context.cache_dir.join("locks");
    fs_err::remove_dir_all(&locks).unwrap();
    assert_eq!(obtain(&recipe, &home.context).unwrap().paths(), paths);
    assert!(!locks.exists());
    fs_err::write(&paths[0], "000\n").unwrap();
    assert_eq!(home.read(&recipe).unwrap(), [text()]);
    assert_eq!(server.targets().len(), 2);
}

#[test]
fn links_are_judged_one_by_one() {
    let server =
        Server::folder(&[("good", text().as_bytes()), ("short", b"000\n"), ("page", PAGE.as_bytes())]);
    let home = Home::new();
    let links = check_links(
        &home.single(&["good", "gone", "short", "page"].map(|path| server.url(path))),
        &home.context,
    );
    let problems: Vec<_> = links.unwrap().into_iter().map(|link| link.problem.unwrap_or_default()).collect();
    assert_eq!(problems[..3], ["", "HTTP 404 Not Found", "the answer has 4 bytes, not 1000"]);
    assert!(problems[3].contains("error page"));
}

#[test]
fn the_recipe_in_the_docs_works() {
    let page = include_str!("../../../../../docs/corpora.md");
    let example = page.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0;
    let server = Server::folder(&[("fables.zip", &zip(&[("fables/fox.txt", b"The fox ran\n")]))]);
    let home = Home::new();
    home.write("data/mine.txt", "mine\n");
    let recipe = home.recipe(&example.replace("https://example.org/", &server.url("")));
    assert_eq!(home.read(&recipe).unwrap(), ["The fox ran\n", "mine\n"]);
}

#[test]
fn a_silent_host_is_tried_twice() {
    let server = Server::new(|_| Reply::raw("", "").stall(0));
    let mut home = Home::new();
    home.context.timeout = Duration::from_millis(400);
    assert_says(home.read(&home.single(&[server.url("a")])), &["/a: timed out"]);
    assert_eq!(server.targets().len(), 2);
}

#[test]
fn drive_s_form_is_submitted_and_none_of_its_pages_is_kept() {
    const FORM: &str = "<!DOCTYPE html><html><input type=\"hidden\" name=\"other\" value=\"1\">\
        <form id=\"download-form\" action=\"/download\" method=\"get\"><input type=\"submit\" value=\"Go\"/>\
        <input type=\"hidden\" name=\"id\" value=\"ID\"><input type=\"hidden\" name=\"uuid\" value=\"a&amp;b\"></form>";
    const QUOTA: &str =
        "<html><title>Drive</title><p class=\"uc-error-subcaption\">Too many users</p></html>";
    let server = Server::new(|request| {
        let page = |html: &str| Reply::new(200, html).with("content-type", "text/html; charset=utf-8");
        match request.target.rsplit_once("id=").unwrap().1 {
            _ if request.target == "/download?id=good&uuid=a%26b" => Reply::new(200, text()),
            "full" => page(QUOTA),
            "good" => page(&FORM.replace("ID", "good")),
            _ => page(FORM),
        }
    });
    let home = Home::new();
    let read = |id| home.read(&home.single(&[server.url(&format!("uc?export=download&id={id}"))]));
    assert_says(read("full"), &["HTML error page (Too many users)"]);
    assert_says(read("circle"), &["too many redirects"]);
    assert_eq!(home.buckets(), []);
    assert_eq!(read("good").unwrap(), [text()]);
}

#[test]
fn a_copy_passes_by_its_own_digest_and_vouches_for_its_members() {
    let (other, packed) = (tgz(&[("p/one.txt", b"One\n")]), gzip(b"Two\n"));
    let server = Server::folder(&[("p.tgz", &other), ("b.gz", &packed), ("bad.tgz", &tgz(PAIR))]);
    let recipe = |home: &Home, copy| {
        let [gone, copy, gz] = ["gone", copy, "b.gz"].map(|name| server.url(name));
        home.recipe(&format!(
            "name = 'r'\n[[files]]\nname = 'p.zip'\nurls = ['{gone}']\n{}members = [{{ name = 'p/one.txt' }}]\n\
             [[files.copies]]\nname = 'p.tgz'\nurls = ['{copy}']\n{}\
             [[files]]\nname = 'b.txt'\n{}[[files.copies]]\nname = 'b.gz'\nurls = ['{gz}']\n{}\
             [[splits]]\nname = 'train'\nfiles = ['p.zip/p/one.txt', 'b.txt']",
            pin(zip(PAIR)),
            pin(&other),
            pin("two\n"),
            pin(&packed)
        ))
    };
    let home = Home::new();
    assert_says(home.read(&recipe(&home, "bad.tgz")), &["/gone: HTTP 404", "/bad.tgz: p.tgz has"]);
    assert_eq!(home.read(&recipe(&home, "p.tgz")).unwrap(), ["One\nTwo\n"]);

    let home = Home::new();
    let folder = home.write("mine/x", &other).with_file_name("");
    home.write("mine/y", &packed);
    assert!(adopt(&recipe(&home, "gone"), &folder, &home.context).unwrap().missing.is_empty());
}
