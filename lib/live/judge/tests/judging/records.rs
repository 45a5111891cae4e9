use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use prism_gateway::Caller;
use prism_judge::{Error, Request, State, forget, replay};
use prism_receipt::{Hash, Kind, Unsigned, check};
use serde_json::json;

use crate::rig::*;

fn only(folder: &Path) -> PathBuf {
    fs::read_dir(folder).unwrap().next().unwrap().unwrap().path()
}

#[tokio::test]
async fn stored_inputs_are_private_checked_and_deletable() {
    let rig = Rig::new(TWO, able(pass));
    let judged = rig.judge(request(CODE)).await;
    let (home, id) = (&rig.gateway.home, judged.receipt_id);
    let salted = Hash::of((judged.salt + CODE).as_bytes());
    assert_eq!(judged.receipt["body"]["digests"]["artifact"], json!(salted));
    let folder = only(&rig.folder.path().join("verdicts"));
    let (file, chain) = (only(&folder), rig.chain());
    let modes = [&folder, &file].map(|it| fs::metadata(it).unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);
    assert!(matches!(replay(home, "other", id), Err(Error::NotFound(_))));
    assert!(matches!(forget(home, "other", id), Err(Error::NotFound(_))));

    let (state, stored) =
        (|| replay(home, "acme", id).unwrap().state, fs::read_to_string(&file).unwrap());
    for (was, now) in [("import math", "import cmath"), ("checked invariant", "checked it")] {
        fs::write(&file, stored.replace(was, now)).unwrap();
        assert_eq!(state(), State::Tampered);
    }
    fs::write(&file, stored).unwrap();
    let path = &rig.gateway.chains("acme").unwrap()[0].path;
    for altered in [chain.split_once('\n').unwrap().1, &chain.replace("accept", "refuse")] {
        fs::write(path, altered).unwrap();
        assert_eq!(state(), State::Tampered);
    }
    fs::write(path, &chain).unwrap();
    assert_eq!(state(), State::Reproduced);

    assert!(forget(home, "acme", id).unwrap() && !forget(home, "acme", id).unwrap());
    assert_eq!((state(), file.exists(), rig.chain()), (State::Gone, false, chain));
}

#[tokio::test]
async fn when_the_time_ends_the_verdict_still_names_its_calls() {
    let rig = Rig::new(TWO, |_| json!({"_hang": true}));
    let judged = rig.judge(Request { max_latency_ms: Some(100), ..request(CODE) }).await;
    assert_eq!(word(&judged), "BUDGET_EXCEEDED");
    assert!(judged.report.lens_results.iter().all(|it| it.receipts.len() == 1));
    assert_eq!(rig.chain().matches(r#""reason":"deadline""#).count(), 6);
}

#[tokio::test]
async fn a_caller_that_leaves_still_gets_a_receipt() {
    let rig = Rig::new(TWO, able(pass));
    let asked = rig.judge.judge(&rig.gateway, Caller::new("acme", "x"), request(CODE));
    assert!(futures_util::FutureExt::now_or_never(asked).is_none());
    rig.gateway.finish().await;
    assert!(rig.chain().lines().last().unwrap().contains(r#""verdict":"accept""#));
}

#[tokio::test]
async fn an_accept_that_breaks_the_rules_is_malformed() {
    let line = Rig::new(TWO, able(pass)).judge(request(CODE)).await.receipt.to_string();
    let sound = check([line.as_bytes()], None).remove(0).receipt.unwrap();
    for change in 0..5 {
        let mut draft = sound.draft.clone();
        let Kind::Verdict { judgment } = &mut draft.kind else { panic!("it is a verdict") };
        match change {
            0 => judgment.lenses[0].family = Some("anthropic".into()),
            1 => judgment.lenses[0].outcome = "error".into(),
            2 => judgment.lenses.truncate(2),
            3 => draft.synthetic = true,
            _ => {}
        }
        assert_eq!(Unsigned::new(&sound.stamp, &draft).is_ok(), change == 4, "{change}");
    }
}
