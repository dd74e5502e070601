# kubectl refuses this file. If the document vanished, the controller would commit its deletion.
"$KONFIG" validate prod --schema --deny-warnings >log 2>&1 && fail "a claim written with Kind: for kind: vanishes; validate --schema --deny-warnings passes ($(grep -c warning log) warnings)"
grep -q dropped log || fail "refused for another cause: $(tail -1 log)"
