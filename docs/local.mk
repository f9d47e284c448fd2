# The pages that are installed.
dist_doc_DATA += docs/development.md
dist_doc_DATA += docs/performance.md
dist_doc_DATA += docs/box.md
dist_doc_DATA += docs/cli.md
dist_doc_DATA += docs/terminal.md
dist_doc_DATA += docs/review.md
dist_doc_DATA += docs/record.md
dist_doc_DATA += docs/secrets.md
dist_doc_DATA += docs/live.md
dist_doc_DATA += docs/files.md
dist_doc_DATA += docs/machine.md
dist_doc_DATA += docs/rewriting.md
dist_doc_DATA += README.md docs/architecture.md
dist_pkgdata_DATA = docs/policy.schema.json
dist_doc_DATA += docs/policy.md docs/threat-model.md
dist_doc_DATA += docs/sockets.md
dist_doc_DATA += docs/network.md
