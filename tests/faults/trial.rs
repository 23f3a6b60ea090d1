//! Makes a test of a function that fails by panicking.

use libtest_mimic::Trial;

pub fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}
