// Numbers and times in words.

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const time = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const dayAndTime = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

export const count = (n, noun) => `${whole.format(n)} ${noun}${n === 1 ? "" : "s"}`;
export const clock = (when) => time.format(new Date(when));
export const date = (when) => dayAndTime.format(new Date(when));
export const shortCommit = (sha) => sha?.slice(0, 10);

export function duration(milliseconds) {
  const seconds = Math.round(Math.max(milliseconds, 0) / 1000);
  const minutes = Math.floor(seconds / 60);
  if (seconds < 60) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export const took = (from, to) => duration((to ? Date.parse(to) : Date.now()) - Date.parse(from));

export function ago(when) {
  const minutes = Math.floor((Date.now() - Date.parse(when)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h ago` : date(when);
}

export function totalUsage(usages) {
  const total = {};
  for (const [name, amount] of usages.flatMap((usage) => Object.entries(usage ?? {}))) total[name] = (total[name] ?? 0) + amount;
  return total;
}

export function tokens({ inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 }) {
  const all = inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens;
  return all ? `${compact.format(all)} tokens` : "";
}

export function cost({ costUsd }) {
  if (costUsd === undefined) return "";
  return costUsd > 0 && costUsd < 0.005 ? "<$0.01" : `$${costUsd.toFixed(2)}`;
}

// Tokens stand in for an unknown cost.
export const spent = (usage) => cost(usage) || tokens(usage);
