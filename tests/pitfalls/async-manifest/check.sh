# Manifest.make is given an async function, whose object must be written.
"$KONFIG" build prod >log 2>&1 || fail "$(grep -m1 -i error log | cut -c1-140)"
test -f out/prod/app/ConfigMap-glaze.yaml || fail "the object has no file"
