# Runs a project's tests in a box with no network, and keeps what they did and changed.
# Copy it to .github/workflows/, and set the variable TURRET_GIT_URL to Turret's repository.
name: test in a box
on: [push]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      TURRET_GIT_URL: ${{ vars.TURRET_GIT_URL }}
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git make
      - run: git clone --depth 1 "$TURRET_GIT_URL" "$HOME/turret" && "$HOME/turret/dev" package
      - run: apt-get install -y "$HOME"/turret/build/package/turret_*.deb
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: turret run -- make test
      - run: turret diff > changes.patch && turret report --output report.html
        if: always()
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          path: |
            changes.patch
            report.html
