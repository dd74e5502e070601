//! Lets any trusted certificate end a chain, as git, curl and Go do. By default, OpenSSL goes on to look for a root.

use std::ffi::{c_int, c_long, c_ulong, c_void};
use std::sync::Once;

use openssl_sys::{CRYPTO_EX_DATA, CRYPTO_get_ex_new_index, X509_STORE_CTX, X509_V_FLAG_PARTIAL_CHAIN};

/// OpenSSL's number for the class `X509_STORE_CTX`, of which it makes one object for each verification.
const CRYPTO_EX_INDEX_X509_STORE_CTX: c_int = 5;

unsafe extern "C" {
    fn X509_STORE_CTX_set_flags(verification: *mut X509_STORE_CTX, flags: c_ulong);
}

/// From now on, an intermediate CA among the trusted certificates is enough for each OpenSSL connection of this
/// process. It adds no certificate to those that are trusted, and signatures, dates and host names are checked as ever.
///
/// Neither libgit2 nor the HTTP client gives access to its OpenSSL context. So the flag is set from the callback that
/// OpenSSL offers for each new object of a class.
pub fn accept_intermediate_cas() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let no_argument = std::ptr::null_mut();
        // SAFETY: the callback has the type that OpenSSL expects, and ignores the argument.
        unsafe { CRYPTO_get_ex_new_index(CRYPTO_EX_INDEX_X509_STORE_CTX, 0, no_argument, Some(on_new), None, None) };
    });
}

unsafe extern "C" fn on_new(
    verification: *mut c_void,
    _: *mut c_void,
    _: *mut CRYPTO_EX_DATA,
    _: c_int,
    _: c_long,
    _: *mut c_void,
) {
    // SAFETY: OpenSSL passes an `X509_STORE_CTX` as the last step of setting it up, when its parameters exist.
    unsafe { X509_STORE_CTX_set_flags(verification.cast(), X509_V_FLAG_PARTIAL_CHAIN) }
}
