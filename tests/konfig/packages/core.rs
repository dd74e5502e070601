use serde_json::json;

use crate::support::sdk::{build, evaluate, result, script};

#[test]
fn each_package_exports_exactly_its_names() {
    let names =
        evaluate("return [core, argocd, contracts, k8s, sops, sealed].map((p) => Object.keys(p).sort().join(' '))");
    let expected = [
        "BoundaryDecodeError BuiltImageRef Bundle ClusterSpec Compose CrdConfig CrdExtractError DEFAULT_CHARTS_DIR \
         DEFAULT_CRD_OUT_DIR DEFAULT_HELM_CACHE_DIR DEFAULT_HELM_MIN_VERSION Dep DiffConfig EmbedYamlReadError EnvEntry \
         EnvImages Helm HelmConfig HelmDigestMismatch HelmRenderError HelmVersionTooLow ImagesAppMissing ImagesConfig \
         ImagesEnvMissing KONFIG_CHARTS_DIR_ENV KONFIG_CRD_OUT_DIR_ENV KONFIG_HELM_CACHE_ENV KONFIG_HELM_MIN_VERSION_ENV \
         KonfigConfig Kustomize KustomizeRenderError \
         Manifest Module OutDir ProcessError RenderContext RenderError ServicesConfig Yaml boundary brand \
         decodeImagesEffect decodeImagesSync decodeKonfigConfigEffect decodeKonfigConfigSync deepEqual diffFiles formatDiff \
         hasDifferences imagesFor lookupEnv lookupEnvEffect makeStrictDecoder parseYaml parseYamlAll processDetail redact \
         render renderManifest requireImage requireImageEffect runProcessExit runProcessString unsafeCoerce",
        "AppOfApps Application Sync applicationCRFilename buildCR emitApplicationCR serializeApplicationCR",
        "Downward EnvNameCollision Environment Literal Secret SecretSource SecretSourceError environmentLayer runtime",
        "ClusterRole ClusterRoleBinding ConfigMap ConfigMapRef Container CronJob Deployment EnvVar Environment Ingress Job \
         K8s Namespace NativeSecret NetworkPolicy PersistentVolume PersistentVolumeClaim Pod PodSet Port PvcRef Role \
         RoleBinding Secret SecretRef Selector Service ServiceAccount ServiceAccountRef StatefulSet Volume Workload \
         hashSecretValues",
        "Sops SopsInvocationError sopsDecrypt sopsEncryptStdin",
        "KubesealCertMissing KubesealInvocationError KubesealParseError SealedSecrets resolveCertPath runKubeseal",
    ];
    assert_eq!(names, json!(expected));
}

#[test]
fn an_unknown_member_is_an_error_that_names_it() {
    for member in ["Dep.Volume", "Workload.daemon", "Sops.encrypt", "SecretSource.fromVault"] {
        build(&script(&format!("return {member}")), &[]).fails().prints(member).prints("unsupported");
    }
    build(&script("return yield* core.runProcessString('ls')"), &[]).fails().prints("runProcessString is unsupported");
}

#[test]
fn a_manifest_runs_at_each_render_and_not_before() {
    let counts = evaluate(
        "let runs = 0
         const counted = Manifest.make(() => Effect.sync(() => ++runs))
         const effect = rendered(counted)
         return [runs, yield* effect, yield* effect, Symbol.for('@konfig.ts/core/Manifest') in counted]",
    );
    assert_eq!(counts, json!([0, 1, 2, true]));
}

#[test]
fn manifests_combine_in_order() {
    let results = evaluate(
        "const of = (value) => Manifest.make(() => value)
         return [
           yield* rendered(Manifest.combine({ a: of([1]), b: of(2) })),
           yield* rendered(Manifest.concat(of([1, [2]]), of(3))),
           yield* rendered(Manifest.whenever({ cond: 0, thunk: () => { throw new Error('called') } })),
           yield* rendered(Manifest.embedYaml({ literal: 'a: 1', path: 'absent.yaml' })),
           yield* rendered(of(Promise.resolve(4))),
           Object.keys(core.RenderContext.makeFull({ env: 'a', cluster: undefined, k8sVersion: '1' }))
         ]",
    );
    let raw = json!({"_tag": "RawYaml", "content": "a: 1"});
    assert_eq!(results, json!([[[1], 2], [1, [2], 3], null, raw, 4, ["env", "k8sVersion"]]));
}

