//! The commands and their arguments. The options themselves are the library's.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, FromArgMatches, Parser, Subcommand};
use textmill::{ExportFormat, ExportOptions, Options};

/// Text in, training batches out.
#[derive(Parser)]
#[command(name = "textmill", bin_name = "textmill", version, max_term_width = 110)]
#[command(after_help = "\
Examples:
  textmill prepare sample                   # Try it on a small built-in corpus
  textmill prepare wikitext2                # Download, check and tokenize a classic corpus
  textmill prepare my-texts/ --out store    # Tokenize your own files

Environment:
  TEXTMILL_CACHE      The cache folder
  TEXTMILL_OFFLINE=1  Forbids the network
  TEXTMILL_MIRROR     Replaces every catalog address
  TEXTMILL_TIMEOUT    The seconds for which a server may stay silent
  HF_TOKEN            The token for private data on the Hugging Face hub")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

const SOURCE_HELP: &str = "A catalog name, a file, a folder, a glob, an archive, a recipe, an https:// or hf:// address, or - for standard input";

#[derive(Subcommand)]
pub enum Command {
    /// Tokenize text into a store of ids
    #[command(after_help = "\
Examples:
  textmill prepare ptb
  textmill prepare train.txt valid.txt test.txt --min-count 3 --out store
  textmill prepare book.txt --tokenizer chars --valid-fraction 0.1
  textmill prepare --train 'web/*.jsonl.zst' --valid held-out.jsonl --vocab-size 50000
  textmill prepare more.txt --tokenizer store    # Reuse a store's vocabulary
  textmill prepare web/ --valid-fraction 0.001 --to megatron --out data")]
    Prepare {
        #[arg(value_name = "SOURCE", help = SOURCE_HELP, required_unless_present_any = SPLIT_FLAGS)]
        sources: Vec<OsString>,
        /// Print the result as one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        options: Options,
        /// Where the parts are worked on
        #[arg(long, default_value = "local", help_heading = "Running")]
        engine: Engine,
        /// Keep the store in the cache, and write a trainer's files to --out
        #[arg(long, value_name = "FORMAT", requires = "out", help_heading = "Exporting")]
        to: Option<ExportFormat>,
        #[command(flatten)]
        export: ExportOptions,
    },
    /// Write a store as the files that a trainer reads
    #[command(after_help = "\
Examples:
  textmill export store --to nanogpt --out data/mine
  textmill export store --to fairseq --name de-en --out data-bin
  textmill export store --to tfrecord --name my_problem --shards 100 --out t2t-data")]
    Export(Export),
    /// Plan a `prepare` for a queue of tasks, and print its parts as JSON
    #[command(
        after_help = "Example:\n  textmill plan 'web/*.jsonl.zst' --tokenizer bytes --out /shared/store"
    )]
    Plan {
        #[arg(value_name = "SOURCE", help = SOURCE_HELP, required_unless_present_any = SPLIT_FLAGS)]
        sources: Vec<OsString>,
        #[command(flatten)]
        options: Options,
    },
    /// Take one step of a planned job
    #[command(after_help = "\
Examples, in the order of the steps:
  textmill step /shared/store scan 0 1 2
  textmill step /shared/store merge
  textmill step /shared/store finish 0 1 2
  textmill step /shared/store commit")]
    Step(Step),
    /// Print records as JSON lines
    #[command(after_help = "\
Examples:
  textmill cat sample --split valid --limit 3
  textmill cat old.txt.gz --encoding latin1 --record paragraph")]
    Cat(Cat),
    /// Show a store's lengths, labels, unknown words, duplicates and overlap with train
    #[command(after_help = "\
