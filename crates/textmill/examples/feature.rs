//! Uses one feature of the crate, and prints what came of it: `feature VERB PATH [OPTIONS]`, with the options as JSON.
//!
//! `bench/features.py` times it beside the command line and `bench/features_python.py`, which does the same jobs.

use std::error::Error;
use std::io::{BufRead, BufReader, Read};

use serde_json::{Map, Value};
use textmill::batch::Size;
use textmill::{Batch, Batches, Context, Export, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// How much is drawn, encoded or decoded.
const STEPS: usize = 2000;
const BYTES: u64 = 5_000_000;
const ROW: usize = 1024;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [verb, path, rest @ ..] = &arguments[..] else {
        return Err("usage: feature VERB PATH [OPTIONS]".into());
    };
    let options = rest.first().map_or(Ok(Map::new()), |json| serde_json::from_str(json))?;
    println!("{}", run(verb, path, options)?);
    Ok(())
}

fn run(verb: &str, path: &str, options: Map<String, Value>) -> Result<String> {
    let context = Context::from_env()?;
    Ok(match verb {
        "prepare" => textmill::prepare([path], &Options::from_map(options)?)?.fingerprint().into(),
        "cat" => {
            textmill::cat([path], &Options::from_map(options)?, None, None, std::io::sink(), &context)?;
            String::new()
        }
        "load" => {
            let data = textmill::load([path], &Options::from_map(options)?)?;
            let records = data.split("train")?.iter();
            records.map(|record| record.values().map(std::hint::black_box).count()).sum::<usize>().to_string()
        }
        "vectors" => textmill::vectors::load(path, &Default::default())?.words().len().to_string(),
        _ => on_store(verb, &textmill::open(path)?, &options, &context)?,
    })
}

fn on_store(
    verb: &str,
    corpus: &textmill::Corpus,
    options: &Map<String, Value>,
    context: &Context,
) -> Result<String> {
    let option = |name: &str| options.get(name).and_then(Value::as_str).ok_or(format!("{verb} needs {name}"));
    let (train, usual) = (corpus.split("train")?, Default::default());
    Ok(match verb {
        "open" => corpus.fingerprint().into(),
        "verify" => corpus.verify(context).map(|()| String::new())?,
        "stats" => corpus.stats(context)?.signature,
        "export" => {
            let export = Export::new(serde_json::from_value(option("to")?.into())?, option("out")?);
            export.write(corpus, context).map(|_| String::new())?
        }
        "encode" => {
            let (lines, mut count) = (BufReader::new(fs_err::File::open(option("text")?)?.take(BYTES)), 0);
            for line in lines.split(b'\n') {
                count += corpus.encode(&String::from_utf8_lossy(&line?))?.len();
            }
            count.to_string()
        }
        "decode" => {
            let ids = train.tokens().to_vec(0..train.tokens().len().min((STEPS * ROW) as u64));
            let lengths = ids.chunks(ROW).map(|row| Ok(corpus.decode(row.iter().copied())?.chars().count()));
            lengths.sum::<Result<usize>>()?.to_string()
        }
        "windows" => draw(&train.windows(8, ROW, &usual)?, "inputs")?,
        "bptt" => draw(&train.bptt(8, ROW, &usual)?, "inputs")?,
        "eval_windows" => draw(&train.eval_windows(8, ROW, &usual)?, "inputs")?,
        "padded" => draw(&train.padded(Size::Rows(8), &usual)?, "text")?,
        "packed" => draw(&train.packed(8, ROW, &usual)?, "inputs")?,
        "mix" => {
            let source = train.windows(8, ROW, &usual)?;
            draw(&textmill::mix(&[(source.clone(), 0.7), (source, 0.3)], &usual)?, "inputs")?
        }
        _ => return Err(format!("there is no feature called {verb}").into()),
    })
}

/// Draws the first batches, and gives their number and the sum of the last one's array `name`.
fn draw(batches: &Batches, name: &str) -> Result<String> {
    let (steps, mut batch) = (batches.len().min(STEPS), Batch::<i64>::default());
    (0..steps).try_for_each(|step| batches.fill(step, &mut batch))?;
    Ok(format!("{steps} {}", batch.ids(name).iter().sum::<i64>()))
}
