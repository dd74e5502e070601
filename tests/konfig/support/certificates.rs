//! TLS certificates for servers on loopback.

use std::net::IpAddr;

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

pub struct Certificate {
    pub x509: X509,
    pub key: PKey<Private>,
}

impl Certificate {
    /// A CA that is signed by `issuer`, or by itself. It is also valid for a server at 127.0.0.1, but not at `localhost`.
    pub fn authority(issuer: Option<&Certificate>) -> Self {
        Self::new(issuer, BasicConstraints::new().ca(), "127.0.0.1", tomorrow())
    }

    pub fn server(issuer: &Certificate, address: &str) -> Self {
        Self::new(Some(issuer), &BasicConstraints::new(), address, tomorrow())
    }

    /// Like [`Self::authority`], but it expired long ago.
    pub fn expired(issuer: &Certificate) -> Self {
        Self::new(Some(issuer), BasicConstraints::new().ca(), "127.0.0.1", Asn1Time::from_unix(1).unwrap())
    }

    pub fn pem(&self) -> String {
        String::from_utf8(self.x509.to_pem().unwrap()).unwrap()
    }

    fn new(issuer: Option<&Certificate>, constraints: &BasicConstraints, address: &str, end: Asn1Time) -> Self {
        let group = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&group).unwrap()).unwrap();
        let mut name = X509Name::builder().unwrap();
        name.append_entry_by_text("CN", &format!("test server {}", fastrand::u64(..))).unwrap();
        let name = name.build();
        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_subject_name(&name).unwrap();
        builder.set_issuer_name(issuer.map_or(&name, |issuer| issuer.x509.subject_name())).unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&end).unwrap();
        builder.append_extension(constraints.build().unwrap()).unwrap();
        let mut names = SubjectAlternativeName::new();
        let names = if address.parse::<IpAddr>().is_ok() { names.ip(address) } else { names.dns(address) };
        let names = names.dns("git.example.com").build(&builder.x509v3_context(None, None));
        builder.append_extension(names.unwrap()).unwrap();
        builder.sign(issuer.map_or(&key, |issuer| &issuer.key), MessageDigest::sha256()).unwrap();
        Certificate { x509: builder.build(), key }
    }
}

fn tomorrow() -> Asn1Time {
    Asn1Time::days_from_now(1).unwrap()
}
