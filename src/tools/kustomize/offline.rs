//! Runs a program that can reach no other machine and no git repository. kustomize has no option for that. Remote entries
//! are refused before it runs, and this holds should a later version find a new way to name one.

use std::process::Command;
use std::{io, panic, thread};

use crate::tools::process::{self, Finished};

pub fn run(command: &mut Command) -> io::Result<Finished> {
    // git needs no socket to clone from the disk.
    command.env("GIT_ALLOW_PROTOCOL", "none");
    // The filter cannot be lifted, and binds the thread that sets it and all that this starts.
    thread::scope(|scope| {
        let run = thread::Builder::new().spawn_scoped(scope, || {
            forbid_sockets();
            process::run(command, "")
        });
        run?.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// Makes the system call `socket` fail. Where seccomp is missing, as under some emulators, nothing changes.
#[cfg(target_os = "linux")]
fn forbid_sockets() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_ulong};

    let step = |code: u32, k: u32, skipped_if_false: u8| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skipped_if_false,
        k,
    };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, std::mem::offset_of!(libc::seccomp_data, nr) as u32, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_socket as u32, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let (on, unused): (c_ulong, c_ulong) = (1, 0);
    // SAFETY: `filter` and its steps outlive the call, which copies them.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused);
        libc::prctl(libc::PR_SET_SECCOMP, c_ulong::from(libc::SECCOMP_MODE_FILTER), &raw const filter);
    }
}

#[cfg(not(target_os = "linux"))]
fn forbid_sockets() {}
