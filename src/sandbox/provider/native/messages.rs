//! What passes between rex and the keeper: JSON, each in one packet of a socket, with any descriptors.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::cmsg_space;
use rustix::io::retry_on_intr;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cgroup::Cgroup;

const MOST_DESCRIPTORS: usize = 4;
/// A message holds three paths at most.
const LARGEST: usize = 16 * 1024;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// It comes with the container's three streams, and a pipe that the keeper closes when the container is gone.
    /// The keeper first writes a byte there if the cgroup counted a kill for lack of memory.
    Start {
        name: String,
        cgroup: Option<Cgroup>,
    },
    Kill {
        name: String,
    },
}

pub fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

pub fn send(socket: impl AsFd, message: &impl Serialize, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    let bytes = serde_json::to_vec(message)?;
    retry_on_intr(|| net::sendmsg(&socket, &[IoSlice::new(&bytes)], &mut attached, SendFlags::NOSIGNAL))?;
    Ok(())
}

/// `None` once the other end is closed.
pub fn receive<T: DeserializeOwned>(socket: impl AsFd) -> io::Result<Option<(T, Vec<OwnedFd>)>> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut bytes = [0; LARGEST];
    let mut parts = [IoSliceMut::new(&mut bytes)];
    let length =
        retry_on_intr(|| net::recvmsg(&socket, &mut parts, &mut attached, RecvFlags::CMSG_CLOEXEC))?.bytes;
    if length == 0 {
        return Ok(None);
    }
    let mut descriptors = Vec::new();
    for part in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = part {
            descriptors.extend(received);
        }
    }
    Ok(Some((serde_json::from_slice(&bytes[..length])?, descriptors)))
}
