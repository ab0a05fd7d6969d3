// What a person has typed and not yet sent. It outlasts a reload, and holds only the fields that they changed.

import { call, expire, page } from "./store.js";

const drafts = new Map();
const CHANGEABLE = /^(loops|batches)(\/[^/]+(\/(files|report|limits|plan))?)?$/;

class Draft {
  error = null; // an Error, with the `option` at fault if there is one
  busy = null; // the name of the button whose request is under way

  constructor(name) {
    this.id = encodeURIComponent(name);
    this.place = `loop-engineer ${page.root} ${name}`;
    Object.assign(
      this,
      { values: {}, key: null },
      orNull(() => JSON.parse(localStorage.getItem(this.place))),
    );
  }

  /** `undefined` takes a field back to its default. */
  set(name, value) {
    this.values[name] = value;
    this.error = null;
    this.#save();
    page.redraw();
  }

  clear() {
    Object.assign(this, { values: {}, key: null, error: null });
    orNull(() => localStorage.removeItem(this.place));
  }

  /** Runs `request(post)`, and clears the draft if that succeeds. Returns its answer, or null. */
  async send(button, request, { keep = false } = {}) {
    if (this.busy) return null;
    Object.assign(this, { busy: button, error: null, key: this.key ?? crypto.randomUUID() });
    this.#save();
    page.redraw();
    try {
      const answer = await request((path, body = {}) => call(path, body, !keep && this.key));
      if (!keep) this.clear();
      return answer;
    } catch (error) {
      this.error = error;
      return null;
    } finally {
      this.busy = null;
      expire(CHANGEABLE);
      setTimeout(() => {
        page.redraw();
        if (this.error) document.getElementById(`${this.id}-${this.error.option}`)?.focus();
      });
    }
  }

  #save() {
    orNull(() => localStorage.setItem(this.place, JSON.stringify({ values: this.values, key: this.key })));
  }
}

/** A browser may refuse storage. A draft then lasts as long as the page. */
function orNull(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export const draftOf = (name) => drafts.get(name) ?? drafts.set(name, new Draft(name)).get(name);
