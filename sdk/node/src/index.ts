import { native } from "./native.js";

export type { Answer, Decision, LogLine, Notice, Question, SandboxEvent, Settled } from "./events.js";
export { type Action, check, decide, type PolicyOptions } from "./policy.js";
export type { SandboxProcess, SandboxProcessWithPipes, Signal, SpawnOptions, Stdio } from "./process.js";
export { type Approver, Sandbox, type SandboxOptions } from "./sandbox.js";

/** The release of libpaddock that is loaded. */
export const version = native.version;
