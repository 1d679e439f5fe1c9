//! One row allocates nothing. This is a program of its own, so that no other thread uses its allocator.

use std::alloc::System;

use lvqkit::ndarray::Array2;
use lvqkit::{Cost, Lvq, ModelKind, Scale, Transform};
use peakmem_alloc::{PeakMemAlloc, PeakMemAllocTrait};

#[global_allocator]
static ALLOCATOR: PeakMemAlloc<System> = PeakMemAlloc::system();

fn main() {
    let x = Array2::from_shape_fn((60, 9), |(row, j)| ((row * 7 + j * j * 3) % 23) as f64 + (row % 3) as f64);
    let rows: Vec<Vec<f64>> = x.rows().into_iter().map(|row| row.to_vec()).collect();
    let more = [
        Lvq::gmlvq().cost(Cost::Likelihood),
        Lvq::gmlvq().scale(Scale::None),
        Lvq::gmlvq().transform(Transform::Snv),
        Lvq::glvq().distance("manhattan"),
    ];
    for settings in ModelKind::ALL.iter().map(|&kind| Lvq::default().model(kind)).chain(more) {
        let model = settings.clone().epochs(1).threads(1).fit(x.view(), (0..60).map(|row| row % 3)).unwrap();
        let mut classifier = model.classifier().unwrap();
        classifier.classify(&rows[0]).unwrap();
        ALLOCATOR.reset_peak_memory();
        rows.iter().for_each(|row| assert!(classifier.classify(row).unwrap().is_some()));
        assert_eq!(ALLOCATOR.get_peak_memory(), 0, "{settings:?}");
        std::hint::black_box(vec![0u8; 1]);
        assert!(ALLOCATOR.get_peak_memory() > 0, "the allocator counts nothing");
    }
}
