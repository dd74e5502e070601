# A hook copy beside the lasting object. Argo CD warns and keeps the last.
"$KONFIG" build prod >log 2>&1 || fail "$(grep -m1 -i error log | cut -c1-140)"
