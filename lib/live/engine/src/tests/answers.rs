use super::*;
use crate::answer::Answer;

fn stopped(script: &str, stops: &[&str]) -> Heard {
    let stops = stops.iter().map(|&stop| stop.into()).collect();
    run(&mut Toy::saying(script).start(), Job { stops, ..job("?", 99) })
}

#[test]
fn the_count_has_every_token_and_the_end_token_too() {
    let heard = stopped("né<call>", &[]);
    assert_eq!((&*heard.text, heard.output, heard.end), ("né<call>", 5, Some(Ok(Stop::End))));
}

#[test]
fn no_part_of_a_stop_is_said() {
    let heard = stopped("a ST STOP b", &["", "STOP"]);
    assert_eq!((&*heard.text, heard.end), ("a ST ", Some(Ok(Stop::Text("STOP".into())))));
}

#[test]
fn the_earliest_stop_in_a_token_wins() {
    assert_eq!(stopped("a<call>", &["ll", "ca"]).text, "a<");
}

#[test]
fn text_held_back_in_vain_is_said_at_the_end() {
    assert_eq!(stopped("a STO", &["STOP"]).text, "a STO");
}

#[test]
fn bytes_cut_anywhere_give_the_same_text() {
    let bytes = ["a😀é".as_bytes(), b"\xff\xe2\x82", "€。終z".as_bytes()].concat();
    for size in 1..=bytes.len() {
        let mut answer = Answer::new(vec!["。終".into()]);
        let mut text = String::new();
        let stop = bytes.chunks(size).find_map(|chunk| {
            let (said, stop) = answer.push(chunk);
            text += &said;
            stop
        });
        assert_eq!((&*text, stop.as_deref()), ("a😀é\u{fffd}\u{fffd}€", Some("。終")));
    }
}

#[test]
fn an_answer_may_fill_the_context_and_a_prompt_may_not() {
    let mut engine = Toy::new(2, 10).start();
    let heard = run(&mut engine, Job { tokens_max: None, ..job("1234567", 0) });
    assert_eq!((heard.text.len(), heard.output, heard.end), (3, 3, Some(Ok(Stop::Length))));
    let refusal = Refusal::PastContext { prompt: 10, context: 10 };
    assert_eq!(run(&mut engine, job("1234567890", 1)).end, Some(Err(refusal)));
}

#[test]
fn a_job_of_no_tokens_writes_none() {
    let heard = run(&mut Toy::new(1, 10).start(), job("12", 0));
    assert_eq!((heard.prompt, heard.output, heard.end), (2, 0, Some(Ok(Stop::Length))));
}

#[test]
fn an_empty_prompt_is_refused() {
    let heard = run(&mut Toy::new(1, 10).start(), job("", 1));
    assert_eq!(heard.end, Some(Err(Refusal::Invalid("the prompt is empty".into()))));
}

#[test]
fn the_start_token_comes_once_and_a_cut_spelling_stays_text() {
    let mut model = Toy::new(1, 99).model();
    model.vocabulary.start = Some(END + 1);
    let mut engine = Scheduler::new(model);
    assert_eq!(run(&mut engine, job("a", 1)).prompt, 2);
    assert_eq!(run(&mut engine, job("<start>a", 1)).prompt, 2);
    let cut = Job { prompt: vec!["<".into(), "start>a".into()], ..job("", 1) };
    assert_eq!(run(&mut engine, cut).prompt, 9);
}

#[test]
fn vectors_have_unit_length_and_a_long_input_is_refused() {
    let mut engine = Toy::new(2, 10).start();
    engine.take(Order::Embed(1, vec!["abc".into(); 5]));
    engine.take(Order::Embed(2, vec!["abc".into(), "12345678901".into()]));
    finish(&mut engine);
    let why = Refusal::PastContext { prompt: 11, context: 10 };
    let embedded = Said::Embedded { id: 1, vectors: vec![vec![0.6, 0.8]; 5], prompt: 15 };
    assert_eq!(engine.said, [Said::Refused { id: 2, why }, embedded]);
}
