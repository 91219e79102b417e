//! `stress STAGE FIRST COUNT [FOLDER]` tries the kernels of COUNT seeds from FIRST on. STAGE is `place`, `keep`
//! or `schedule`. The files that reproduce each failure go to FOLDER. `stress show SEED` prints a kernel.

use std::path::Path;
use std::process::ExitCode;

use pipeloom_sim::Arg;
use pipeloom_stress::{Failure, Outcome, Stage, generate, trial};

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let number = |at: usize| args.get(at).and_then(|arg| arg.parse::<u64>().ok());
    let stage = match args.first().map(String::as_str) {
        Some("place") => Some(Stage::Place),
        Some("keep") => Some(Stage::Keep),
        Some("schedule") => Some(Stage::Schedule),
        Some("show") if let Some(seed) = number(1) => {
            print!("{}", generate(seed).text);
            return ExitCode::SUCCESS;
        }
        _ => None,
    };
    let (Some(stage), Some(first), Some(count)) = (stage, number(1), number(2)) else {
        eprintln!("usage: stress place|keep|schedule FIRST COUNT [FOLDER]\n       stress show SEED");
        return ExitCode::from(2);
    };
    let (mut sound, mut reordered, mut unproved, mut refused, mut failed) = (0, 0, 0, 0, 0);
    for seed in first..first.saturating_add(count) {
        let panicked =
            |_| Err(Box::new(Failure { reason: "panicked".to_owned(), input: generate(seed).text, output: None }));
        match std::panic::catch_unwind(|| trial(seed, stage)).unwrap_or_else(panicked) {
            Ok(Outcome::Sound { reordered: it_was }) => (sound, reordered) = (sound + 1, reordered + u64::from(it_was)),
            Ok(Outcome::Unproved) => unproved += 1,
            Ok(Outcome::Refused) => refused += 1,
            Err(failure) => {
                failed += 1;
                println!("seed {seed}: {}", failure.reason);
                if let Some(Err(error)) =
                    args.get(3).map(|folder| save(&Path::new(folder).join(seed.to_string()), seed, &failure))
                {
                    eprintln!("cannot save seed {seed}: {error}");
                }
            }
        }
    }
    println!(
        "{sound} sound ({reordered} of them reordered), {unproved} returned unproved, {refused} refused, {failed} failed"
    );
    ExitCode::from(u8::from(failed > 0))
}

fn save(folder: &Path, seed: u64, failure: &Failure) -> std::io::Result<()> {
    let generated = generate(seed);
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join("input.mlir"), &failure.input)?;
    std::fs::write(folder.join("machine.toml"), &generated.machine_file)?;
    failure.output.iter().try_for_each(|output| std::fs::write(folder.join("output.mlir"), output))?;
    for (number, launch) in generated.launches.iter().enumerate() {
        let spell = |arg: &Arg| match arg {
            Arg::Int(value) => value.to_string(),
            Arg::Float(value) => value.to_string(),
            Arg::Buffer { count, .. } => format!("\"random:{count}\""),
        };
        let args = launch.args.iter().map(spell).collect::<Vec<_>>().join(", ");
        std::fs::write(
            folder.join(format!("launch{number}.json")),
            format!("{{\"blocks\": {}, \"args\": [{args}]}}\n", launch.blocks),
        )?;
    }
    Ok(())
}