Examples:
  textmill stats store
  textmill stats store --html report.html    # Also write a page with plots and samples
  textmill stats store --json")]
    Stats {
        /// The store's folder
        store: PathBuf,
        /// Also write a page that needs no other file
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
        /// Print the figures as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Check every byte of a store
    #[command(after_help = "Example:\n  textmill verify store")]
    Verify {
        /// The store's folder
        store: PathBuf,
    },
    /// List the corpora of the catalog
    #[command(after_help = "Examples:\n  textmill list\n  textmill list --json > catalog.json")]
    List {
        /// Print their recipes as a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show a corpus's counts, files, addresses, licence and citation
    #[command(after_help = "Example:\n  textmill info wikitext2")]
    Info {
        /// A catalog name or a recipe file
        name: String,
        /// Print its recipe as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Download a corpus into the cache, or adopt a local copy
    #[command(
        after_help = "Examples:\n  textmill fetch wikitext2\n  textmill fetch ptb --from simple-examples.tgz"
    )]
    Fetch {
        /// A catalog name or a recipe file
        name: String,
        /// Take the corpus's files from here, by digest, whatever their names
        #[arg(long, value_name = "FILE_OR_FOLDER")]
        from: Option<PathBuf>,
    },
    /// Show or clean the cache
    #[command(subcommand, after_help = "Examples:\n  textmill cache list\n  textmill cache clean wikitext2")]
    Cache(CacheCommand),
    /// Ask the catalog's addresses whether they still serve their files (for maintainers)
    #[command(after_help = "Examples:\n  textmill check-links\n  textmill check-links my-recipe.toml")]
    CheckLinks {
        /// A catalog name or a recipe file (default: the whole catalog)
        name: Option<String>,
    },
    /// Print a script that lets a shell complete commands, options and catalog names
    #[command(after_help = "\
Examples:
  textmill completions bash > ~/.local/share/bash-completion/completions/textmill
  textmill completions zsh > ~/.zfunc/_textmill    # A folder in your fpath
  textmill completions fish > ~/.config/fish/completions/textmill.fish")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

const SPLIT_FLAGS: [&str; 3] = ["train", "valid", "test"];

#[derive(Args)]
pub struct Cat {
    #[arg(value_name = "SOURCE", help = SOURCE_HELP, required_unless_present_any = SPLIT_FLAGS)]
    pub sources: Vec<OsString>,
    /// The split to print (default: the first)
    #[arg(long, value_name = "NAME")]
    pub split: Option<String>,
    /// Stop after this many records
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    #[command(flatten)]
    pub reading: ReadingOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Engine {
    /// This machine's threads
    Local,
    /// Tasks on a Ray cluster whose nodes share --out; needs the Python package, as textmill[ray]
    Ray,
}

#[derive(Args)]
pub struct Step {
    /// The --out of the plan
    pub out: PathBuf,
    #[arg(value_name = "STEP")]
    pub stage: textmill::Stage,
    /// For scan and finish, the numbers of the parts, from 0
    #[arg(value_name = "PART")]
    pub parts: Vec<usize>,
    /// Worker threads (default: all cores)
    #[arg(long, value_name = "N")]
    pub threads: Option<std::num::NonZeroUsize>,
    /// Print the commit's result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Export {
    /// The store's folder
    pub store: PathBuf,
    /// Whose files to write
    #[arg(long, value_name = "FORMAT")]
    pub to: ExportFormat,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Replace the export in --out
    #[arg(long)]
    pub overwrite: bool,
    /// Worker threads; the result is the same for any number (default: all cores)
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub options: ExportOptions,
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Print the cache's folder
    #[command(after_help = "Example:\n  textmill cache dir")]
    Dir,
    /// List downloads, adopted files and stores
    #[command(after_help = "Examples:\n  textmill cache list\n  textmill cache list --json")]
    List {
        /// Print them as a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Remove everything but adopted files, or everything of some names
    #[command(after_help = "Examples:\n  textmill cache clean\n  textmill cache clean ptb wikitext2")]
    Clean {
        /// Names that `cache list` shows
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
}

/// [`Options`] of which only those for reading are shown or accepted.
pub struct ReadingOptions(pub Options);

fn is_for_reading(arg: &Arg) -> bool {
    arg.get_id() == "threads" || matches!(arg.get_help_heading(), None | Some("Reading"))
}

impl Args for ReadingOptions {
    fn augment_args(command: clap::Command) -> clap::Command {
        Options::augment_args(command).mut_args(|arg| if is_for_reading(&arg) { arg } else { arg.hide(true) })
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ReadingOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let all = Options::augment_args(clap::Command::new("options"));
        let is_given =
            |arg: &&Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        if let Some(arg) = all.get_arguments().filter(is_given).find(|arg| !is_for_reading(arg)) {
            let message =
                format!("--{} is an option of prepare; cat only reads", arg.get_long().unwrap_or_default());
            return Err(clap::Error::raw(ErrorKind::UnknownArgument, message));
        }
        Options::from_arg_matches(matches).map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.update_from_arg_matches(matches)
    }
}

#[test]
fn every_command_has_examples_that_parse() {
    let mut commands = vec![("textmill".to_owned(), <Cli as clap::CommandFactory>::command())];
    while let Some((path, command)) = commands.pop() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = Vec::from_iter(help.lines().skip(1).take_while(|line| !line.is_empty()));
        assert!(help.starts_with("Example") && !examples.is_empty(), "{path} has no example");
        for example in examples {
            assert!(example.trim().starts_with(&path), "{example} is no example of {path}");
            let words = shlex::split(example).unwrap().into_iter().take_while(|word| word != ">");
            Cli::try_parse_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
        commands.extend(command.get_subcommands().map(|sub| (format!("{path} {sub}"), sub.clone())));
    }
}
