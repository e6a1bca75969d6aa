// Web storage, which a browser may refuse. A value then lasts until the page is closed.

export function stored(area, key) {
  let value = null;
  const attempt = (action) => {
    try {
      action(window[area]);
    } catch (error) {
      if (!(error instanceof DOMException)) throw error;
    }
  };
  attempt((storage) => (value = storage.getItem(key)));
  return {
    get: () => value,
    set(next) {
      value = next;
      // Removed first, so that a value too large to store does not leave the older one behind.
      attempt((storage) => storage.removeItem(key));
      if (next !== null) attempt((storage) => storage.setItem(key, next));
    },
  };
}
