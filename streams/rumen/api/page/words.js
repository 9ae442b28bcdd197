// The API's names for things, in ordinary words.

const NAMES = {
  disk: "Disk",
  store: "Database",
  source: "Memory table",
  broker: "Kafka",
  connector: "Debezium",
  workers: "Workers",
  writer: "Model",
  embedder: "Embedder",
  capture: "Capture",
  route: "Routing",
  live: "New memories",
  bulk: "Imports",
  gate: "Model queue",
  calls: "Model calls",
  parked: "On hold",
  extract: "Reading",
  index: "Indexing",
  relate: "Comparing",
  synthesize: "Writing",
  surface: "Publishing",
  links: "Linking",
  withdraw: "Removing",
  stamp: "Marking a session read",
  promote: "Accepting a proposal",
  reinforce: "Counting recalls",
  graph: "Finding facts",
};

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Of a service, a stage or a pass. */
export const nameOf = (stage) => NAMES[stage] ?? capitalised(stage);

/** In the order in which they are listed. */
export const KINDS = {
  lesson: { one: "Lesson", many: "Lessons", meaning: "It came up in several projects, or again later" },
  change: { one: "Change", many: "Changes", meaning: "A later memory contradicts an earlier one" },
  duplicate: { one: "Duplicate", many: "Duplicates", meaning: "One event, told twice" },
};
