// Shows the view that the address names. A view has `load`, which asks the API, and `draw`, which does not.

import * as catalog from "./catalog/view.js";
import * as consolidate from "./consolidate/view.js";
import * as cost from "./cost/view.js";
import * as plan from "./plan/view.js";
import * as statements from "./statements/view.js";
import * as whatIf from "./what-if/view.js";
import { byId } from "./common/dom.js";
import { otherLanguage, switchLanguage, t, translatePage } from "./common/language.js";
import { askForToken, onTokenChange } from "./common/token.js";

const VIEWS = { cost, catalog, statements, plan, consolidate, "what-if": whatIf };

function currentName() {
  const name = location.hash.slice(1);
  return Object.hasOwn(VIEWS, name) ? name : "cost";
}

function draw() {
  const current = currentName();
  translatePage();
  document.title = `${t(`${current}.title`)} · podplan`;
  byId("language").textContent = otherLanguage().name;
  byId("language").lang = otherLanguage().tag;
  for (const name of Object.keys(VIEWS)) {
    byId(`${name}-view`).hidden = name !== current;
    document.querySelector(`nav a[href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
  }
  VIEWS[current].draw();
}

function open() {
  draw();
  VIEWS[currentName()].load();
}

byId("language").addEventListener("click", () => {
  switchLanguage();
  draw();
});
byId("token-open").addEventListener("click", () => askForToken(VIEWS[currentName()].scope));
onTokenChange(open);
addEventListener("hashchange", open);
open();
