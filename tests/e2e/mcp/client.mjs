// The scenes of tests/e2e/mcp.c, played with the official SDK's client. The argument names one.
import assert from "node:assert/strict";
import { execSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const clients = [];
const host = (command) => execSync(command, { encoding: "utf8" });

async function until(condition) {
	while (!(await condition())) await sleep(20);
}

async function serve(...options) {
	const client = new Client({ name: "test", version: "1" });
	const args = ["mcp", "--lane", "off", ...options];
	const transport = new StdioClientTransport({ command: "turret", args, env: process.env });

	await client.connect(transport);
	clients.push(client);

	async function call(failed, name, given) {
		const result = await client.callTool({ name, arguments: given });
		const text = result.content.map((item) => item.text).join("");

		assert.equal(result.isError ?? false, failed, text);
		return { text, ...result.structuredContent };
	}

	return {
		client,
		pid: transport.pid,
		call: (name, given) => call(false, name, given),
		text: async (name, given) => (await call(false, name, given)).text,
		run: (command, more) => call(false, "run", { command, ...more }),
		fails: async (name, given, why) => assert.match((await call(true, name, given)).text, why),
	};
}

const isSleeping = async (box) => (await box.run("pgrep -x sleep")).status === 0;

async function commands() {
	const box = await serve("--env", "GIVEN=yes");
	const { tools } = await box.client.listTools();

	assert.equal(box.client.getServerVersion().name, "turret");
	assert.ok(box.client.getInstructions().includes(process.cwd()));
	assert.equal(
		tools.map((tool) => tool.name).join(" "),
		"run job_output job_stop read_file write_file edit_file list_files diff snapshot roll_back",
	);
	assert.deepEqual(await box.run("[[ -n $BASH ]] && echo $GIVEN $PWD; echo bad >&2; exit 3"), {
		text: `yes ${process.cwd()}\n[standard error]\nbad\n[exit status 3]`,
		running: false,
		status: 3,
		timed_out: false,
		stdout: `yes ${process.cwd()}\n`,
		stderr: "bad\n",
		bytes_left_out: 0,
	});
	await box.run("mkdir sub");
	assert.equal((await box.run("basename $PWD; cat", { folder: "sub", input: "é" })).stdout, "sub\né");
	assert.equal((await box.run("cat", { timeout: null })).status, 0);
	assert.equal((await box.run(String.raw`printf '\033[2J\0\377'`)).stdout, String.raw`\x1b[2J\x00\xff`);
	await box.fails("run", { command: "true", folder: "missing" }, /cannot enter .*missing/);

	const flood = await box.run("echo first; yes | head -c 20000000; echo last");

	assert.match(flood.stdout, /^first\n(y\n)+\n\[19967243 bytes are left out here\]\n[y\n]+last\n$/);
	assert.equal(flood.bytes_left_out, 19967243);

	const late = await box.run("echo begun; sleep 600", { timeout: 0.5 });

	assert.deepEqual([late.status, late.timed_out], [124, true]);
	assert.deepEqual(fs.readdirSync("."), []);
}

async function jobs() {
	const box = await serve();
	const script = "mkfifo /tmp/go; echo one; read word </tmp/go; echo $word; exit 7";
	const { job, running, stdout } = await box.run(script, { background: true });
	let seen = stdout;

	assert.equal(running, true);
	await until(async () => (seen += (await box.call("job_output", { job })).stdout) === "one\n");

	const waiting = box.call("job_output", { job, wait: 600 });

	await box.run("echo two >/tmp/go");
	assert.equal((await waiting).text, "two\n[exit status 7]");
	await box.fails("job_output", { job }, /there is no job/);

	const sleeper = await box.run("sleep 600; true", { background: true });

	assert.equal((await box.call("job_output", { job: sleeper.job, wait: 0.01 })).running, true);
	assert.equal((await box.call("job_stop", { job: sleeper.job })).status, 143);

	const stop = new AbortController();
	const request = { name: "run", arguments: { command: "sleep 600" } };
	const cancelled = box.client.callTool(request, undefined, { signal: stop.signal });

	await until(() => isSleeping(box));
	stop.abort();
	await assert.rejects(cancelled);
	await until(async () => !(await isSleeping(box)));

	for (let i = 0; i < 32; i++) await box.run("exec sleep 600", { background: true });
	await box.fails("run", { command: "true" }, /32 commands are running/);
}

async function files() {
	host("echo old >kept; chmod 750 kept; ln -s kept link");

	const box = await serve("--ro", "/usr/share");
	const long = "€".repeat(30000);

	await box.call("write_file", { path: "new/deep/file", content: "a b a\n" });
	await box.fails("edit_file", { path: "new/deep/file", old_text: "a", new_text: "c" }, /2 times/);
	await box.fails("edit_file", { path: "new/deep/file", old_text: "z", new_text: "c" }, /not in/);
	await box.call("edit_file", { path: "new/deep/file", old_text: "a", new_text: "aa", all: true });
	await box.call("edit_file", { path: "link", old_text: "old", new_text: "new" });
	assert.equal((await box.run("cat new/deep/file kept; stat -c %a kept")).stdout, "aa b aa\nnew\n750\n");
	assert.equal(await box.text("list_files", {}), "kept\t4\nlink -> kept\nnew/\n");
	assert.match(await box.text("diff", {}), /^-old\n\+new\n/m);
	assert.match(await box.text("diff", { stat: true }), /2 files changed/);
	assert.equal(host("cat kept; ls"), "old\nkept\nlink\n");

	await box.call("write_file", { path: "~/long", content: long });
	assert.equal(
		await box.text("read_file", { path: "~/long" }),
		long.slice(0, 21845) + "[There are 90000 bytes in all. For more, call again with offset 65535.]",
	);
	assert.equal(await box.text("read_file", { path: "~/long", offset: 65535 }), long.slice(21845));
	await box.run("seq 30000 >numbers; mkfifo /tmp/fifo; mkdir /tmp/many; cd /tmp/many; seq 1100 | xargs touch");
	assert.match(await box.text("diff", {}), /call again with offset 65536/);
	assert.match(await box.text("diff", { offset: 3 * 65536 }), /\+30000\n$/);
	assert.match(await box.text("list_files", { path: "/tmp/many" }), /more than these 1000/);

	await box.fails("read_file", { path: "missing" }, /missing: No such file/);
	await box.fails("read_file", { path: "kept", offset: 2 ** 53 - 1 }, /only 4 bytes/);
	await box.fails("read_file", { path: "/bin/sh" }, /binary/);
	await box.fails("read_file", { path: "/tmp/fifo" }, /Not a regular file/);
	await box.fails("read_file", { path: "new" }, /Is a directory/);
	await box.fails("list_files", { path: "kept" }, /Not a directory/);
	await box.fails("write_file", { path: "/usr/share/file", content: "" }, /Read-only/);

	await box.client.close();
	host("turret apply 2>&1");
	assert.equal(host("cat kept"), "new\n");
}

async function policy() {
	host("echo TOKEN=hunter2 >.env; echo hunter2 | tee private >~/note; mkdir -p ~/.config/turret");

	const box = await serve("--box", "b", "--hide", "private", "--timeout", "2s");

	await box.run("ln -s ~/note link");
	for (const path of [".env", "private", "link", "../home/note"])
		await box.fails("read_file", { path }, /No such file/);
	await box.run("echo mine | tee .env >private");
	assert.doesNotMatch(await box.text("diff", {}), /hunter2/);
	assert.equal((await box.run("sleep 600", { timeout: 600 })).timed_out, true);
	await box.fails("run", { command: "true", allow: "example.test" }, /no argument 'allow'/);
	await assert.rejects(box.call("apply", {}), /no tool 'apply'/);
	assert.match(spawnSync("turret", ["mcp", "--box", "b"]).stderr.toString(), /is running already/);

	fs.writeFileSync(`${process.env.HOME}/.config/turret/policy.json`, '{"version": 1, "environment": ["WIDER=1"]}');
	host("turret stop --box b");
	assert.equal((await box.run("echo ${WIDER-no}")).stdout, "no\n");
	host("turret stop --box b && turret start --box b --lifetime 1m");
	assert.equal(host("turret run --box b printenv WIDER"), "1\n");
	await box.fails("run", { command: "true" }, /cannot be started again/);
	await box.client.close();
	host("turret stop --box b");
}

async function mistakes() {
	const box = await serve();

	await box.fails("run", {}, /'command' must be a string/);
	await box.fails("run", { command: "a\0b" }, /without NUL/);
	await box.fails("run", { command: "true", timeout: -1 }, /'timeout' must be a number/);
	await box.fails("read_file", { path: "a", offset: 1.5 }, /'offset' must be an integer/);
	await assert.rejects(box.client.listPrompts(), { code: -32601 });
	await assert.rejects(box.call("write_file", { path: "a", content: "\ud800" }), { code: -32700 });
	await assert.rejects(box.call("write_file", { path: "a", content: '"}'.repeat(3e6) }), /4 MiB at most/);
	await box.call("write_file", { path: "a", content: "x".repeat(4e6) });
	assert.equal((await box.run("wc -c <a")).stdout, "4000000\n");
}

async function killed() {
	const box = await serve();

	await box.run("echo kept >file; setsid sleep 600 >/dev/null 2>&1 &");
	await box.run("sleep 600", { background: true });
	assert.match(host("turret ls"), /busy/);
	process.kill(box.pid, "SIGKILL");
	await until(() => host("turret ls").includes("idle"));
	assert.match(host("turret diff"), /\+kept/);
}

async function snapshots() {
	host("turret run --box other sh -c 'echo foreign >file' 2>&1 && turret snapshot --box other mcp.b.foreign");

	const box = await serve("--box", "b", "--setup", "echo ready >/tmp/set-up");

	await box.run("echo first | tee file >/tmp/file");
	await box.call("snapshot", { name: "one" });
	await box.run("echo second >file; rm /tmp/file; touch more");
	await box.call("snapshot", { name: "two" });
	await box.fails("snapshot", { name: "two" }, /choose another/);
	await box.fails("snapshot", { name: "../up" }, /letters, digits/);
	await box.fails("roll_back", { name: "foreign" }, /only these: one two $/);

	const { job } = await box.run("sleep 600", { background: true });

	await box.call("roll_back", { name: "one" });
	assert.equal((await box.call("job_output", { job })).status, 137);
	assert.equal((await box.run("cat file /tmp/file /tmp/set-up; ls")).stdout, "first\nfirst\nready\nfile\n");
	await box.call("roll_back", { name: "two" });
	assert.match(await box.text("diff", {}), /\+second/);
	assert.equal(await box.text("list_files", {}), "file\t7\nmore\t0\n");
}

try {
	await { commands, jobs, files, policy, mistakes, killed, snapshots }[process.argv[2]]();
} finally {
	await Promise.all(clients.map((client) => client.close()));
}
console.log("done");
