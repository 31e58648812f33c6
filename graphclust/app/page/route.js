// The address holds the view, as #/name?parameters, so that links, reloading and Back all work.

export function current() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { ...Object.fromEntries(new URLSearchParams(query)), view: view || "clusters" };
}

export function href({ view, ...parameters }) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)));
  return `#/${view}${query && "?"}${query}`;
}

// The present address with some parameters changed; null takes one away.
export const here = (changes) => href({ ...current(), ...changes });

export function go(address, { replace = false } = {}) {
  if (replace) location.replace(address);
  else location.hash = address;
}

// Change the address, for a view that is up to date already.
export const note = (changes) => history.replaceState(history.state, "", here(changes));
