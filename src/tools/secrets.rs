//! Runs sops, kubeseal and secret commands. Plaintext travels by pipe, never by file or argument.

use std::process::Command;

use super::Tools;
use super::sops_rules::Rules;
use super::tool_dir::ToolDir;
use super::{draws, process};
use crate::base::digest::Digest;
use crate::base::failure::{Failure, Result};
use crate::manifest::yaml::{self, Dialect};
use crate::world::World;

/// The variables of `spec.envFrom` that are passed on to sops in the controller. Each holds a key or a setting itself.
/// Variables that name a file or a command are left out, as they would give access to the controller's own disk.
const KEY_VARIABLES: [&str; 11] = [
    "SOPS_AGE_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AZURE_TENANT_ID",
    "AZURE_CLIENT_ID",
    "AZURE_CLIENT_SECRET",
    "GOOGLE_OAUTH_ACCESS_TOKEN",
    "VAULT_TOKEN",
];
/// The variables by which sops adds recipients.
const RECIPIENT_VARIABLES: [&str; 6] = [
    "SOPS_AGE_RECIPIENTS",
    "SOPS_AZURE_KEYVAULT_URLS",
    "SOPS_GCP_KMS_IDS",
    "SOPS_KMS_ARN",
    "SOPS_PGP_FP",
    "SOPS_VAULT_URIS",
];
const RECIPIENT_FLAGS: [&str; 5] = ["--age", "--kms", "--gcp-kms", "--azure-kv", "--pgp"];

fn sops(world: &World, dir: &ToolDir) -> Result<Command> {
    let mut command = dir.command()?;
    if world.confinement().is_some() {
        let variables = &world.surroundings.variables;
        command.envs(KEY_VARIABLES.iter().filter_map(|name| variables.get_key_value(*name)));
        // Other kinds of Google credentials can name files and commands too.
        let is_plain_key = |(_, json): &(&String, &String)| {
            serde_json::from_str::<serde_json::Value>(json).is_ok_and(|key| key["type"] == "service_account")
        };
        command.envs(variables.get_key_value("GOOGLE_CREDENTIALS").filter(is_plain_key));
    }
    Ok(command)
}

pub fn sops_decrypt(world: &World, file: &str) -> Result<String> {
    world.files.update(|inputs| inputs.ran_source_program = true);
    let mut dir = ToolDir::new(world, "sops");
    let file = dir.file(file)?;
    process::non_blank_output(sops(world, &dir)?.arg("--decrypt").arg(file), "")
}

/// `recipients` alternates flags and their values, as in `--age age1…`. With `data_only`, only a Secret's values are
/// encrypted. `names` are the file names by which a rule of `.sops.yaml` may be chosen, the preferred one first.
pub fn sops_encrypt(
    tools: &Tools,
    plaintext: &str,
    recipients: &[String],
    data_only: bool,
    names: &[String],
) -> Result<String> {
    let world = &tools.world;
    if recipients.chunks(2).any(|pair| pair.len() < 2 || !RECIPIENT_FLAGS.contains(&&*pair[0])) {
        return Err(Failure::new("RenderError", "sops recipients must be pairs of a known flag and its value"));
    }
    note_encrypted(world, plaintext);
    // With its own recipients, a secret backend must not be affected by any `.sops.yaml`.
    let ignores_rules = data_only && !recipients.is_empty();
    let rules = if ignores_rules { None } else { Rules::find(world, names, data_only)? };
    if world.confinement().is_some() {
        // sops takes the keys of the rule only if it is given none.
        let of_rule = rules.as_ref().filter(|_| recipients.is_empty()).map(Rules::age_recipients);
        let given = recipients.chunks(2).filter(|pair| pair[0] == "--age").map(|pair| pair[1].as_str());
        given.chain(of_rule.unwrap_or_default()).try_for_each(refuse_age_plugins)?;
    } else {
        // sops reads these by itself. Looking them up records them as inputs of the render.
        for name in RECIPIENT_VARIABLES {
            world.variable(name);
        }
    }
    let mut dir = ToolDir::new(world, "sops");
    let mut command = sops(world, &dir)?;
    if ignores_rules {
        command.args(["--config", "/dev/null"]);
    }
    let _rules_folder = rules.as_ref().map(|rules| rules.pass_to(&mut command, world)).transpose()?;
    command.args(["--encrypt", "--input-type", "yaml", "--output-type", "yaml"]);
    if data_only {
        command.args(["--encrypted-regex", "^(data|stringData)$"]);
    }
    command.args(recipients).arg("/dev/stdin");
    dir.inputs.add(rules.as_ref().map(Rules::text).unwrap_or_default());
    let input = dir.inputs.add(plaintext).add(recipients.join(" ")).add([u8::from(data_only)]);
    encrypt(tools, &mut command, plaintext, input, Digest::new())
}