#[test]
fn combined_manifests_wait_side_by_side_and_fail_in_list_order() {
    let results = evaluate(
        "const steps = []
         const slow = (end) => Manifest.make(() => Effect.andThen(Effect.promise(async () => {}), () => (steps.push('slow'), end)))
         const quick = (end) => Manifest.make(() => (steps.push('quick'), end))
         return [
           yield* rendered(Manifest.concat(slow(Effect.succeed(1)), quick(2))), [...steps],
           yield* Effect.flip(rendered(Manifest.concat(slow(Effect.fail('first')), quick(Effect.fail('second'))))),
           Effect.runSync(rendered(Manifest.concat(quick(3))))
         ]",
    );
    assert_eq!(results, json!([[1, 2], ["quick", "slow"], "first", [3]]));
}

#[test]
fn a_module_call_overlays_the_wrapper_s_settings_for_any_target() {
    let options = evaluate(
        "const target = { define: (options) => options }
         const seen = []
         const build = (...args) => { seen.push(args); return [] }
         const fixed = Module.fixedNs({ target, namespace: 'own', project: 'a', colour: 'red', provides: 'wrapper', build })
         const first = fixed({ name: 'x', namespace: 'other', project: 'b', provides: 'call' })
         const second = Module.dynamicNs({ target, build })({ name: 'y', namespace: 'given', provides: 'call' })
         return [seen, ...[first, second].map((o) => ({ ...o, build: Effect.isEffect(o.build) }))]",
    );
    let seen = json!([
        [{"name": "x", "namespace": "own"}, {"namespace": "other", "project": "b", "provides": "call"}],
        [{"name": "y", "namespace": "given"}, {"provides": "call"}]
    ]);
    let first =
        json!({"name": "x", "namespace": "own", "project": "b", "colour": "red", "provides": "wrapper", "build": true});
    assert_eq!(options, json!([seen, first, {"name": "y", "namespace": "given", "provides": "call", "build": true}]));
}

#[test]
fn decoding_konfig_json_fills_in_defaults_and_refuses_unknown_keys() {
    let decoded = evaluate(
        "const least = { root: '.', envs: {}, outDir: { manifests: 'out' } }
         const refusal = yield* Effect.flip(core.decodeKonfigConfigEffect({ ...least, helm: { cache: 'x' } }))
         return [core.decodeKonfigConfigSync({ ...least, services: {} }), refusal._tag]",
    );
    let config = json!({
        "root": ".", "envs": {}, "outDir": {"manifests": "out"}, "cluster": "cluster.ts", "modules": "modules",
        "charts": "infra/k8s-konfig/charts", "crd": {"outDir": ".generated/crd"}, "cacheInclude": [],
        "helm": {"cacheDir": ".konfig/helm-cache", "minVersion": "3.16.0"}, "services": {"globalPaths": []}
    });
    assert_eq!(decoded, json!([config, "SchemaError"]));
}

#[test]
fn image_lookups_name_what_is_missing() {
    let results = evaluate(
        "const cfg = yield* core.decodeImagesEffect({ envs: { prod: { api: 'api:1' } } })
         const e = yield* core.lookupEnvEffect({ cfg, env: 'prod' })
         return [
           yield* core.requireImageEffect({ e, app: 'api', envName: 'prod' }),
           { ...(yield* Effect.flip(core.lookupEnvEffect({ cfg, env: 'constructor' }))) },
           { ...(yield* Effect.flip(core.requireImageEffect({ e, app: 'toString', envName: 'prod' }))) },
           (yield* Effect.flip(core.decodeImagesEffect({ envs: {}, extra: 1 })))._tag
         ]",
    );
    let env = json!({"_tag": "ImagesEnvMissing", "env": "constructor"});
    let app = json!({"_tag": "ImagesAppMissing", "env": "prod", "app": "toString"});
    assert_eq!(results, json!(["api:1", env, app, "SchemaError"]));
}

