//! The simulator for tests in other languages: a JSON line in for each request, and a JSON line out.

use std::error::Error;
use std::io::{self, Write};

use wakeline_simulator::Simulator;

fn main() -> Result<(), Box<dyn Error>> {
    let mut simulator = Simulator::new(1);
    for line in io::stdin().lines() {
        let served =
            simulator.serve(&serde_json::from_str(&line?)?).ok_or("the simulator lacks this model")?;
        writeln!(io::stdout(), "{}", serde_json::to_string(&served)?)?;
    }
    Ok(())
}
