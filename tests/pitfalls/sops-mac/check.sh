# The input decrypts with its MAC, and so must the output.
export SOPS_AGE_KEY_FILE=$PWD/key SOPS_DISABLE_VERSION_CHECK=1
age-keygen -o key 2>/dev/null && sops -e --age "$(age-keygen -y key)" --encrypted-regex '^stringData$' plain.yaml >enc.yaml && sops -d enc.yaml >/dev/null || fail "needs sops and age"
"$KONFIG" build prod >log 2>&1 || fail "$(grep -m1 -i error log | cut -c1-140)"
sops -d out/prod/app/SopsSecret-mail.yaml >/dev/null 2>log || fail "sops -d of the output: $(head -c 12 log)"
