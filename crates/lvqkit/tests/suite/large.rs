//! The short cuts that only long or wide tables take.

use lvqkit::ndarray::{Array2, ShapeBuilder, s};
use lvqkit::{Dataset, GradientMethod, Lvq, Precision, Scale};
use lvqkit_diff::relative_error;

use crate::common::*;

#[test]
fn a_low_rank_gradient_on_wide_rows_matches_reverse_mode_with_and_without_gaps() {
    let (x, y) = blobs(300, 70, 3, 2.0, 1);
    for x in [with_gaps(x.clone()), x] {
        for settings in [Lvq::gmlvq(), Lvq::mln()] {
            let model = settings.rank(16).prototypes_per_class(2).epochs(2).fit(x.view(), &y).unwrap();
            let data = Dataset::new(x.view(), &y).unwrap();
            let [manual, reverse] =
                [GradientMethod::Manual, GradientMethod::Reverse].map(|method| gradient(&model, &data, method).values);
            assert!(relative_error(&manual, &reverse) < 1e-12);
        }
    }
}

#[test]
fn rows_give_the_same_bits_however_they_lie_in_memory() {
    let (mut x, y) = blobs(700, 9, 3, 2.0, 2);
    x[[650, 4]] = f64::NAN;
    let mut by_column = Array2::zeros(x.dim().f());
    by_column.assign(&x);
    for (scale, precision) in [(Scale::None, Precision::F64), (Scale::Zscore, Precision::F32)] {
        let settings = Lvq::gmlvq().scale(scale).precision(precision).epochs(3);
        let fit = |x: &Array2<f64>| settings.fit(x.slice(s![..600, ..]), &y[..600]).unwrap().with_precision(precision);
        let model = fit(&x);
        assert!(model.to_json() == fit(&by_column).to_json());
        assert_eq!(model.distances(x.view()).unwrap(), model.distances(by_column.view()).unwrap());
        let mut faulty = x.clone();
        faulty[[130, 2]] = 1e152;
        assert_eq!(model.classify(faulty.view()).unwrap_err().row(), Some(130));
    }
}

#[test]
fn a_sample_of_the_rows_finds_the_span_of_all() {
    let (mut x, y) = blobs(5200, 140, 2, 3.0, 3);
    x.slice_mut(s![.., 137..]).fill(0.0);
    (x[[4000, 137]], x[[17, 138]]) = (1.0, 1.0);
    let rank = |x: &Array2<f64>| Lvq::gmlvq().epochs(0).fit(x.view(), &y).unwrap().omega()[0].nrows();
    assert_eq!(rank(&x), 139);
    let sum = &x.column(0) + &x.column(1);
    x.column_mut(2).assign(&sum);
    assert_eq!(rank(&x), 138);
    x[[3001, 2]] += 1.0;
    assert_eq!(rank(&x), 139);
}

#[test]
fn a_layer_starts_from_a_sample_that_keeps_a_rare_class() {
    let (mut x, mut y) = blobs(40_000, 30, 2, 6.0, 4);
    (x[[39_990, 29]], y[39_990]) = (40.0, 2);
    let model = Lvq::mln().scale(Scale::None).epochs(0).fit(x.view(), &y).unwrap();
    assert!(accuracy(&model) > 0.999);
    assert!((model.prototypes()[[2, 29]] - 40.0).abs() < 1e-9);
}
