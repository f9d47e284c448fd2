#!/usr/bin/node
// Files through the thread pool, streams, children, workers, signals and compiled code.
const { execFileSync, fork, spawn } = require('child_process');
const crypto = require('crypto');
const { once } = require('events');
const fs = require('fs');
const { pipeline } = require('stream/promises');
const timers = require('timers/promises');
const { Worker } = require('worker_threads');
const zlib = require('zlib');

async function files() {
  fs.mkdirSync('tree/deep', { recursive: true });
  const names = Array.from({ length: 100 }, (_, i) => `tree/deep/${i}`);
  await Promise.all(names.map((name) => fs.promises.writeFile(name, name.repeat(100))));
  await fs.promises.rename('tree/deep', 'tree/moved');
  fs.copyFileSync('tree/moved/7', 'copy');
  fs.symlinkSync('copy', 'link');
  console.log(fs.readdirSync('tree/moved').length, fs.statSync('link').size);
  fs.rmSync('tree', { recursive: true });
  await fs.promises.readFile('tree').catch((error) => console.log(error.message));
}

async function streams() {
  const child = spawn('seq', ['300000']);
  await pipeline(child.stdout, zlib.createGzip(), fs.createWriteStream('numbers.gz'));
  const text = execFileSync('gzip', ['-dc', 'numbers.gz'], { maxBuffer: 1 << 24 });
  console.log(crypto.createHash('sha256').update(text).digest('hex'));
}

async function children() {
  fs.writeFileSync('echo.js', "process.once('message', (m) => process.send({ echo: m }));");
  const echo = fork('echo.js');
  echo.send('hello');
  console.log((await once(echo, 'message'))[0]);

  const sleeper = spawn('sleep', ['100']);
  sleeper.kill('SIGTERM');
  console.log(await once(sleeper, 'exit'));
  console.log((await once(spawn('./absent'), 'error'))[0].code);
}

async function workers() {
  const counter = new Int32Array(new SharedArrayBuffer(4));
  const code = `const { workerData } = require('worker_threads');
    for (let i = 0; i < 100000; i++) Atomics.add(workerData, 0, 1);`;
  const start = () => once(new Worker(code, { eval: true, workerData: counter }), 'exit');
  console.log(await Promise.all([start(), start(), start()]), counter[0]);
}

async function signals() {
  const keepAlive = setInterval(() => {}, 1000);
  const caught = once(process, 'SIGUSR2');
  process.kill(process.pid, 'SIGUSR2');
  console.log((await caught)[0], await timers.setTimeout(10, 'slept'));
  clearInterval(keepAlive);
}

// V8 catches a read beyond WebAssembly's memory as a fault, and goes on from its handler.
function webAssembly() {
  const exportsLoad = Buffer.from(
    '0061736d0100000001060160017f017f030201000503010001070801046c6f616400000a0901070020002802000b',
    'hex');
  const { load } = new WebAssembly.Instance(new WebAssembly.Module(exportsLoad)).exports;
  try {
    console.log(load(0));
    load(1 << 20);
  } catch (error) {
    console.log(error.message);
  }
}

(async () => {
  for (const part of [files, streams, children, workers, signals, webAssembly]) await part();
  console.log('done');
})();
