# Runs a project's tests in a box with no network, and keeps what they did and changed.
# Add it to .gitlab-ci.yml, and set the variable TURRET_GIT_URL to Turret's repository.
test in a box:
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y ca-certificates git make
    - git clone --depth 1 "$TURRET_GIT_URL" "$HOME/turret" && "$HOME/turret/dev" package
    - apt-get install -y "$HOME"/turret/build/package/turret_*.deb
  script:
    - turret run -- make test
  after_script:
    - turret diff > changes.patch && turret report --output report.html
  artifacts:
    when: always
    paths: [changes.patch, report.html]
