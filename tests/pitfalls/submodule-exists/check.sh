# From a commit, a file in a submodule must not read as absent, or its objects would vanish.
commit() { git add -A && git -c user.name=t -c user.email=t@example.com commit -qm one; }
git init -q -b main ../lib && (cd ../lib && touch extra.txt && commit)
git init -q -b main . && git -c protocol.file.allow=always submodule -q add "$PWD/../lib" vendor && commit || fail git
"$KONFIG" diff prod --against HEAD >../log 2>&1 || grep -qi submodule ../log || fail "a clean checkout differs from its own HEAD: $(head -1 ../log)"
