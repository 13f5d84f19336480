// The cases of test_sdk_node.py, which has started the servers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readdirSync, readFileSync } from "node:fs";
import { buffer, text } from "node:stream/consumers";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";

import { check, decide, Sandbox, version } from "paddock";

const shared = await Sandbox.open({ options: { allow: ["listed.example"] } });
after(() => shared.close());

const sh = (script, options = {}, sandbox = shared) => sandbox.spawn("sh", ["-c", script], options);
const closing = (child) => new Promise((resolve) => child.on("close", (...ending) => resolve(ending)));
const fetchIn = (sandbox, name) => text(sh(`curl -sf https://${name}.example/`, {}, sandbox).stdout);

async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

test("the version is paddock's", () => {
  assert.equal(`paddock ${version}\n`, execFileSync("paddock", ["--version"], { encoding: "utf8" }));
});

test("streams, and events in the order of child_process", async () => {
  const child = sh('tr a-z A-Z; echo "$PWD $WORD" >&2; exit 3', { cwd: "/tmp", env: { WORD: "é b" } });
  const seen = [];
  for (const name of ["spawn", "exit", "close"]) child.on(name, (...values) => seen.push([name, ...values]));
  child.stdin.end("abc");
  const [out, err] = await Promise.all([text(child.stdout), text(child.stderr), closing(child)]);
  assert.deepEqual([out, err], ["ABC", "/tmp é b\n"]);
  assert.deepEqual(seen, [["spawn"], ["exit", 3, null], ["close", 3, null]]);
  assert.equal(child.kill(), false);
});

test("megabytes pass both ways, and a file can be a stream", async () => {
  const bytes = Buffer.alloc(4 << 20, "0123456");
  const child = shared.spawn("cat");
  child.stdin.end(bytes);
  assert.ok((await buffer(child.stdout)).equals(bytes));

  const file = openSync("written", "w");
  const quiet = sh("cat; echo to a file", { stdio: ["ignore", file, "ignore"] });
  assert.deepEqual([quiet.stdin, quiet.stdout, await closing(quiet)], [null, null, [0, null]]);
  closeSync(file);
  assert.equal(readFileSync("written", "utf8"), "to a file\n");
});

test("more commands wait at once than libuv has threads, and none leaks a descriptor", async () => {
  const count = () => readdirSync("/proc/self/fd").length;
  const before = count();
  const children = Array.from({ length: 12 }, (_, n) => sh(`read x; echo unread; exit ${n}`));
  await Promise.all(children.map((child) => once(child, "spawn")));
  for (const [n, child] of [...children.entries()].reverse()) {
    child.stdin.write("\n");
    assert.deepEqual(await closing(child), [n, null]);
  }
  for (let tries = 0; count() > before && tries < 1000; tries++) await sleep(10);
  assert.ok(count() <= before);
});

test("a command that cannot start is an error event", async () => {
  const child = shared.spawn("no-such-program");
  const closed = closing(child);
  await assert.rejects(once(child, "spawn"), { code: "ENOENT", message: /no-such-program/ });
  assert.deepEqual(await closed, [-2, null]);
});

test("kill, abort and timeout", async () => {
  const killed = shared.spawn("sleep", ["1000"]);
  assert.ok(killed.kill("SIGKILL"));
  assert.deepEqual(await closing(killed), [null, "SIGKILL"]);

  const controller = new AbortController();
  const aborted = sh("sleep 1000 & echo ready; wait", { signal: controller.signal });
  const [error, closed] = [once(aborted, "error"), closing(aborted)];
  await once(aborted.stdout, "data");
  controller.abort("enough");
  assert.deepEqual([(await error)[0].name, (await error)[0].cause], ["AbortError", "enough"]);
  assert.deepEqual(await closed, [null, "SIGTERM"]);

  await assert.rejects(once(sh("touch ran", { signal: controller.signal }), "close"), { name: "AbortError" });
  assert.deepEqual(await closing(shared.spawn("sleep", ["1000"], { timeout: 1 })), [null, "SIGTERM"]);
  assert.ok(!existsSync("ran"));
});

test("close comes though the output is paused, or held by what the command left", async () => {
  const paused = sh("echo one; read x; echo two");
  await once(paused.stdout, "data");
  paused.stdout.pause();
  paused.stdin.end("\n");
  assert.deepEqual(await closing(paused), [0, null]);

  const controller = new AbortController();
  const held = sh("sleep 1000 &", { signal: controller.signal });
  const closed = closing(held);
  await once(held, "exit");
  controller.abort();
  assert.deepEqual(await closed, [0, null]);

  const late = new AbortController();
  const unread = sh("head -c 60000 /dev/zero", { signal: late.signal });
  unread.stdout.on("readable", () => undefined);
  await once(unread, "exit");
  late.abort();
  assert.equal((await buffer(unread.stdout)).length, 60000);

  for (const pty of [undefined, { rows: 24, columns: 80 }]) {
    const enough = new AbortController();
    const chatty = sh("trap '' HUP; echo left; yes &", { signal: enough.signal, pty });
    chatty.stdout.on("readable", () => undefined);
    await once(chatty, "exit").then(() => enough.abort());
    assert.match(await text(chatty.stdout), /left/);
  }
});

