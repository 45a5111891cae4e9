use crate::sampler::Sampler;
use crate::wire::Sampling;

const CHANCES: [f32; 4] = [0.1, 0.4, 0.2, 0.3];

fn warm() -> Sampling {
    Sampling { temperature: 1.0, seed: Some(1), ..Sampling::default() }
}

fn draws(settings: Sampling, count: usize) -> Vec<u32> {
    let mut sampler = Sampler::new(settings, vec![]).unwrap();
    let draw = |_| sampler.pick(&CHANCES.map(f32::ln)).inspect(|&t| sampler.accept(t)).unwrap();
    (0..count).map(draw).collect()
}

#[test]
fn tokens_are_drawn_as_often_as_the_settings_say() {
    for (settings, odds) in [
        (warm(), [1, 4, 2, 3]),
        (Sampling::default(), [0, 1, 0, 0]),
        (Sampling { temperature: 0.5, ..warm() }, [1, 16, 4, 9]),
        (Sampling { top_k: Some(2), ..warm() }, [0, 4, 0, 3]),
        (Sampling { top_k: Some(0), ..warm() }, [1, 4, 2, 3]),
        (Sampling { top_p: Some(0.75), ..warm() }, [0, 4, 2, 3]),
        (Sampling { top_p: Some(0.0), ..warm() }, [0, 1, 0, 0]),
        (Sampling { min_p: Some(0.6), ..warm() }, [0, 4, 0, 3]),
    ] {
        let drawn = draws(settings.clone(), 10_000);
        for (token, share) in (0..).zip(odds.map(|n| n * 10_000 / odds.iter().sum::<usize>())) {
            let found = drawn.iter().filter(|&&drawn| drawn == token).count();
            assert!(found.abs_diff(share) <= share.min(200), "{settings:?}: {found} of {token}");
        }
    }
}

#[test]
fn only_a_seed_repeats_the_draws() {
    assert_eq!(draws(warm(), 99), draws(warm(), 99));
    let unseeded = Sampling { seed: None, ..warm() };
    assert_ne!(draws(unseeded.clone(), 99), draws(unseeded, 99));
}

#[test]
fn presence_is_penalised_once_and_frequency_each_time() {
    let greedy = Sampling::default;
    assert_eq!(draws(Sampling { presence_penalty: 2.0, ..greedy() }, 6), [1, 3, 2, 0, 1, 1]);
    assert_eq!(draws(Sampling { frequency_penalty: 2.0, ..greedy() }, 6), [1, 3, 2, 0, 1, 3]);
}

#[test]
fn a_suppressed_token_is_never_chosen() {
    assert_eq!(Sampler::new(Sampling::default(), vec![1]).unwrap().pick(&CHANCES), Some(3));
}

#[test]
fn logits_that_are_not_numbers_give_no_token() {
    assert_eq!(Sampler::new(warm(), vec![]).unwrap().pick(&[f32::NAN; 40]), None);
}
