//! The `textmill` binary.

fn main() -> std::process::ExitCode {
    textmill_cli::run(std::env::args_os()).into()
}
