// What the server last said. Views read it with `use`, which also asks again once an answer is too old.

const answers = new Map();

/** `root` is the project's folder. `news` is { kind, text }, for what an action has to say once its view is gone. */
export const page = { redraw() {}, root: null, trouble: null, news: null };
export const cautions = new Map(); // by loop: what its start warned of, such as billing per token

/** With `body` it is a POST. The server carries out a POST with the same `key` only once. */
export async function call(path, body, key) {
  const headers = { "content-type": "application/json", ...(key && { "idempotency-key": key }) };
  const response = await fetch(`api/${path}`, body && { method: "POST", headers, body: JSON.stringify(body) }).catch(
    () => null,
  );
  if (!response && key) throw new Error("No reply came. Press again: if it did arrive, it is not done twice.");
  if (!response || response.status === 403) {
    page.trouble = "The dashboard has been closed, so this page is out of date. Loops go on without it.";
    throw new Error("The dashboard does not answer. Run `loop-engineer gui` and open the address that it prints.");
  }
  page.trouble = null;
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw Object.assign(new Error(answer?.error ?? "The dashboard failed. Its terminal says why."), {
    option: answer?.option,
  });
}

/** Returns { data, error }. `version` is anything whose change makes the answer stale. */
export function use(path, { seconds = Infinity, version } = {}) {
  if (!answers.has(path)) answers.set(path, { stale: true, serial: 0 });
  const answer = answers.get(path);
  const old = Date.now() - answer.at >= 1000 * (answer.error ? Math.min(seconds, 3) : seconds);
  if (!answer.asking && (answer.stale || old || answer.version !== version)) {
    Object.assign(answer, { asking: true, stale: false, version, at: Date.now() });
    call(path)
      .then((data) => Object.assign(answer, { data, error: null, serial: answer.serial + 1 }))
      .catch((error) => Object.assign(answer, { data: page.trouble ? answer.data : null, error: error.message }))
      .finally(() => {
        answer.asking = false;
        page.redraw();
      });
  }
  return answer;
}

/** An ended loop changes only with its row of the list, or with the user's files, which cost more to look at. */
export function useLoop(id) {
  const row = answers.get("loops").data.loops.find((one) => one.loop === id);
  return use(loopPath(id), { seconds: row?.state === "running" ? 0.9 : 10, version: `${row?.state} ${row?.updated}` });
}

export function expire(pattern) {
  for (const [path, answer] of answers) answer.stale ||= pattern.test(path);
}

export const loopPath = (id) => `loops/${encodeURIComponent(id)}`;
export const batchPath = (id) => `batches/${encodeURIComponent(id)}`;
export const loopLink = (id, tab = "") => `#/loop/${encodeURIComponent(id)}${tab && `/${tab}`}`;
export const batchLink = (id) => `#/batch/${encodeURIComponent(id)}`;
