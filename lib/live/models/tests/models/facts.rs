use prism_models::{Facts, Kind, Memory, Model};

use crate::files::{CONFIG, Home, gguf, number, numbers, text};

fn model(bytes: &[u8]) -> Model {
    Model::at(&Home::new().write("blob", bytes)).unwrap()
}

#[test]
fn a_header_gives_the_facts() {
    let expected = Facts {
        architecture: "llama".into(),
        kind: Kind::Chat,
        parameters: Some(192),
        quantisation: Some("Q8_0".into()),
        context_tokens: Some(8192),
        // Llama 3 8B has this shape, and its cache takes 1 GiB at 8,192 tokens.
        kv_bytes_per_token: Some((1 << 30) / 8192),
    };
    assert_eq!(model(&gguf(&[])).facts, Ok(expected));
    let facts = |key, value| model(&gguf(&[(key, value)])).facts.unwrap();
    assert_eq!(facts("general.file_type", number(15)).quantisation.unwrap(), "Q4_K_M");
    assert_eq!(facts("llama.pooling_type", number(1)).kind, Kind::Embedding);
    let by_layer = facts("llama.attention.head_count_kv", numbers(&[0, 8, 0, 2]));
    assert_eq!(by_layer.kv_bytes_per_token, Some(10 * 128 * 2 * 2));
    assert_eq!(facts("llama.attention.head_count", number(0)).kv_bytes_per_token, None);
}

#[test]
fn a_file_cut_anywhere_is_known_to_be_cut() {
    let whole = gguf(&[]);
    for bytes in 0..whole.len() {
        let why = model(&whole[..bytes]).facts.unwrap_err();
        assert!(why.contains("cut short"), "{bytes}: {why}");
    }
}

#[test]
fn a_wild_size_anywhere_in_a_header_is_survived() {
    let (whole, mut refused) = (gguf(&[]), 0);
    for at in 0..whole.len() - 8 {
        for wild in [u64::MAX, 1 << 62, 1 << 31, 0] {
            let mut damaged = whole.clone();
            damaged[at..at + 8].copy_from_slice(&wild.to_le_bytes());
            let model = model(&damaged);
            refused += usize::from(model.facts.is_err());
            assert!(model.needs(u64::MAX).is_none_or(|needs| needs > whole.len() as u64));
        }
    }
    assert!(refused > 400, "{refused}");
}

#[test]
fn an_adapter_or_a_renamed_part_is_not_a_model() {
    let why = |key, value| model(&gguf(&[(key, value)])).facts.unwrap_err();
    assert!(why("general.type", text("adapter")).contains("its type is adapter"));
    assert!(why("split.count", number(2)).contains("one part of a split model"));
}

#[test]
fn an_onnx_config_reads_the_same_however_it_was_saved() {
    let home = Home::new();
    let folder = home.onnx("phi");
    let facts = Model::at(&folder).unwrap().facts.unwrap();
    let read = (&*facts.architecture, facts.context_tokens, facts.kv_bytes_per_token);
    assert_eq!(read, ("phi3", Some(4096), Some(32 * 8 * 96 * 16)));
    let marked = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
    for saved in [marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()] {
        home.write("phi/genai_config.json", saved);
        assert_eq!(Model::at(&folder).unwrap().facts.as_ref(), Ok(&facts));
    }
}

#[test]
fn onnx_weights_must_be_in_their_folder() {
    let home = Home::new();
    home.write("model.onnx", "graph");
    let folder = home.onnx("phi");
    home.write("phi/genai_config.json", CONFIG.replace("model.onnx", "../model.onnx"));
    assert!(Model::at(&folder).unwrap().facts.unwrap_err().contains("not in the folder"));
}

#[test]
fn the_context_that_fits_is_the_largest_that_does() {
    let model = model(&gguf(&[]));
    let tokens = u64::from(model.context_that_fits(1 << 29).unwrap());
    assert!(model.needs(tokens) <= Some(1 << 29) && model.needs(tokens + 1) > Some(1 << 29));
    assert_eq!(model.context_that_fits(u64::MAX), Some(8192));
    assert_eq!(model.context_that_fits(1000), Some(0));
    assert_eq!(self::model(b"").context_that_fits(u64::MAX), None);
}

#[test]
fn this_machine_has_some_of_its_memory_available() {
    let Memory { total_bytes, available_bytes } = Memory::now().unwrap();
    assert!((1..=total_bytes).contains(&available_bytes));
}