test("a pty", async () => {
  const script = "stty raw -echo; stty size; head -c 100000 | wc -c; stty size >&2; seq 50000";
  const child = sh(script, { pty: { rows: 30, columns: 100 } });
  const closed = closing(child);
  let shown = "";
  for await (const chunk of child.stdout) {
    const was = shown;
    shown += chunk;
    if (was.includes("\n") || !shown.includes("\n")) continue;
    child.resize(40, 120);
    child.stdin.write("x".repeat(100000));
  }
  const numbers = Array.from({ length: 50000 }, (_, n) => `${n + 1}\n`).join("");
  assert.ok(shown === `30 100\n100000\n40 120\n${numbers}`, `${shown.slice(0, 40)}...${shown.slice(-20)}`);
  assert.deepEqual(await closed, [0, null]);
});

test("a pty's last output is not lost while this process is busy", async () => {
  const child = sh("read x; printf %08000d 7; exec <&- >&- 2>&-; touch done", { pty: { rows: 1, columns: 1 } });
  const shown = text(child.stdout);
  child.stdin.write("\n");
  await once(child.stdout, "readable"); // the echo
  execFileSync("sh", ["-c", "until [ -e done ] && ! pgrep -f '%0[8]000d'; do sleep 0.01; done"]);
  assert.ok((await shown) === `\r\n${"7".padStart(8000, "0")}`);
});

test("decisions, with a sandbox and without", async () => {
  assert.equal(await fetchIn(shared, "listed"), "hello from listed.example\n");
  assert.equal((await shared.decide("connect", "listed.example:443")).allowed, true);
  const denial = await decide("connect", "listed.example:443");
  assert.deepEqual([denial.allowed, denial.cure], [false, "--allow listed.example"]);
  const policy = { version: 1, files: { hide: ["README.md"] } };
  assert.equal((await decide("read", "README.md", { policy })).allowed, false);
  assert.equal((await decide("read", "README.md")).allowed, true);
  assert.equal((await decide("read", "HEAD", { cwd: ".git" })).target, `${process.cwd()}/.git/HEAD`);
});

test("bad input names its cause", async () => {
  await assert.rejects(check({ policy: "version: 1\nfile: {}" }), { code: "EINVAL", message: /"files"/ });
  await assert.rejects(Sandbox.open({ options: { revew: true } }), /--review/);
  await assert.rejects(Sandbox.open({ hide: ["secrets"] }), /no option "hide"/);
  await assert.rejects(Sandbox.open({ options: { hide: "a\0b" } }), /NUL/);
  await assert.rejects(Sandbox.open({ options: { hide: undefined } }), TypeError);
  await assert.rejects(Sandbox.open({ supervisor: "/absent" }), { code: "ENOENT" });
  await assert.rejects(shared.decide("execute", "x"), TypeError);
  assert.throws(() => shared.spawn("echo", ["a\0b"]), /NUL/);
  assert.throws(() => shared.spawn("echo", [], { shell: true }), /no option "shell"/);
  assert.throws(() => shared.spawn("echo", [], { stdio: "inherit" }), TypeError);
});

test("approvals, and the events to their end", async () => {
  let tell;
  const lateIsAsked = new Promise((resolve) => (tell = resolve));
  const sandbox = await Sandbox.open({
    async approve({ target }, settled) {
      if (target.startsWith("broken")) throw new Error("the approver broke");
      if (!target.startsWith("late")) return target.startsWith("yes") ? "run" : "no";
      tell(settled);
      await once(settled, "abort");
      return "run";
    },
  });
  const [events, errors] = [collect(sandbox.events()), []];
  sandbox.on("error", (error) => errors.push(error.message));
  assert.equal(await fetchIn(sandbox, "yes"), "hello from yes.example\n");
  assert.equal((await sandbox.decide("connect", "yes.example:443")).verdict, "allow");
  assert.equal(await fetchIn(sandbox, "no"), "");
  assert.equal(await fetchIn(sandbox, "broken"), "");
  const late = fetchIn(sandbox, "late");
  const settled = await lateIsAsked;
  await sandbox.close();

  assert.deepEqual([await late, settled.aborted, errors], ["", true, ["the approver broke"]]);
  const targets = (await events).filter(({ type }) => type === "question").map(({ target }) => target);
  assert.deepEqual(targets, ["yes", "no", "broken", "late"].map((name) => `${name}.example:443`));
  assert.ok((await events).some(({ target, allowed }) => target === "no.example:443" && allowed === false));
  await assert.rejects(once(sandbox.spawn("true"), "spawn"), { code: "ESRCH" });
  assert.deepEqual(await collect(sandbox.events()), []);
  await sandbox.close();
});

test("a sandbox that is stopped from outside closes", async () => {
  const sandbox = await Sandbox.open();
  const [closed, child] = [once(sandbox, "close"), sandbox.spawn("sleep", ["1000"])];
  const ended = closing(child);
  await once(child, "spawn");
  execFileSync("paddock", ["stop", sandbox.id]);
  assert.deepEqual([await closed, await ended], [[undefined], [null, "SIGTERM"]]);
});

test("a worker's sandbox ends with the worker", async () => {
  const code = `import(${JSON.stringify(import.meta.resolve("paddock"))}).then(async ({ Sandbox }) => {
    const sandbox = await Sandbox.open();
    const { parentPort } = await import("node:worker_threads");
    sandbox.spawn("sleep", ["1000"]).on("spawn", () => parentPort.postMessage(sandbox.id));
  })`;
  const worker = new Worker(code, { eval: true });
  const [id] = await once(worker, "message");
  const listed = () => execFileSync("paddock", ["ps"], { encoding: "utf8" }).includes(id);
  assert.ok(listed());
  await worker.terminate();
  assert.ok(!listed());
});
