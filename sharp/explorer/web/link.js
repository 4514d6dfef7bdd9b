// Whether the session still answers. A stopped kernel or a suspended server never says so.

const BEAT_MS = 2000;
/** The beats without an answer after which the link is lost. Fewer would trip on a busy machine. */
const PATIENCE = 3;
/** From then on it asks only once in this many, since questions pile up behind a running cell. */
const RARELY = 10;

export class Link {
  #unanswered = 0;

  /** `ask` makes the session answer, and `advice` is shown once it doesn't. */
  constructor(store, ask, advice) {
    this.store = store;
    this.timer = setInterval(() => {
      if (document.hidden) return;
      const missed = this.#unanswered++;
      if (missed === PATIENCE && !this.isLost) this.lose(advice);
      if (missed < PATIENCE || missed % RARELY === 0) ask();
    }, BEAT_MS);
  }

  get isLost() {
    return Boolean(this.store.state.link?.lost);
  }

  hear() {
    this.#unanswered = 0;
    if (this.isLost) this.store.set("link", { lost: null });
  }

  lose(advice) {
    this.store.set("link", { lost: advice });
  }

  release() {
    clearInterval(this.timer);
  }
}

/** Puts controls that need the session out of use while it doesn't answer. */
export function needsLink(store, element) {
  store.on("link", ({ link }) => (element.inert = Boolean(link.lost)));
  return element;
}
