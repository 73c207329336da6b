//! OTLP batches from one exporter, until their requests are stored and their sessions reported on.

use anyhow::Result;

use crate::Options;
use crate::gateway::{Gateway, Upstream, Wakeline};
use crate::load::Client;
use crate::mock::Mock;
use crate::report::{Report, rounded};
use crate::script::{Script, otlp};
use crate::site::Engine;
use crate::timing::{median, millis};

const REQUESTS: u64 = 10_000;

pub fn run(options: &Options, engine: Engine, report: &mut Report) -> Result<()> {
    let total = options.scaled(REQUESTS) as usize;
    for (format, make) in [("JSON logs", otlp::logs as fn(_) -> Script), ("Protobuf spans", otlp::spans)] {
        for size in [10, total.div_ceil(2)] {
            let (name, script) = (format!("{format}, {size} requests a batch"), make(size));
            report.attempt(&name, |report| {
                let mock = Mock::start(&[])?;
                let mut wakeline = Wakeline::start(options, engine, &Upstream::plain(mock.address), false)?;
                let (mut client, before) =
                    (Client::new(&script, wakeline.address()), wakeline.process().cpu()?);
                let answers = (0..total.div_ceil(size)).map(|_| client.ask()).collect::<Result<Vec<_>>>()?;
                wakeline.finish(&script, answers.len())?;
                super::console::await_reports(&mut wakeline.server)?;
                let cpu =
                    millis(wakeline.process().cpu_once_quiet()? - before) / (answers.len() * size) as f64;
                let note = format!(
                    "{} KB, answered in {} ms; {:.0} MiB",
                    script.bodies[0].bytes.len() / 1000,
                    rounded(median(answers.into_iter().map(millis))),
                    wakeline.process().peak_mib()?
                );
                report.figure(&name, (cpu, "CPU ms a request"), None, &note);
                Ok(())
            });
        }
    }
    Ok(())
}
