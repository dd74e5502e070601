# A misspelt option must be reported.
"$KONFIG" validate prod >log 2>&1
grep -q replicas log || fail "nothing names the option replcas and its nearest, replicas"
