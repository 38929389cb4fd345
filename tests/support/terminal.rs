//! A pseudo-terminal.

use std::fs::File;
use std::os::fd::OwnedFd;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

/// Gives the screen and keyboard, and the end for a program.
pub fn open(rows: u16, columns: u16) -> (File, OwnedFd) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = File::from(openpt(flags).unwrap());
    unlockpt(&screen).unwrap();
    resize(&screen, rows, columns);
    let theirs = ioctl_tiocgptpeer(&screen, flags).unwrap();
    (screen, theirs)
}

pub fn resize(screen: &File, rows: u16, columns: u16) {
    tcsetwinsize(screen, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}
