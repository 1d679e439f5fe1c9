//! Times one model on one table, on request, so that the benchmark can take turns with its rivals.
//!
//! Usage: `timer MODEL DATA`. Each line of input is `TASK PRECISION THREADS`, and is answered
//! with the shortest time in seconds. A task is a gradient method, `predict`, `row`, `read`, or `stability:P`.

use std::error::Error;
use std::time::Instant;

use lvqkit::internal::GradientProbe;
use lvqkit::{Dataset, Disturbance, Model, Precision, Rows};
use lvqkit_io::{ReadOptions, Reader, Source};

/// As the baseline times itself: the best of at least three calls and a quarter of a second.
fn shortest<T>(mut call: impl FnMut() -> lvqkit::Result<T>) -> lvqkit::Result<f64> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || began.elapsed().as_secs_f64() < 0.25 {
        let start = Instant::now();
        std::hint::black_box(call()?);
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min))
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, model, data] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a model and a table".into());
    };
    let model = Model::load(model)?;
    let source = Source::new(data)?;
    let table = Reader::open(&source, &model, &ReadOptions::default())?.labelled()?;
    let single = table.rows.mapv(|value| value as f32);
    for line in std::io::stdin().lines() {
        let line = line?;
        let [task, precision, threads] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err("give a task, a precision and threads".into());
        };
        let precision: Precision = precision.parse()?;
        let model = model.clone().with_precision(precision).with_threads(threads.parse()?);
        let rows: Rows = if precision == Precision::F32 { single.view().into() } else { table.rows.view().into() };
        let seconds = if let Some(p) = task.strip_prefix("stability:") {
            let start = Instant::now();
            model.stability(rows, Disturbance::drop_connect(p.parse()?))?;
            start.elapsed().as_secs_f64()
        } else if task == "predict" {
            shortest(|| model.classify(rows))?
        } else if task == "row" {
            let (mut classifier, count) = (model.classifier()?, table.rows.nrows().min(100));
            let some: Vec<Vec<f64>> = table.rows.rows().into_iter().take(count).map(|row| row.to_vec()).collect();
            shortest(|| some.iter().try_for_each(|row| classifier.classify(row).map(drop)))? / count as f64
        } else if task == "read" {
            shortest(|| lvqkit_io::read(&source, &ReadOptions::default()))?
        } else {
            let mut probe =
                GradientProbe::as_in_a_fit(&model, &Dataset::new(rows, table.labels.iter())?, task.parse()?)?;
            shortest(|| probe.gradient())?
        };
        println!("{seconds}");
    }
    Ok(())
}
