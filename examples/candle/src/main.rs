//! Trains a next-word model with candle: `cargo run --release -- [SOURCE [STEPS]]`.

use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{AdamW, Optimizer, VarBuilder, VarMap, embedding, linear, loss};
use textmill::batch::Options;

const WIDTH: usize = 16;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let source = args.next().unwrap_or("sample".into());
    let steps: usize = args.next().map_or(Ok(500), |steps| steps.parse())?;

    let corpus = textmill::prepare([source.as_str()], &textmill::Options::default())?;
    let windows = corpus.split("train")?.windows(4, 16, &Options { seed: 1, ..Options::default() })?;

    let (device, weights) = (Device::Cpu, VarMap::new());
    let builder = VarBuilder::from_varmap(&weights, DType::F32, &device);
    let embed = embedding(corpus.vocab_size(), WIDTH, builder.pp("embed"))?;
    let predict = linear(WIDTH, corpus.vocab_size(), builder.pp("predict"))?;
    let mut optimizer = AdamW::new_lr(weights.all_vars(), 0.03)?;

    for (step, batch) in (1..=steps).zip(windows.repeat()) {
        let batch = batch?;
        let tensor = |name| Tensor::from_slice(batch.ids(name), batch.shape(name), &device);
        let logits = predict.forward(&embed.forward(&tensor("inputs")?)?)?;
        let loss = loss::cross_entropy(&logits.flatten_to(1)?, &tensor("targets")?.flatten_all()?)?;
        optimizer.backward_step(&loss)?;
        if step == 1 || step % 50 == 0 || step == steps {
            println!("step {step}: loss {:.3}", loss.to_scalar::<f32>()?);
        }
    }
    Ok(())
}
