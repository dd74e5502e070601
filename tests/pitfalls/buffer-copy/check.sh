# Buffer works as in Node.
"$KONFIG" build prod >log 2>&1 || fail "$(grep -m1 -i error log | cut -c1-140)"
