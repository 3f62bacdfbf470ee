//! A signal reaches the whole process, so this test has an executable to itself.
#![cfg(unix)]

use std::fs;

use det_check_rerun::{Error, Plan, Reduce, Subject};

#[test]
fn a_signal_stops_the_try_and_saves_the_reduction_so_far() {
    for (name, signal) in [("INT", libc::SIGINT), ("TERM", libc::SIGTERM)] {
        let folder = tempfile::tempdir().unwrap();
        let (input, saved, id) = ["input", "input.reduced", "id"].map(|name| folder.path().join(name)).into();
        fs::write(&input, "a\nb\nc\nd\n").unwrap();
        // It varies for two lines or more, and sends the signal when it is given one.
        let script = format!(
            r#"case $(($(wc -l))) in 0) ;; 1) echo $$ >"$0"; kill -{name} $PPID; exec sleep 600;; *) echo $$;; esac"#
        );
        let words = vec!["sh".into(), "-c".into(), script.into(), id.clone().into()];
        let reduce = Some(Reduce { input, output: None, threshold: None });
        let result = det_check_rerun::run(&Plan { tries: 2, reduce, ..Plan::new(Subject::Command(words)) }, |_, _| {
            Ok(Vec::new())
        });

        assert_eq!(result.unwrap_err(), Error::Interrupted { signal, saved: Some(saved.clone()) });
        assert_eq!(fs::read_to_string(saved).unwrap(), "c\nd\n");
        let id: libc::pid_t = fs::read_to_string(id).unwrap().trim().parse().unwrap();
        // SAFETY: signal 0 only asks whether the process exists.
        assert_eq!(unsafe { libc::kill(id, 0) }, -1);
    }
}
