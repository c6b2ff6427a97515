// The parts of the server's replies that the console reads. What a graph stores is `unknown`.
import type { JsonObject } from "./json";

export interface Thread {
  thread_id: string;
  status: "idle" | "busy" | "interrupted" | "error";
  updated_at: string;
}
export const THREAD_MEMBERS = ["thread_id", "status", "updated_at"];

export interface Run {
  run_id: string;
  thread_id: string;
  user_id: string | null;
  graph_id: string;
  status: string;
  created_at: string;
  error?: { message: string };
}
export interface RunPage {
  runs: Run[];
  cursor: string | null;
}

export interface Checkpoint {
  id: string;
  parent: string | null;
  run_id: string | null;
  step: number;
  source: "input" | "loop" | "update" | "fork";
  created_at: string;
  next: string[];
  stopped?: "question" | "error";
}

export interface Outline {
  checkpoints: Checkpoint[];
  run_by_client: boolean;
  graph_id: string | null;
  assistant_id: string | null;
  user_id: string | null;
  active_run_id: string | null;
}

export interface Change {
  path: string;
  before?: unknown;
  after?: unknown;
  lines?: string[];
}
export interface Interrupt {
  id: string;
  value: unknown;
}

export interface Inspection {
  state: {
    checkpoint_id: string;
    values: JsonObject;
    next: string[];
    metadata: JsonObject;
    interrupts: Interrupt[];
    tasks: { error: string | null }[];
  };
  omitted: Record<string, number>;
  changes: Change[];
}

export interface Call {
  kind: string;
  ms: number;
  request: unknown;
  result: unknown;
  system?: unknown;
  messages?: unknown[];
  messages_omitted?: number;
  items?: Item[];
  error?: { message: string };
}
interface Task {
  id: string;
  node: string | null;
  ms: number;
  status: string;
  calls: Call[];
  question?: unknown;
  error?: { message: string };
}
export interface Step {
  step: number;
  checkpoint_ns: string;
  checkpoint_id: string | null;
  result_checkpoint_id: string | null;
  tasks: Task[];
}
export interface StepPage {
  steps: Step[];
  next_offset: number | null;
  input_tokens: number;
  output_tokens: number;
}

export interface Item {
  namespace: string[];
  key: string;
  value: JsonObject | null;
  version: number;
  updated_at: string;
  thread_id?: string;
  run_id?: string;
  job_id?: string;
  score?: number;
}

export interface Job {
  job_id: string;
  kind: string;
  namespace: string[];
  thread_id: string | null;
  updated_at: string;
  attempts: number;
  error: { message: string } | null;
}
