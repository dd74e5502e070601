# The file is as the controller reads it from git: an LFS pointer, which holds none of its objects.
"$KONFIG" validate prod --schema --deny-warnings >log 2>&1 && fail "an LFS pointer renders as no objects; validate --schema --deny-warnings passes ($(grep -c warning log) warnings)"
grep -qi lfs log || fail "the message does not name Git LFS"
