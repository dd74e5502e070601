# A checkout applies .gitattributes, and so must whatever renders from a commit.
git init -q -b main . && git add -A 2>/dev/null && git -c user.name=t -c user.email=t@example.com commit -qm one 2>/dev/null && git clone -q . clone && cd clone || fail git
"$KONFIG" diff prod --against HEAD >../log 2>&1 || fail "a clean clone differs from its own HEAD, which is what the controller renders: $(grep -m1 "^~" ../log)"
