# Test pods have random names. Written, they would make each fresh render differ.
for n in 1 2; do "$KONFIG" build prod --no-cache >log 2>&1 || fail "$(grep -m1 -i error log | cut -c1-140)"; ls out/prod/app >list$n; done
cmp -s list1 list2 || fail "two builds give $(grep Pod list1) and $(grep Pod list2)"
