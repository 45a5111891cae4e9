use super::*;

fn alone(job: &Job, context: usize) -> Heard {
    run(&mut Toy::new(1, context).start(), job.clone())
}

#[test]
fn jobs_write_what_they_would_alone_whatever_else_happens() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let context = random.usize(90..250);
        let toy = Toy::new(random.usize(1..6), context);
        let mut engine = Toy { is_recurrent: seed % 4 == 0, ..toy }.start();
        let (mut jobs, mut cancelled) = (Vec::new(), Vec::new());
        for id in 0..12 {
            let prompt = "x".repeat(random.usize(..70)) + &random.u32(..3).to_string().repeat(9);
            let job = Job { scope: random.bool().to_string(), ..job(&prompt, random.u32(1..120)) };
            engine.take(Order::Generate(id, job.clone()));
            jobs.push(job);
            steps(&mut engine, random.usize(..12));
            if random.u8(..5) == 0 {
                cancelled.push(random.u64(..=id));
                engine.take(Order::Cancel(cancelled[cancelled.len() - 1]));
            }
        }
        finish(&mut engine);
        for (id, job) in (0..).zip(&jobs) {
            let (found, expected) = (heard(&engine, id), alone(job, context));
            if found.end == Some(Ok(Stop::Cancelled)) {
                assert!(cancelled.contains(&id) && expected.text.starts_with(&found.text));
            } else {
                assert_eq!((found.text, found.end), (expected.text, expected.end), "seed {seed}");
            }
        }
    }
}

#[test]
fn a_prefix_is_reused_within_its_scope_only() {
    let mut engine = Toy::new(4, 200).start();
    let mut cached = |prompt, scope: &str| {
        run(&mut engine, Job { scope: scope.into(), ..job(prompt, 2) }).cached
    };
    assert_eq!(cached("0123456789", "a"), 0);
    assert_eq!(cached("0123456789", "b"), 0);
    assert_eq!(cached("01234-----", "a"), 5);
    assert_eq!(cached("0123456789", "a"), 9);
}

#[test]
fn jobs_that_come_together_read_their_prefix_once_and_run_at_once() {
    let mut engine = Toy::new(4, 200).start();
    for id in 0..4 {
        engine.take(Order::Generate(id, job(&format!("{}{id}", "x".repeat(100)), 20)));
    }
    steps(&mut engine, 15);
    let all = (0..4).map(|id| heard(&engine, id));
    let found: Vec<_> = all.map(|job| (job.cached, job.text.is_empty(), job.end)).collect();
    assert_eq!(found, [0, 100, 100, 100].map(|cached| (cached, false, None)));
}

#[test]
fn a_recurrent_model_reuses_only_a_whole_conversation() {
    let mut engine = Toy { is_recurrent: true, ..Toy::new(1, 99) }.start();
    let first = run(&mut engine, job("0123456789", 3));
    assert_eq!(run(&mut engine, job(&format!("0123456789{}?", first.text), 3)).cached, 12);
    assert_eq!(run(&mut engine, job("0123456789", 3)).cached, 0);
}

#[test]
fn a_long_prompt_holds_up_neither_an_answer_nor_a_short_prompt() {
    let mut engine = Toy::new(3, 999).start();
    engine.take(Order::Generate(0, job("0", 99)));
    engine.take(Order::Generate(1, job(&"x".repeat(800), 1)));
    engine.take(Order::Generate(2, job("short", 99)));
    steps(&mut engine, 3 + 10);
    assert_eq!([0, 1, 2].map(|id| heard(&engine, id).text.len()), [10, 0, 10]);
}

#[test]
fn cancelling_frees_the_slot_and_keeps_the_count() {
    let mut engine = Toy::new(1, 99).start();
    (0..3).for_each(|id| engine.take(Order::Generate(id, job("0", 50))));
    engine.take(Order::Embed(3, vec!["0".into(); 50]));
    steps(&mut engine, 1 + 4);
    for id in [0, 0, 1, 3, 77] {
        engine.take(Order::Cancel(id));
    }
    steps(&mut engine, 2);
    let ends = [0, 1, 3].map(|id| heard(&engine, id)).map(|job| (job.output, job.end));
    assert_eq!(ends, [4, 0, 0].map(|output| (output, Some(Ok(Stop::Cancelled)))));
    assert_eq!(heard(&engine, 2).text.len(), 1);
}

#[test]
fn a_step_that_fails_leaves_nothing_to_reuse() {
    let mut engine = Toy::new(2, 99).start();
    assert_eq!(run(&mut engine, job("012!", 5)).end, Some(Err(Refusal::Failed("broke".into()))));
    let next = run(&mut engine, job("0123", 5));
    assert_eq!((next.cached, next.text), (0, alone(&job("0123", 5), 99).text));
}
