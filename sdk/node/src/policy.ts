// A policy is only described here. The supervisor loads it, on top of the same layers as for `paddock run`.
import { type Decision, decisionOf } from "./events.js";
import { native, numberOf, rejectUnknown, type Row } from "./native.js";

export interface PolicyOptions {
  /** Where the sandbox starts, which selects the workspace. */
  cwd?: string;
  /** What a policy file would hold: YAML, or an object such as `{ version: 1, files: { hide: ["*.pem"] } }`. */
  policy?: string | object;
  /** Options of `paddock run`, less their dashes: `{ allow: ["example.com"], review: true }`. */
  options?: Record<string, boolean | string | number | readonly (string | number)[]>;
  /** paddock's own environment, in place of this process's. Commands get only what the policy passes. */
  env?: NodeJS.ProcessEnv;
  /** The absolute path of `paddock`, if not the one that was installed with the library. */
  supervisor?: string;
}

/** The subject is a path, a path, "HOST:PORT", or "METHOD URL" with perhaps a newline and the body. */
export type Action = "read" | "write" | "connect" | "request";

/** @internal */
export function actionNumber(action: Action): number {
  return numberOf(action, ["read", "write", "connect", "request"]);
}

/** @internal */
export function policyRows(given: PolicyOptions): Row[] {
  const { cwd, policy, options = {}, env = process.env, supervisor, ...rest } = given;
  const variables = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const rows: Row[] = [["environment", ...variables]];

  rejectUnknown(rest);
  if (cwd !== undefined) rows.push(["directory", cwd]);
  if (supervisor !== undefined) rows.push(["supervisor", supervisor]);
  for (const [name, values] of Object.entries(options)) {
    for (const value of [values].flat()) {
      if (value === true) rows.push(["option", name]);
      else if (value !== false) rows.push(["option", name, typeof value === "number" ? String(value) : value]);
    }
  }
  if (policy !== undefined) rows.push(["text", typeof policy === "string" ? policy : JSON.stringify(policy)]);
  return rows;
}

/** Rejects with the reason if the policy cannot be loaded. It starts no sandbox. */
export async function check(options: PolicyOptions = {}): Promise<void> {
  await native.check(policyRows(options));
}

/** As `paddock why`. It starts no sandbox, and contacts nothing. */
export async function decide(action: Action, subject: string, options: PolicyOptions = {}): Promise<Decision> {
  return decisionOf(await native.consult(policyRows(options), actionNumber(action), subject));
}
