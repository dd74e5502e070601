# --k8s-version (spec.k8sVersion) must reach helm.
"$KONFIG" build prod --k8s-version 1.29.0 >log 2>&1 || fail "$(grep -m1 -i error log | cut -c1-140)"
grep -rq v1.29.0 out || fail "asked for 1.29.0, the chart saw$(grep -rh version: out | cut -d: -f2)"