/// For a recipient `age1<name>1…`, sops runs the program `age-plugin-<name>`. `list` has commas between its recipients.
fn refuse_age_plugins(list: &str) -> Result<()> {
    let plugin_of = |recipient: &str| Some(recipient.trim().strip_prefix("age1")?.rsplit_once('1')?.0.to_owned());
    // Post-quantum recipients have the same form, but are built into sops.
    let Some(plugin) = list.split(',').filter_map(plugin_of).find(|name| name != "pq") else { return Ok(()) };
    let message =
        format!("the age plugin '{plugin}' is refused in the controller, as repository code may not run programs");
    let hint = "encrypt the file yourself, and use Sops.passthrough";
    Err(Failure::new("CommandNotAllowed", message).with_hint(hint.to_owned()))
}

pub fn kubeseal(tools: &Tools, plaintext: &str, certificate: &str, scope: &str) -> Result<String> {
    let world = &tools.world;
    note_encrypted(world, plaintext);
    let mut dir = ToolDir::new(world, "kubeseal");
    if certificate.contains("://") {
        world.files.update(|inputs| inputs.ran_source_program = true);
    }
    let certificate = dir.file(certificate)?;
    let mut command = dir.command()?;
    command.arg("--cert").arg(certificate).args(["--scope", scope, "--format", "yaml"]);
    dir.contents.add(scope);
    encrypt(tools, &mut command, plaintext, dir.inputs.add(plaintext).add(scope), dir.contents)
}

/// Runs `command`, and gives its output with the ciphertext that is to be kept. `input` covers all that the program is
/// given, and `recipients` whatever decides who can decrypt and does not show in the output.
fn encrypt(
    tools: &Tools,
    command: &mut Command,
    plaintext: &str,
    input: &Digest,
    recipients: Digest,
) -> Result<String> {
    let output = tools.cache.get_or_encrypt(input, || process::non_blank_output(command, plaintext))?;
    // The caller reports output that is no YAML, in its own terms.
    let Some(draw) = draws::of_ciphertext(input, recipients, plaintext, &output) else { return Ok(output) };
    Ok(tools.draws.settle(&tools.cache, draw).encryption.map_or(output, |settled| settled.text))
}

/// Notes which objects get new ciphertext on each run, so that a preview does not show that as a change.
fn note_encrypted(world: &World, plaintext: &str) {
    for document in yaml::parse_all(plaintext, Dialect::Kubectl).unwrap_or_default() {
        if let Some(name) = document.at(&["metadata", "name"]).as_str() {
            world.record_encrypted(name);
        }
    }
}

pub fn run_command(world: &World, program: &str, arguments: &[String]) -> Result<String> {
    if world.confinement().is_some() {
        let message = "SecretSource.fromCommand is refused in the controller, as repository code may not run programs";
        let hint = "use SecretSource.fromConfig with spec.envFrom, or Sops.source";
        return Err(Failure::new("CommandNotAllowed", message).with_hint(hint.to_owned()));
    }
    world.files.update(|inputs| inputs.ran_source_program = true);
    process::output(Command::new(program).args(arguments), "")
}
