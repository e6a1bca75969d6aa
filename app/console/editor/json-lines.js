// Finds the line of a fault's path in JSON. The API gives lines for YAML, but only paths for JSON.

const TOKEN = /"([^"\\\n]*(?:\\.[^"\\\n]*)*)"(\s*:)?|[{}[\],\n]/g;

/** Returns a function from a path to the line of that field, or of the nearest thing around it. */
export function jsonLines(text) {
  const documents = /^\s*[{[]/.test(text) ? scan(text) : [];
  return (fullPath) => {
    const [, index = 0, path] = fullPath.match(/^(?:documents\[(\d+)\]\.?)?(.*)/s);
    const starts = [...path.matchAll(/[.[]|$/g)].map((step) => path.slice(0, step.index)).reverse();
    return starts.map((start) => documents[index]?.get(start)).find(Boolean);
  };
}

function scan(text) {
  const documents = [];
  const open = []; // the enclosing objects and arrays; only an array has an index
  let line = 1;
  let path = "";
  const note = () => documents.at(-1).has(path) || documents.at(-1).set(path, line);
  for (const [token, key, colon] of text.matchAll(TOKEN)) {
    const parent = open.at(-1);
    if (token === "\n") line += 1;
    else if (token === "}" || token === "]") open.pop();
    else if (token === "{" || token === "[") {
      if (!parent) {
        documents.push(new Map());
        path = "";
      } else if (parent.index !== undefined) {
        path = `${parent.path}[${parent.index}]`;
        note();
      }
      open.push({ path, index: token === "[" ? 0 : undefined });
    } else if (token === "," && parent?.index !== undefined) parent.index += 1;
    else if (colon && parent) {
      path = parent.path ? `${parent.path}.${key}` : key;
      note();
      line += colon.split("\n").length - 1;
    }
  }
  return documents;
}
