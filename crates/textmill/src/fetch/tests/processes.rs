//! What needs a process of its own: an environment, a limit or a kill.
#![cfg(unix)]

use std::process::{Child, Command, Stdio};

use super::*;

/// Fetches as the `textmill` command would, for the tests below.
#[test]
#[ignore = "started by other tests"]
fn child() {
    let Ok(source) = std::env::var("SOURCE") else { return };
    let context = Context::from_env()
        .unwrap()
        .on_progress(|progress| println!("{:?} {}", progress.step, progress.done));
    let path = match catalog::get(&source) {
        Ok(recipe) => obtain(&recipe, &context).map(|obtained| obtained.paths().remove(0)),
        Err(_) => address(&source, &context),
    };
    match path {
        Ok(path) => println!("got {}", fs_err::read_to_string(path).unwrap()),
        Err(error) => println!("{:?} error: {error}", error.kind()),
    }
}

fn start(home: &Home, setup: &str, vars: &[(&str, &str)]) -> Child {
    let script = format!("{setup}\nexec \"$0\" --ignored --nocapture processes::child");
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &script]).arg(std::env::current_exe().unwrap()).current_dir(home.folder.path());
    command
        .env_clear()
        .envs([("TEXTMILL_CACHE", "cache"), ("SOURCE", "recipe.toml")])
        .envs(vars.iter().copied());
    command.stdout(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_prints(child: Child, part: &str) {
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(output.contains(part), "{part} should be in: {output}");
}

fn await_line(child: &mut Child, end: &str) {
    let lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.as_mut().unwrap()));
    assert!(lines.map(Result::unwrap).any(|line| line.ends_with(end)));
}

fn got() -> String {
    format!("got {}", text())
}

#[test]
fn when_the_downloader_is_killed_another_resumes_and_all_agree() {
    let server = Server::new(|request| {
        let reply = Reply::file(request, text(), "v1");
        if request.number == 0 { reply.stall(400) } else { reply }
    });
    let home = Home::new();
    home.single(&[server.url("a")]);
    let mut first = start(&home, "", &[]);
    await_line(&mut first, "Download 400");
    let mut others = [(); 7].map(|()| start(&home, "", &[]));
    others.iter_mut().for_each(|other| await_line(other, "Wait 0"));
    first.kill().unwrap();
    first.wait().unwrap();
    others.into_iter().for_each(|other| assert_prints(other, &got()));
    assert_eq!(server.headers("range"), ["", "bytes=400-"]);
    assert_eq!(fs_err::read_dir(home.context.cache().bucket(Bucket::Downloads)).unwrap().count(), 1);
    assert_eq!(home.buckets(), [Bucket::Downloads]);
}

#[test]
fn without_locks_every_downloader_still_gets_the_whole_file() {
    let server = Server::new(|request| Reply::file(request, text(), "v1").cut(50));
    let home = Home::new();
    home.write("cache/locks", "a file, so that no lock can be made");
    let children = [(); 6].map(|()| start(&home, "", &[("SOURCE", &server.url("a.txt"))]));
    children.into_iter().for_each(|child| assert_prints(child, &got()));
}

#[test]
fn a_full_disk_is_not_blamed_on_the_address() {
    let server = Server::new(|_| Reply::new(200, text()));
    let home = Home::new();
    home.single(&[server.url("a"), server.url("b")]);
    assert_prints(start(&home, "trap '' XFSZ; ulimit -f 1", &[]), "the disk is full");
    assert_eq!((server.targets().len(), home.buckets()), (1, vec![]));
}

#[test]
fn a_proxy_carries_plain_requests_unless_the_host_is_exempt() {
    let (origin, proxy) = (Server::folder(&[]), Server::new(|_| Reply::new(200, text())));
    let home = Home::new();
    home.single(&[origin.url("a")]);
    assert_prints(start(&home, "", &[("http_proxy", &proxy.url("")), ("NO_PROXY", "127.0.0.1")]), "HTTP 404");
    assert_prints(start(&home, "", &[("http_proxy", &proxy.url(""))]), &got());
    assert_eq!((proxy.targets(), origin.targets().len()), (vec![origin.url("a")], 1));
}

#[test]
#[cfg_attr(target_vendor = "apple", ignore = "the system's verifier does not read SSL_CERT_FILE")]
fn https_needs_a_trusted_certificate_also_through_a_proxy() {
    let plain = Server::new(|_| Reply::new(200, text()));
    let downgrade = plain.url("a");
    let (server, certificate) = Server::tls(move |request| match &*request.target {
        "/down" => Reply::new(302, "").with("location", &downgrade),
        _ => Reply::new(200, text()),
    });
    let proxy = Server::new(|request| Reply::tunnel(&request.target));
    let home = Home::new();
    home.write("right.pem", certificate);
    home.write("wrong.pem", Server::tls(|_| Reply::new(404, "")).1);
    let run = |path, roots, proxy| {
        start(&home, "", &[("SOURCE", &server.url(path)), ("SSL_CERT_FILE", roots), ("HTTPS_PROXY", proxy)])
    };
    let through = proxy.url("");
    assert_prints(run("a", "wrong.pem", ""), "invalid peer certificate");
    assert_prints(run("a", "wrong.pem", &through), "invalid peer certificate");
    assert_eq!((server.targets().len(), proxy.targets().len()), (0, 1));
    assert_prints(run("a", "right.pem", ""), &got());
    assert_prints(run("a", "right.pem", &through), &got());
    assert_prints(run("down", "right.pem", ""), "redirects from https to http");
    assert_eq!((proxy.targets().len(), plain.targets().len()), (2, 0));
}
