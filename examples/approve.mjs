// Runs shell commands in one sandbox, and answers its questions: yes to one host, and no to all else.
//
//     npm install ./paddock-0.1.0.tgz      (made by `npm pack` in sdk/node)
//     node approve.mjs example.com:443 'curl -sS https://example.com/' 'cat ~/.ssh/id_ed25519'
import { once } from "node:events";

import { Sandbox } from "paddock";

const [approved, ...scripts] = process.argv.slice(2);

const sandbox = await Sandbox.open({
  options: { network: "locked" },
  approve({ kind, target }) {
    const yes = kind === "connect" && target === approved;
    console.log(`asked about ${target}: ${yes ? "yes" : "no"}`);
    return yes ? "run" : "no";
  },
});

try {
  for (const script of scripts) {
    const child = sandbox.spawn("sh", ["-c", script], { stdio: ["ignore", "pipe", "ignore"] });
    child.stdout.pipe(process.stdout, { end: false });
    const [code, signal] = await once(child, "close");
    console.log(`status ${code ?? signal}`);
  }
} finally {
  await sandbox.close();
}
