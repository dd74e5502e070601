# The policy admits pods labelled trusted="". Without the null, it would admit every pod of the namespace.
"$KONFIG" build prod >log 2>&1 || fail "$(grep -m1 -i error log | cut -c1-140)"
grep -rqE 'trusted' out || fail "the peer selector became matchLabels: {}, which admits every pod"
