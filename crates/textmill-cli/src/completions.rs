//! `completions`.

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use textmill::{Result, catalog};

use crate::args::Cli;
use crate::output::print;

pub fn run(shell: Shell) -> Result<()> {
    // Only the script is told of the names, since the commands also take other spellings and recipe files.
    let names = Vec::from_iter(catalog::all().into_iter().map(|recipe| &*recipe.name.leak()));
    let command = ["info", "fetch", "check-links"].into_iter().fold(Cli::command(), |command, name| {
        command.mut_subcommand(name, |command| {
            command.mut_arg("name", |arg| arg.value_parser(PossibleValuesParser::new(&names)))
        })
    });
    // The scripts would offer hidden options too.
    let mut command = command.mut_subcommand("cat", |cat| {
        let shown = cat.get_arguments().filter(|arg| !arg.is_hide_set()).cloned();
        clap::Command::new("cat").about(cat.get_about().cloned().unwrap_or_default()).args(shown)
    });
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "textmill", &mut script);
    // With two colons, zsh would complete no option after a source.
    print(&String::from_utf8_lossy(&script).replace("'*::sources", "'*:sources"))
}
