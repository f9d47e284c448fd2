#!/bin/sh
# Branches, a conflict, a rebase, a hook, packing, and a clone over git's own protocol.
set -eu
export GIT_AUTHOR_NAME=Ada GIT_AUTHOR_EMAIL=ada@example.org GIT_AUTHOR_DATE='1600000000 +0000'
export GIT_COMMITTER_NAME=Ada GIT_COMMITTER_EMAIL=ada@example.org
export GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"

git init -q -b main repo
cd repo
mkdir src
for number in $(seq 150); do seq "$number" 300 >"src/$number.txt"; done
ln -s src/1.txt link
git add .
git commit -qm start

cat >.git/hooks/pre-commit <<'EOF'
#!/bin/sh
echo "the hook sees $(git diff --cached --name-only | wc -l) files" >>../hook.log
EOF
chmod +x .git/hooks/pre-commit
git checkout -qb topic
sed -i s/^150$/topic/ src/1.txt
git commit -qam topic
git checkout -q main
sed -i s/^150$/main/ src/1.txt
git commit -qam main
git merge topic || git diff
git checkout -q --theirs src/1.txt
git commit -qam merge
cat ../hook.log

git checkout -qb rename main~1
git mv src lib
chmod +x lib/2.txt
git commit -qam rename
git rebase -q main
echo unsaved >>lib/3.txt
git stash -q
git status --short
git stash pop -q
git status --short
git grep -c topic
git blame -L 149,151 lib/1.txt

git gc -q --prune=now
git fsck --strict
git clone -q --no-local --bare . ../bare.git
git clone -q ../bare.git ../clone
git -C ../clone commit -q --allow-empty -m pushed
git -C ../clone push -q
git -C ../bare.git log --graph --all --format='%H %s'
git worktree add -q ../second topic
git -C ../second archive HEAD | cksum
echo 'done'
