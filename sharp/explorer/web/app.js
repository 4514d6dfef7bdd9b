// The whole explorer, in a shadow root so that it and a notebook can't restyle each other.

import { fill, h, write } from "./dom.js";
import { dynamicsPanel } from "./dynamics.js";
import { featurePanel, layoutPanel } from "./features.js";
import { header } from "./header.js";
import { legendPanel } from "./legend.js";
import { needsLink } from "./link.js";
import { orderPanel } from "./order.js";
import { Plot } from "./plot.js";
import { selectionPanel } from "./selection.js";
import { shapePanel } from "./shapes.js";
import { stage } from "./stage.js";
import { Store } from "./store.js";
import { decode } from "./wire.js";

import { controlsCss } from "./controls.css";
import { layoutCss } from "./layout.css";
import { panelsCss } from "./panels.css";
import { stageCss } from "./stage.css";
import { themeCss } from "./theme.css";

const KEY_NAMES = { " ": "Space", "=": "+" };

export class App {
  #ending = new AbortController();
  #sides = [h("aside.steering"), h("aside.reading")];
  #forgetPanels = null;

  /** `send` takes a command. `embedded` is for a notebook, whose keys and theme come first. */
  constructor(host, send, { embedded = false } = {}) {
    const [sheet, shadow] = [new CSSStyleSheet(), host.attachShadow({ mode: "open" })];
    // The layout is last, so that its rules for narrow windows win.
    sheet.replaceSync(themeCss + controlsCss + stageCss + panelsCss + layoutCss);
    shadow.adoptedStyleSheets = [sheet];
    const waiting = h("p.waiting", {}, "Connecting…");
    this.root = shadow.appendChild(
      h(embedded ? ".app.embedded" : ".app", { tabindex: -1 }, waiting),
    );
    this.store = new Store(send);
    this.embedded = embedded;
    this.#followTheme();
    this.store.on("look", ({ look }) => (this.root.dataset.theme = look.dark ? "dark" : "light"));
    this.store.on("link", ({ link }) => link.lost && write(waiting, link.lost));
    this.store.on("about", () => (this.plot ? this.#fillPanels() : this.#build()));
    (embedded ? host : window).addEventListener("keydown", (event) => this.#press(event));
    host.explorer = this;
  }

  take(buffer) {
    this.store.receive(decode(buffer));
  }

  release() {
    this.#ending.abort();
    this.plot?.release();
  }

  #build() {
    const { store } = this;
    const { live, dims, look } = store.state.about;
    store.set("look", { tool: live || dims === 3 ? "move" : "pan", ...look });
    // The status changes with every frame, and few controls care for more than its task.
    store.on(
      "status",
      ({ status, task }) => status.task !== task?.name && store.set("task", { name: status.task }),
    );
    this.plot = new Plot(store);
    const panels = needsLink(store, h(".panels", {}, live && this.#sides[0], this.#sides[1]));
    const parts = [header(store), stage(store, this.plot, this), panels];
    this.#fillPanels();
    fill(this.root, h(live ? ".frame" : ".frame.fixed", {}, parts));
  }

  /** Again whenever the labels change, since the columns and the features may change with them. */
  #fillPanels() {
    const [{ store }, [steering, reading]] = [this, this.#sides];
    const focused = this.root.getRootNode().activeElement?.ariaLabel;
    this.#forgetPanels?.();
    this.#forgetPanels = store.scope(() => {
      const { live } = store.state.about;
      const of = (...panels) => panels.map((panel) => panel(store));
      if (live) fill(steering, of(shapePanel, layoutPanel, featurePanel));
      fill(reading, of(legendPanel, selectionPanel), live && of(orderPanel, dynamicsPanel));
    });
    [...this.root.querySelectorAll("select")].find((each) => each.ariaLabel === focused)?.focus();
  }

  #followTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const follow = () => {
      const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
      const dark = vscodeThemeKind
        ? !vscodeThemeKind.includes("light")
        : jpThemeLight
          ? jpThemeLight === "false"
          : system.matches;
      this.store.set("look", { dark });
    };
    const watcher = new MutationObserver(follow);
    watcher.observe(document.body, {
      attributeFilter: ["data-jp-theme-light", "data-vscode-theme-kind"],
    });
    system.addEventListener("change", follow, { signal: this.#ending.signal });
    this.#ending.signal.addEventListener("abort", () => watcher.disconnect());
    follow();
  }

  /** A key presses the button that names it as its shortcut. */
  #press(event) {
    const [target] = event.composedPath();
    if (this.embedded) event.stopPropagation();
    if (!this.plot || event.defaultPrevented || event.altKey) return;
    if (target.matches?.("select, input:not([type=range], [type=checkbox])")) return;
    const key = KEY_NAMES[event.key] ?? event.key.toUpperCase();
    if ((event.ctrlKey || event.metaKey) && (key !== "Z" || event.shiftKey)) return;
    if (key === "Space" && target.matches?.("button, [type=checkbox]")) return;
    if (key === "ESCAPE") return this.store.select(() => false);
    const button = [...this.root.querySelectorAll("[aria-keyshortcuts]")].find(
      (each) => each.getAttribute("aria-keyshortcuts") === key,
    );
    if (!button) return;
    event.preventDefault();
    button.click();
  }
}