#[test]
fn errors_word_their_messages_from_their_fields() {
    let messages = evaluate(
        "const failed = (stderrTail) => new core.ProcessError({ command: 'helm pull', exitCode: 2, stderrTail })
         return [
           failed(' no such chart\\n').message, failed(' \\n').message, core.processDetail(new Error('x')),
           new sops.SopsInvocationError({ op: 'decrypt', cause: failed('no key') }).message,
           new sealed.KubesealInvocationError({ cause: failed('') }).message,
           new core.HelmVersionTooLow({ required: '4.0.0', found: 'not found' }).message
         ]",
    );
    let expected = [
        "command `helm pull` failed (exit 2): no such chart",
        "command `helm pull` failed (exit 2)",
        "",
        "sops decrypt failed (exit 2): no key",
        "kubeseal invocation failed (exit 2)",
        "Helm CLI too old: requires >= 4.0.0, found not found",
    ];
    assert_eq!(messages, json!(expected));
}

#[test]
fn host_failures_arrive_as_the_package_s_classes() {
    let project = script(
        "const chart = { chart: 'c', version: '1.0.0', digest: 'sha256:' + 'ab'.repeat(32) }
         const mismatch = yield* Effect.flip(Helm.verifyChartDigest({ ...chart, cachedTgz: 'c.tgz' }))
         const old = yield* Effect.flip(rendered(Helm.release({ ...chart, repo: 'http://127.0.0.1:1', values: {}, minVersion: '99.0.0' })))
         const lost = yield* Effect.flip(rendered(Manifest.embedYaml({ path: 'absent.yaml' })))
         return [
           mismatch instanceof core.HelmDigestMismatch && mismatch.expected === chart.digest,
           old instanceof core.HelmVersionTooLow && old.required,
           lost instanceof core.EmbedYamlReadError && lost.path,
           Helm.cacheFileName(chart), Helm.cacheFileName({ chart: 'c', version: '1.0.0' })
         ]",
    );
    build(project.write("c.tgz", "not the chart"), &[]).succeeds();
    assert_eq!(result(&project), json!([true, "99.0.0", "absent.yaml", "c-1.0.0-abababababab.tgz", "c-1.0.0.tgz"]));
}

#[test]
fn small_helpers_keep_their_edge_cases() {
    let results = evaluate(
        "return [
           core.unsafeCoerce({ value: 1, reason: 'new form' }), core.unsafeCoerce({ value: 1 }, 'old form'), core.brand('a'),
           core.parseYaml('# nothing'), thrown(() => core.parseYaml('a: 1\\n---\\nb: 2')) !== undefined,
           thrown(() => core.Yaml.filenameFor({ kind: 'Box', metadata: { name: 7 } })) !== undefined,
           core.deepEqual({ a: [], b: {} }), core.deepEqual({ a: { x: undefined }, b: { y: undefined } }),
           Dep.BuiltImageRef.of({ app: 'a', registry: 'r', tag: 't' }), Compose.makeResidualEntrypoint('label')(5)
         ]",
    );
    assert_eq!(results, json!([1, {"value": 1}, "a", null, true, true, false, false, "r/a:t", 5]));
}

#[test]
fn render_hands_a_scoped_program_with_its_layers_to_run_main() {
    let steps = evaluate(
        "const Colour = Context.Service('Colour')
         const steps = []
         const program = (ctx) => Effect.gen(function*() {
           yield* Effect.addFinalizer(() => Effect.sync(() => steps.push('closed')))
           steps.push(ctx.env, yield* Colour)
         })
         const returned = core.render(program, { layers: Layer.succeed(Colour, 'red'), runMain: Effect.runSync })
         return [steps, returned === undefined]",
    );
    assert_eq!(steps, json!([["prod", "red", "closed"], true]));
}
