//! A real editor, set up as the manual says, and driven by `neovim.lua`.

use std::fs;

use libtest_mimic::Trial;

use crate::support::{Outcome, repository, suite};

pub fn trials() -> Vec<Trial> {
    super::needing("nvim", suite!["editor::neovim": the_manual_is_all_that_it_needs])
}

fn the_manual_is_all_that_it_needs() {
    let (sandbox, manual) = (super::project(), fs::read_to_string(repository("docs/editors.md")).unwrap());
    sandbox.write("init.lua", manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap());
    sandbox.write("drive.lua", include_str!("neovim.lua"));
    let mut neovim = sandbox.shell(
        "cd work && exec timeout 600 nvim --headless -n -i NONE -u ../init.lua -c 'luafile ../drive.lua'",
    );
    for variable in ["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
        neovim.env(variable, sandbox.path("home"));
    }
    assert_eq!(Outcome::of(&mut neovim).exits(0).stdout, "finished\n");
    let saved = |file: &str| fs::read_to_string(sandbox.path("work").join(file)).unwrap();
    assert!(
        saved("tools/ngs.rex").contains("pub step map_reads (")
            && saved("main.rex").contains("N.map_reads reference")
    );
    sandbox.rex(&["tools", "install", "poppler", "qpdf"]).exits(0);
    sandbox.rex(&["check", "work/main.rex"]).exits(0);
    sandbox.rex(&["fmt", "--check", "work"]).exits(0);
}
