# The API server accepts this Kiln, whose required field is null.
"$KONFIG" validate prod --schema >log 2>&1 || fail "$(head -1 log | cut -c1-200)"
