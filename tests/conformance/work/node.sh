#!/bin/sh -eu
# npm packs and installs a package with an install script, and runs tests that use workers and a watcher.
export npm_config_cache="$PWD/cache" npm_config_update_notifier=false npm_config_offline=true
mkdir tool project
cat >tool/package.json <<'EOF'
{ "name": "tool", "version": "1.0.0", "bin": "tool.js", "files": ["tool.js"] }
EOF
printf '#!/usr/bin/env node\nconsole.log("the tool runs");\n' >tool/tool.js
(cd tool && npm pack --silent)
cd project
cat >package.json <<'EOF'
{ "scripts": { "postinstall": "tool", "test": "node --test --test-reporter=tap" } }
EOF
cat >work.test.js <<'EOF'
const assert = require('assert');
const { execSync } = require('child_process');
const { once } = require('events');
const fs = require('fs');
const http = require('http');
const test = require('node:test');
const { Worker } = require('worker_threads');

test('a watcher hears of what a child writes', async () => {
  fs.mkdirSync('watched');
  const watcher = fs.watch('watched');
  const change = once(watcher, 'change');
  execSync('echo text >watched/file');
  assert.deepEqual(await change, ['rename', 'file']);
  watcher.close();
});

test('workers fetch from a server', async () => {
  const server = http.createServer((request, response) => response.end(request.url));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const code = `const { parentPort, workerData } = require('worker_threads');
    fetch(workerData).then((reply) => reply.text()).then((text) => parentPort.postMessage(text));`;
  const ask = (path) => once(new Worker(code, {
    eval: true, workerData: `http://127.0.0.1:${server.address().port}${path}` }), 'message');
  assert.deepEqual(await Promise.all(['/a', '/b'].map(ask)), [['/a'], ['/b']]);
  server.closeAllConnections();
  server.close();
});
EOF
npm install --no-audit --no-fund ../tool/tool-1.0.0.tgz >&2
npm ci --no-audit --no-fund | grep 'the tool'
npm test >results
grep -E '^# (pass|fail)' results
echo 'done'
