//! Preparing and exporting in one call.

use crate::prepare::prepare_if;
use crate::{
    Context, Error, Export, ExportFormat, ExportOptions, Exported, Options, Prepared, Result, Source,
};

/// Prepares a store in the cache, and exports it to the folder `options.out`.
pub fn prepare_to(
    sources: impl IntoIterator<Item = impl Into<Source>>,
    options: &Options,
    to: ExportFormat,
    export: &ExportOptions,
    context: &Context,
) -> Result<(Prepared, Exported)> {
    let out = options.out.clone().ok_or_else(|| Error::argument("--to needs --out, the export's folder"))?;
    let export =
        Export { to, out, overwrite: options.overwrite, threads: options.threads, options: export.clone() };
    export.check()?;
    let prepared = prepare_if(
        sources,
        &Options { out: None, overwrite: false, ..options.clone() },
        &|splits, size| to.check_fit(splits, size),
        context,
    )?;
    let exported = export.write(&prepared.corpus, context)?;
    Ok((prepared, exported))
}
